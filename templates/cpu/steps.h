/* Folds a few elements with no SIMD. */

/* `indices`, if it is not null, has each element's `i`. */
JF_INLINE jf_indices jf_indices_at(jf_indices first, const i64 *indices, i64 k) {
    jf_indices at = jf_further(first, k);
    if (indices)
        at.jf_i = indices[k];
    return at;
}

JF_INLINE jf_acc jf_map_at(const jf_params *params, jf_element start, jf_indices first,
                           const i64 *indices, i64 k) {
    return jf_map(params, jf_advance(start, k), jf_indices_at(first, indices, k));
}

#if JF_SELECTED || JF_SUMS_EXACTLY
/* An accumulator for each element would cost far too much: see select.c and tables.c. */
static jf_acc jf_take_steps(const jf_params *params, jf_element start, jf_indices first,
                            const i64 *indices, i64 length);
#else
/* Takes four elements at a time while it can, and then one. The stack is a binary counter of
 * finished subtrees: each step closes one for each trailing 1 in its number, and the last closes
 * all that are open. */
JF_INLINE jf_acc jf_take_steps(const jf_params *params, jf_element start, jf_indices first,
                               const i64 *indices, i64 length) {
    jf_acc open[16]; /* it gets at most a tile, which is under 2^16 */
    int height = 0;
    for (i64 done = 0;;) {
        const bool has_four = JF_UNROLLED && done + 4 <= length;
        i64 carries = has_four ? done / 4 : done;
#define JF_NEXT(k) jf_map_at(params, start, first, indices, done + k)
        jf_acc acc = has_four ? JF_FOLD_FOUR(JF_NEXT) : JF_NEXT(0);
        done += has_four ? 4 : 1;
        for (carries = done == length ? (1 << height) - 1 : carries; carries & 1; carries >>= 1)
            acc = jf_combine(params, open[--height], acc);
        if (done == length)
            return acc;
        open[height++] = acc;
    }
}
#endif

static jf_acc jf_fold_in_steps(const jf_params *params, jf_element start, jf_indices first,
                               const i64 *indices, i64 length) {
    return jf_take_steps(params, start, first, indices, length);
}
