/* The scan kernel: gives each element the fold of its group up to there, in one pass.
 *
 * The fold of a prefix nests to the right. That of 13 elements is A (B C), where A, B and C are the
 * subtrees of 8, 4 and 1. So a result is its own element with one subtree put before it for each
 * bit of its `j`, from the shortest. Those are its lefts. One carry for all of them would give
 * other bits, unless the operator is exact.
 *
 *   share    an aligned JF_LOADS elements of a group, which one thread scans in its registers
 *   piece    an aligned power of two of shares
 *   round    what a block holds at once: a piece, or whole segments, of a few columns
 *   tile     a block's rounds, of which only offsets make more than one
 *   place    an element's number in its round, counted from the end if the scan is reversed
 *   window   JF_LOADS places of one column. Its thread scans the shares that start there
 *
 * In a round, each thread first folds its last share. The block builds a tree of those totals,
 * publishes its own, and awaits the piece's lefts. Each thread then scans its shares, and puts
 * their lefts before each result. Blocks draw their tiles from a counter, so whatever one waits for
 * is in the hands of a block that is already running.
 *
 * Take element 21,000 of an f32 array, with shares of 32 and pieces of 8192. It is element 8 of
 * share 144 of piece 2. Its thread puts elements 0-7 of the share before it, then shares 128-143,
 * then shares 0-127, and last pieces 0-1. */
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

/* Short segments should not pay for the code of a whole share. */
constexpr int SHORT_SHARE = SHARE / 4;

struct Share {
    i64 segment;
    int start, length; /* the latter is not positive if the window has no share of the segment */
    u32 number;        /* in its piece */
    bool is_followed;  /* by another share of its segment */
    i64 j;             /* of its first element, within the cut */
    i64 segment_start; /* a position, if `i` restarts */
};

/* The share of a segment that starts in this thread's window. */
JF_INLINE Share share_of(const Work &work, const Round &round, const Places &places) {
    const jf_scan_arguments &arguments = work.arguments;
    const u32 before = work.window * SHARE > places.start ? work.window * SHARE - places.start : 0;
    const u32 number = (before + SHARE - 1) / SHARE;
    const int start = places.start + number * SHARE;
    const i64 segment = segment_at(arguments, round, places.rank);
    return {segment,
            start,
            at_most(places.end - start, SHARE),
            number,
            places.end - start > SHARE || round.is_followed,
            ((i64)round.piece << arguments.piece_shift) + number * SHARE,
            arguments.job.cut.restarts_index ? segment * arguments.job.cut.every : 0};
}

JF_INLINE i64 group_of(const Work &work, const Share &share) {
    const jf_cut &cut = work.arguments.job.cut;
    return cut.first_g + share.segment * cut.column_count + work.first_column + work.column;
}

template <bool Aligned>
JF_INLINE jf_acc map_at(const Work &work, const Round &round, const Share &share, int k) {
    const jf_cut &cut = work.arguments.job.cut;
    const i64 position = position_at(work.arguments, round, share.start + k);
    const jf_indices at = {cut.first_i + index_seen_at(cut, position) - share.segment_start,
                           cut.first_j + share.j + k, group_of(work, share)};
    return jf_map(work.params, element_at<Aligned>(work, round, share.start, k), at);
}

