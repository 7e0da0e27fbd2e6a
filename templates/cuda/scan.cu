/* The scan kernel: gives each element the fold of its group up to there, in one pass.
 *
 * The fold of a prefix nests to the right. That of 13 elements is A (B C), where A, B and C are the
 * subtrees of 8, 4 and 1. So a result is its own element with one subtree put before it for each
 * bit of its `j`, from the shortest. Those are its lefts. One carry for all of them would give
 * other bits, unless the operator is exact.
 *
 *   share    an aligned JF_LOADS elements of a group, which is a subtree of its fold
 *   piece    an aligned power of two of shares
 *   round    what a block holds at once: a piece, or whole segments, of a few columns
 *   tile     a block's rounds, of which only offsets make more than one
 *   place    an element's number in its round, counted from the end if the scan is reversed
 *   window   JF_LOADS places of one column, which have a thread. In a piece it is a share
 *
 * In a round, each thread first folds the share that has its window's first place. The block builds
 * a tree of those totals, publishes its own, and awaits the piece's lefts. The threads then scan
 * the shares, and put their lefts before each result. Blocks draw their tiles from a counter, so
 * whatever one waits for is in the hands of a block that is already running.
 *
 * Take element 21,000 of an f32 array, with shares of 32 and pieces of 8192. It is element 8 of
 * share 144 of piece 2. Its thread puts elements 0-7 of the share before it, then shares 128-143,
 * then shares 0-127, and last pieces 0-1. */
namespace jf_kernel {

/* The segment that has the first place of this thread's window. It is empty if there is none. */
JF_INLINE Places covering_segment(const Work &work, const Round &round) {
    const u16 first = (u16)(work.window * SHARE);
    if (!has_window(work) || first >= round.length)
        return {first, first};
    return round.segment_count == 1 ? Places{0, (u16)round.length} : covering[work.window];
}

JF_INLINE void build_share_tree(const Work &work, const Round &round) {
    const Places segment = covering_segment(work, round);
    const Share share =
        share_of(work, round, segment, (u32)(work.window * SHARE - segment.start) / SHARE, false);
    const bool has_total = share.length > 0 && share.is_grouped && share.is_followed;
    fold_if(work, round, share, has_total);
    build_tree(work, share_tree, has_total, share.item.number,
               round.segment_count == 1 && work.arguments.width.value == 1);
}

/* The share of the covering segment that starts in this thread's window. */
JF_INLINE Share share_in_window(const Work &work, const Round &round) {
    const Places segment = covering_segment(work, round);
    const u32 before = work.window * SHARE - segment.start;
    return share_of(work, round, segment, (before + SHARE - 1) / SHARE, before % SHARE != 0);
}

/* The first share of a segment, unless it is some window's. */
JF_INLINE Share first_share(const Work &work, const Round &round, i64 rank) {
    Places segment = {};
    if (has_window(work) && rank < round.segment_count)
        segment = places_of(work.arguments, round, rank);
    return share_of(work, round, segment.start % SHARE != 0 ? segment : Places{}, 0, false);
}

/* After its window's share, each thread takes those of a few segments that start within windows. */
JF_INLINE void scan_shares(const Work &work, const Round &round) {
    const jf_cut &cut = work.arguments.job.cut;
    const int windows = work.arguments.windows;
    const bool are_aligned = round.segment_count == 1 ||
                             (cut.offset_size == 0 && (cut.every | round.length) % SHARE == 0);
    JF_ROLLED
    for (i64 done = -windows; done < (are_aligned ? 0 : round.segment_count); done += windows)
        scan_if_any(work, round,
                    done < 0 ? share_in_window(work, round)
                             : first_share(work, round, done + work.window));
}

JF_INLINE void scan_round(const Work &work, const Round &round) {
    if (threadIdx.x == 0)
        prefetch_ahead(work, round);
    if (round.segment_count > 1)
        cover_windows(work.arguments, round);
    fill_stage(work, round);
    __syncthreads();
    build_share_tree(work, round);
    if (is_group(work.arguments.job.cut, round.first_segment))
        look_back(work, round);
    scan_shares(work, round);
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
        drawn.round_count = drawn.rounds[0].length > 0; /* the last run may have fewer pieces */
    }
    JF_ROLLED
    for (int k = 0; k < drawn.round_count; k++)
        drawn.rounds[k].grouped = grouped_places(arguments, drawn.rounds[k]);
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
