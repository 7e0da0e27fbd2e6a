/* The tiles kernel: folds packed elements in the fixed order, a tile at a time. The library cuts
 * the input into parts, gathers those that are strided, runs the threads and joins the results.
 *
 * batches.c or lanes.c folds a tile with SIMD. Short tiles and wide operators go in steps. Take
 * 10,000 f32: tiles of 4096, 4096 and 1808 are folded, the first two joined, and then the third.
 *
 * Groups that lie side by side need none of this: see strips.c. */

JF_INLINE jf_acc jf_fold_any_tile(const jf_params *params, jf_element tile, jf_indices first,
                                  const i64 *indices, i64 length) {
#if JF_UNROLLED
    if (length >= JF_SHORTEST_TILE && !indices)
        return jf_fold_tile(params, tile, first, length);
#endif
    return jf_fold_in_steps(params, tile, first, indices, length);
}

/* The entry points, which src/backend/cpu/module.h describes. */

JF_EXPORT void jf_cpu_fold(const jf_params *params, const void *const *inputs,
                           const jf_indices *first, const i64 *indices, i64 length, jf_acc *acc) {
    jf_acc open[16]; /* no part has 2^16 tiles */
    int height = 0;
    for (i64 done = 0, tile = 0;; done += JF_TILE_LENGTH, tile++) {
        const bool is_last = done + JF_TILE_LENGTH >= length;
        *acc = jf_fold_any_tile(params, jf_advance(jf_element_of(inputs), done),
                                jf_further(*first, done), indices,
                                is_last ? length - done : JF_TILE_LENGTH);
        for (i64 carries = is_last ? (1 << height) - 1 : tile; carries & 1; carries >>= 1)
            *acc = jf_combine(params, open[--height], *acc);
        if (is_last)
            return;
        open[height++] = *acc;
    }
}

JF_EXPORT i64 jf_cpu_fold_segments(const jf_params *restrict params, const void *const *inputs,
                                   const jf_cut *given, const jf_init *init, i64 segment, i64 end,
                                   i64 longest, char *restrict results) {
    const jf_cut cut = *given;
    const jf_element origin = jf_element_of(inputs);
    for (i64 start = jf_segment_start(&cut, segment); segment < end; segment++) {
        const i64 length = jf_segment_start(&cut, segment + 1) - start;
        if (length > longest)
            break;
        const jf_indices first = {cut.first_i + (cut.restarts_index ? 0 : start), cut.first_j,
                                  cut.first_g + segment};
        jf_acc acc = JF_ZERO;
        if (length > 0)
            acc = jf_take_steps(params, jf_advance(origin, cut.first + start), first, 0, length);
        jf_write_result(params, &acc, init, length, first.jf_g,
                        results + segment * sizeof(jf_result));
        start += length;
    }
    return segment;
}

enum {
    JF_SHORTEST_RUN = 64 /* that repays a call */
};

JF_EXPORT i64 jf_cpu_fold_subtrees(const jf_params *restrict params, const void *const *inputs,
                                   const jf_cut *given, i64 segment, i64 end,
                                   jf_acc *restrict accs) {
    const jf_cut cut = *given;
    const jf_element origin = jf_element_of(inputs);
    for (i64 start = jf_segment_start(&cut, segment); segment < end; segment++) {
        const i64 length = jf_segment_start(&cut, segment + 1) - start;
        if (length > JF_TILE_LENGTH)
            break;
        const jf_shift shift = jf_shift_of(&cut, segment);
        const jf_indices first = {cut.first_i + start + shift.i, cut.first_j + shift.j,
                                  cut.first_g + segment + shift.g};
        const jf_element elements = jf_advance(origin, cut.first + start);
        if (length < JF_SHORTEST_RUN)
            accs[segment] = jf_take_steps(params, elements, first, 0, length);
        else
            jf_cpu_fold(params, elements.jf_input, &first, 0, length, accs + segment);
        start += length;
    }
    return segment;
}
