/* The tiles kernel: folds packed elements in the fixed order, a tile at a time. The library cuts
 * the input into parts, gathers those that are strided, runs the threads and joins the results.
 *
 * batches.c or lanes.c folds a tile with SIMD. Short tiles and wide operators go in steps. Take
 * 10,000 f32: tiles of 4096, 4096 and 1808 are folded, the first two joined, and then the third.
 * lanes.c takes a whole part at once.
 *
 * Groups that lie side by side need none of this: see strips.c. */

JF_INLINE jf_acc jf_fold_packed(const jf_params *params, jf_element start, jf_indices first,
                                const i64 *indices, i64 length) {
#if JF_UNROLLED
    if (length >= JF_SHORTEST_TILE && !indices)
        return jf_fold_with_simd(params, start, first, length);
#endif
    return jf_fold_in_steps(params, start, first, indices, length);
}

/* The entry points, which src/backend/cpu/module.h describes. */

JF_EXPORT void jf_cpu_fold(const jf_params *params, const void *const *inputs,
                           const jf_indices *first, const i64 *indices, i64 length, jf_acc *acc) {
    if (JF_TAKES_ANY_PART) {
        *acc = jf_fold_packed(params, jf_element_of(inputs), *first, indices, length);
        return;
    }
    jf_acc open[16]; /* no part has 2^16 tiles */
    int height = 0;
    for (i64 done = 0, tile = 0;; done += JF_TILE_LENGTH, tile++) {
        const bool is_last = done + JF_TILE_LENGTH >= length;
        *acc = jf_fold_packed(params, jf_advance(jf_element_of(inputs), done),
                              jf_further(*first, done), indices,
                              is_last ? length - done : JF_TILE_LENGTH);
        for (i64 carries = is_last ? (1 << height) - 1 : tile; carries & 1; carries >>= 1)
            *acc = jf_combine(params, open[--height], *acc);
        if (is_last)
            return;
        open[height++] = *acc;
    }
}

enum {
    JF_SHORTEST_RUN = 64 /* that repays a call */
};

JF_INLINE jf_element jf_skip_gaps(jf_element element, const i64 *gaps) {
    for (int input = 0; input < JF_INPUT_COUNT; input++)
        element.jf_input[input] = (const char *)element.jf_input[input] + gaps[input];
    return element;
}

JF_EXPORT i64 jf_cpu_fold_segments(const jf_params *restrict params, const void *const *inputs,
                                   const i64 *restrict gaps, const jf_cut *given,
                                   const jf_init *init, i64 segment, i64 end, bool finishes,
                                   char *restrict sink) {
    const jf_cut cut = *given;
    jf_element elements = jf_element_of(inputs);
    for (i64 start = jf_segment_start(&cut, segment); segment < end; segment++) {
        const i64 length = jf_segment_start(&cut, segment + 1) - start;
        if (length > JF_TILE_LENGTH)
            break;
        const jf_shift shift = jf_shift_of(&cut, segment);
        const jf_indices first = {cut.first_i + (cut.restarts_index ? 0 : start) + shift.i,
                                  cut.first_j + shift.j, cut.first_g + segment + shift.g};
        jf_acc acc = JF_ZERO;
        if (length >= JF_SHORTEST_RUN)
            acc = jf_fold_packed(params, elements, first, 0, length);
        else if (length > 0)
            acc = jf_take_steps(params, elements, first, 0, length);
        if (finishes)
            jf_write_result(params, &acc, init, length, first.jf_g,
                            sink + segment * sizeof(jf_result));
        else
            JF_COPY(sink + segment * sizeof acc, &acc, sizeof acc);
        elements = jf_skip_gaps(jf_advance(elements, length), gaps);
        start += length;
    }
    return segment;
}
