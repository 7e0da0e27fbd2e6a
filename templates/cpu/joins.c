/* What the library needs to join the folds of parts, whichever kernel made them. */

JF_EXPORT void jf_cpu_join(const jf_params *restrict params, jf_acc *restrict left,
                           const jf_acc *restrict right, i64 width) {
    for (i64 k = 0; k < width; k++)
        left[k] = jf_combine(params, left[k], right[k]);
}

JF_EXPORT void jf_cpu_identity(const jf_params *params, jf_acc *acc) {
    *acc = jf_identity(params);
}
