/* Turns folds into results, for each of the CPU's kernels. */

/* The caller's buffer need not be aligned. */
JF_INLINE void jf_write_result(const jf_params *params, jf_acc *acc, const jf_init *init,
                               i64 length, i64 g, char *to) {
    jf_result result;
    jf_conclude(params, acc, init, length, g, &result);
    JF_COPY(to, &result, sizeof result);
    jf_clear_gaps(to);
}

/* The first loop is the usual case, with no branch to keep it from vectorising. Only the strips
 * kernel has rows wide enough to repay the time that takes to compile. */
JF_EXPORT void jf_cpu_conclude(const jf_params *restrict params, jf_acc *restrict accs,
                               const jf_init *init, i64 length, i64 g, i64 output_stride, i64 width,
                               char *restrict results) {
    if (JF_HAS_WIDE_ROWS && JF_UNROLLED && !init && length > 0) {
        for (i64 k = 0; k < width; k++) {
            jf_acc acc = accs[k];
            jf_write_result(params, &acc, 0, length, g + k * output_stride,
                            results + k * sizeof(jf_result));
        }
        return;
    }
    for (i64 k = 0; k < width; k++)
        jf_write_result(params, &accs[k], init, length, g + k * output_stride,
                        results + k * sizeof(jf_result));
}
