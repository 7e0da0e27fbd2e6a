/* top(k) and bottom(k) of a tile. The best k so far are a heap with the worst on top, so that most
 * elements cost one comparison. prelude/ranks.h has the terms.
 *
 * Take top(2) of 4, 9, 1, 7. The heap holds 4 and 9; 1 loses to 4, and 7 takes its place. */

/* Puts a candidate in place of the top of a heap of `size`. */
JF_INLINE void jf_sink(jf_candidate *heap, int size, jf_candidate own) {
    int at = 0;
    for (int child = 1; child < size; at = child, child = 2 * child + 1) {
        child += child + 1 < size && jf_beats(heap[child], heap[child + 1]);
        if (!jf_beats(own, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = own;
}

static jf_acc jf_take_steps(const jf_params *params, jf_element start, jf_indices first,
                            const i64 *indices, i64 length) {
    const int size = length < JF_SELECTED ? (int)length : JF_SELECTED;
    jf_candidate heap[JF_SELECTED];
    jf_candidate bar = jf_no_candidate();
    i64 kept = 0;
    for (int k = 0; k < JF_SELECTED; k++)
        heap[k] = bar;
    for (i64 k = 0; k < length; k++) {
        const jf_candidate own =
            jf_candidate_for(params, jf_advance(start, k), jf_indices_at(first, indices, k));
        kept += own.tag != JF_NO_TAG;
        if (jf_beats(own, bar)) {
            jf_sink(heap, size, own);
            bar = heap[0];
        }
    }
    jf_acc acc;
    for (int k = JF_SELECTED; k-- > 0;) {
        const jf_candidate worst = heap[k < size ? 0 : k];
        acc.part0.value[k] = jf_value_of(worst);
        acc.part0.at[k] = jf_index_of(worst);
        if (k < size)
            jf_sink(heap, k, heap[k]);
    }
#if JF_HAS_WHERE
    acc.kept = JF_COUNTS_KEPT ? kept : kept > 0;
#endif
    return acc;
}
