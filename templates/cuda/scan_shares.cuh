/* What one thread does with a share: folds it, or scans it in its registers; scan.cu has the
 * terms. */
namespace jf_kernel {

#if JF_STAGED
#define JF_EACH(k, count)                                                                          \
    JF_UNROLL                                                                                      \
    for (int k = 0; k < count; k++)
#else
#define JF_EACH(k, count)                                                                          \
    JF_ROLLED                                                                                      \
    for (int k = 0; k < count; k++)
#endif

struct Share {
    int start, length; /* the latter is not positive if there is no such share */
    Cells cells;
    Item item;
    bool is_grouped, is_followed; /* by another share of its segment */
    i64 j, g;                     /* the former is that of its first element */
};

/* Share `number` of a segment. Its item is with the thread `later` windows on. */
JF_INLINE Share share_of(const Work &work, const Round &round, Places segment, u32 number,
                         bool later) {
    const jf_scan_arguments &arguments = work.arguments;
    const jf_cut &cut = arguments.job.cut;
    const int start = segment.start + number * SHARE;
    const i64 seen =
        JF_SEES_OUTPUT && start < segment.end ? segment_with(arguments, round, start) : 0;
    const i64 j = cut.first_j + ((i64)round.piece << arguments.piece_shift) + number * SHARE;
    const bool is_grouped = start >= round.grouped.start && start < round.grouped.end;
    const bool is_followed = segment.end - start > SHARE || round.is_followed;
    return {start,
            at_most(segment.end - start, SHARE),
            cells_from(work, start),
            {number, threadIdx.x + (later ? arguments.width.value : 0)},
            is_grouped,
            is_followed,
            j,
            cut.first_g + seen * cut.column_count + work.first_column + work.column};
}

JF_INLINE i64 index_of(const Work &work, const Round &round, const Share &share, int k) {
    const jf_cut &cut = work.arguments.job.cut;
    if (!cut.restarts_index)
        return cut.first_i +
               index_seen_at(cut, position_at(work.arguments, round, share.start + k));
    return cut.first_i +
           (work.arguments.scanning.is_reversed ? cut.every - 1 - share.j - k : share.j + k);
}

template <bool Aligned>
JF_INLINE jf_acc map_at(const Work &work, const Round &round, const Share &share, int k) {
    const jf_indices at = {index_of(work, round, share, k), share.j + k, share.g};
    return jf_map(work.params, element_at<Aligned>(work, round, share.cells, k), at);
}

/* ---- Folding ---- */

JF_INLINE void fold_any_share(const Work &work, const Round &round, const Share &share,
                              jf_acc &acc) {
    fold_rolled<JF_SPAN_DEPTH>(work.params, share.length, acc,
                               [&](int k) { acc = map_at<false>(work, round, share, k); });
}

template <bool Aligned>
JF_INLINE void fold_full_share(const Work &work, const Round &round, const Share &share,
                               jf_acc &acc) {
#if JF_STAGED
    acc = fold_unrolled<0, SHARE>(work.params,
                                  [&](int k) { return map_at<Aligned>(work, round, share, k); });
#else
    fold_any_share(work, round, share, acc);
#endif
}

/* The cut is a subtree, and this is its last share. With the carries that it completes, it becomes
 * the carry of a level that this launch does not read. */
JF_INLINE void leave_carry(const Work &work, const Round &round, const Share &share) {
    const jf_cut &cut = work.arguments.job.cut;
    const int level = trailing_ones(cut.first_j + cut.length - 1);
    int within = level - trailing_ones(share.length - 1);
    jf_acc acc;
    fold_any_share(work, round, share, acc);
    for_each_left(work, round, share.item, [&](const jf_acc &left) {
        if (within-- > 0)
            prepend(work.params, left, acc);
    });
    carry_of(work, level) = acc;
}

/* ---- Scanning ---- */

/* Of a group's first `count` elements. */
JF_INLINE jf_result result_of(const Work &work, jf_acc &acc, i64 count, i64 g) {
    const jf_init *init = work.arguments.job.has_init ? &work.conclusion.init : nullptr;
    jf_result result;
    jf_conclude(work.params, &acc, init, count, g, &result);
    return result;
}

/* Accumulators past a share's length repeat a real one, and are worked on to no effect, which is
 * cheaper than masking them. But a check in the operator could fail there, or an index through a
 * pointer go astray. */
constexpr bool MASKS = !JF_STAGED || JF_MAY_FAULT || JF_HAS_POINTERS;

template <int Count, bool Aligned>
JF_INLINE void scan_share(const Work &work, const Round &round, const Share &share) {
    const int length = Aligned ? Count : share.length;
    const auto is_live = [&](int k) { return !MASKS || k < length; };
    jf_acc accs[Count];
    JF_EACH(k, Count)
    accs[k] = k == 0 || k < length ? map_at<Aligned>(work, round, share, k) : accs[0];
    JF_EACH(level, JF_SPAN_DEPTH) JF_EACH(k, Count) {
        if ((k >> level & 1) != 0 && is_live(k))
            prepend(work.params, accs[(k >> level << level) - 1], accs[k]);
    }
    const auto prepend_to_all = [&](const jf_acc &left) {
        JF_EACH(k, Count) {
            if (is_live(k))
                prepend(work.params, left, accs[k]);
        }
    };
    jf_acc before;
    if (!JF_ASSOCIATES_EXACTLY)
        for_each_left(work, round, share.item, prepend_to_all);
    else if (fold_lefts(work, round, share.item, before))
        prepend_to_all(before);

    /* The mask changes nothing, but shows the compiler that no count is zero. */
    const i64 done = share.j & (((i64)1 << 62) - 1);
    const int shift = work.arguments.scanning.is_exclusive;
    JF_EACH(k, Count) {
        const bool is_wanted = k + 1 < length || (k + 1 == length && shift == 0);
        if (is_wanted || !MASKS)
            put_result<Aligned>(work, round, share.cells, k + shift, is_wanted,
                                result_of(work, accs[k], done + k + 1, share.g));
    }
}

/* The first place of a share in an exclusive scan, or every place of one in no group. */
JF_INLINE void conclude_rest(const Work &work, const Round &round, const Share &share) {
    JF_ROLLED
    for (int k = 0; k < (share.is_grouped ? 1 : share.length); k++) {
        jf_acc before = JF_ZERO;
        if (share.is_grouped)
            fold_lefts(work, round, share.item, before);
        put_result<false>(work, round, share.cells, k, true,
                          result_of(work, before, share.is_grouped ? share.j : 0,
                                    share.is_grouped ? share.g : -1));
    }
}

/* ---- Choosing the code ---- */

/* Worth a copy of the code where the operator is so light that finding cells would show. */
constexpr bool HAS_ALIGNED_CODE = JF_STAGED && sizeof(jf_acc) <= 8;

/* A warp's lanes take the same code, so all 32 must call these. */
JF_INLINE bool are_whole_windows(const Share &share, bool is_wanted) {
    return HAS_ALIGNED_CODE && __ballot_sync(ALL_LANES, is_wanted && (share.start % SHARE != 0 ||
                                                                      share.length < SHARE)) == 0;
}

JF_INLINE void fold_if(const Work &work, const Round &round, const Share &share, bool is_wanted) {
    const bool are_whole = are_whole_windows(share, is_wanted);
    if (is_wanted && are_whole)
        fold_full_share<true>(work, round, share, share_tree[threadIdx.x]);
    else if (is_wanted)
        fold_full_share<false>(work, round, share, share_tree[threadIdx.x]);
}

JF_INLINE void scan_if_any(const Work &work, const Round &round, const Share &share) {
    constexpr int HALF = JF_STAGED && SHARE >= 8 ? SHARE / 2 : 0;
    const jf_scanning &scanning = work.arguments.scanning;
    const bool is_wanted = share.length > 0 && share.is_grouped;
    const bool are_whole = are_whole_windows(share, is_wanted);
    const bool are_short =
        HALF > 0 && __ballot_sync(ALL_LANES, is_wanted && share.length > HALF) == 0;
    if (is_wanted && scanning.leaves_carry && !share.is_followed)
        leave_carry(work, round, share);
    if (is_wanted && are_whole)
        scan_share<SHARE, true>(work, round, share);
    else if (is_wanted && are_short)
        scan_share<HALF ? HALF : 1, false>(work, round, share);
    else if (is_wanted)
        scan_share<SHARE, false>(work, round, share);
    if (share.length > 0 && (!share.is_grouped || scanning.is_exclusive))
        conclude_rest(work, round, share);
}

} // namespace jf_kernel