/* Worth a copy of the code where the operator is so light that finding cells would show. */
JF_INLINE bool is_whole_window(const Share &share) {
    return JF_STAGED && sizeof(jf_acc) <= 8 && share.start % SHARE == 0 && share.length == SHARE;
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
    for_each_left(work, round, share.number, [&](const jf_acc &left) {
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
 * cheaper than masking them. But a check in the operator could fail there. */
constexpr bool MASKS = !JF_STAGED || JF_MAY_FAULT;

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
        for_each_left(work, round, share.number, prepend_to_all);
    else if (fold_lefts(work, round, share.number, before))
        prepend_to_all(before);

    const int shift = work.arguments.scanning.is_exclusive;
    /* The mask changes nothing, but shows the compiler that no count is zero. */
    const i64 done = (work.arguments.job.cut.first_j + share.j) & (((i64)1 << 62) - 1);
    JF_EACH(k, Count) {
        const bool is_wanted = k + 1 < length || (k + 1 == length && shift == 0);
        if (is_wanted || !MASKS)
            put_result<Aligned>(work, round, share.start, k + shift, is_wanted,
                                result_of(work, accs[k], done + k + 1, group_of(work, share)));
    }
}

/* The first place of a share in an exclusive scan, or every place of one in no group. */
JF_INLINE void conclude_rest(const Work &work, const Round &round, const Share &share,
                             bool is_grouped) {
    const i64 done = is_grouped ? work.arguments.job.cut.first_j + share.j : 0;
    JF_ROLLED
    for (int k = 0; k < (is_grouped ? 1 : share.length); k++) {
        jf_acc before = JF_ZERO;
        if (is_grouped)
            fold_lefts(work, round, share.number, before);
        put_result<false>(work, round, share.start, k, true,
                          result_of(work, before, done, is_grouped ? group_of(work, share) : -1));
    }
}

JF_INLINE void scan_any_share(const Work &work, const Round &round, const Share &share) {
    const jf_scan_arguments &arguments = work.arguments;
    const bool is_grouped = is_group(arguments.job.cut, share.segment);
    if (arguments.scanning.leaves_carry && !share.is_followed)
        leave_carry(work, round, share);
    if (is_grouped) {
        if (is_whole_window(share))
            scan_share<SHARE, true>(work, round, share);
        else if (JF_STAGED && SHORT_SHARE >= 2 && share.length <= SHORT_SHARE)
            scan_share<SHORT_SHARE >= 2 ? SHORT_SHARE : 1, false>(work, round, share);
        else
            scan_share<SHARE, false>(work, round, share);
    }
    if (!is_grouped || arguments.scanning.is_exclusive)
        conclude_rest(work, round, share, is_grouped);
}

/* ---- Rounds ---- */

/* A share that others follow is full, so it has the window's last place. */
JF_INLINE void build_share_tree(const Work &work, const Round &round, const Places &last,
                                bool has_places) {
    const Share share = share_of(work, round, last);
    const bool has_total =
        has_places && share.is_followed && is_group(work.arguments.job.cut, share.segment);
    if (has_total && is_whole_window(share))
        fold_full_share<true>(work, round, share, share_tree[threadIdx.x]);
    else if (has_total)
        fold_full_share<false>(work, round, share, share_tree[threadIdx.x]);
    build_tree(work, share_tree, has_total, share.number);
}

/* A thread goes through its window's segments from the last, which it has found already. */
JF_INLINE void scan_window(const Work &work, const Round &round, Places places) {
    JF_ROLLED
    for (;; places = places_before(work.arguments, round, places)) {
        const Share share = share_of(work, round, places);
        if (share.length > 0)
            scan_any_share(work, round, share);
        if (places.start <= work.window * SHARE)
            return;
    }
}

JF_INLINE void scan_round(const Work &work, const Round &round) {
    if (threadIdx.x == 0)
        prefetch_ahead(work, round);
    fill_stage(work, round);
    const bool has_places = has_window(work) && work.window * SHARE < round.length;
    const Places last =
        find_places(work.arguments, round, at_most((work.window + 1) * SHARE, round.length) - 1,
                    {round.segment_count, round.length});
    __syncthreads();
    build_share_tree(work, round, last, has_places);
    if (is_group(work.arguments.job.cut, round.first_segment))
        look_back(work, round);
    if (has_places)
        scan_window(work, round, last);
    __syncthreads();
    empty_stage(work, round);
}

/* Every thread reads it from shared memory, and so spends no registers on it. */
struct DrawnTile {
    Round rounds[MOST_ROUNDS];
    int round_count;
    i64 first_column;
};

/* Where no block waits for another, any order of tiles will do. */
JF_INLINE void draw_tile(const jf_scan_arguments &arguments, DrawnTile &drawn) {
    const u32 number = arguments.totals ? atomicAdd(&arguments.header->ticket, 1u) : blockIdx.x;
    const u32 tile = quotient(number, arguments.strips);
    drawn.first_column = (i64)(number - tile * arguments.strips.value) * arguments.width.value;
    if (arguments.job.cut.offset_size != 0) {
        drawn.round_count = find_rounds(arguments, tile, drawn.rounds);
    } else {
        drawn.rounds[0] = round_of_runs(arguments, tile);
        drawn.round_count = 1;
    }
}

/* Bad offsets or keys leave the output as it was, since it may be the input. */
JF_INLINE bool passes_on_fault(const jf_scan_arguments &arguments) {
    const u64 fault = arguments.header->fault;
    if (fault != 0 && blockIdx.x == 0 && threadIdx.x == 0)
        *arguments.tiling.fault = fault;
    return fault != 0;
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_scan_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT jf_kernel_layout positions,
            JF_ARGUMENT jf_kernel_layout columns) {
    const jf_cut &cut = arguments.job.cut;
    __shared__ DrawnTile drawn;
    await_previous_launch();
    admit_next_launch();
    if (arguments.finds_tiles)
        return find_tiles(arguments);
    if (cut.offset_size != 0 && passes_on_fault(arguments))
        return;
    if (threadIdx.x == 0)
        draw_tile(arguments, drawn);
    const int width = arguments.width.value, window = quotient(threadIdx.x, arguments.width);
    __syncthreads();
    const Work work = {arguments,
                       &params,
                       conclusion,
                       positions,
                       columns,
                       drawn.first_column,
                       at_most(cut.column_count - drawn.first_column, width),
                       (int)threadIdx.x - window * width,
                       window};
    JF_ROLLED
    for (int number = 0; number < drawn.round_count; number++) {
        if (number > 0)
            __syncthreads();
        scan_round(work, drawn.rounds[number]);
    }
}

} // namespace jf_kernel
