/* The seams kernel: the steps before and after the fold of a cut by offsets. See tiles.cuh.
 *
 * To divide the line, each tile gets a thread, which bisects the offsets.
 *
 * A round of joins folds each aligned run of 2^fan_shift partials into the first of them, or into
 * the output if that was all of a segment's. The next round then reads partials that far apart. A
 * run belongs to the tile that it starts in, so each tile has a few possible jobs for each column:
 * one for each long segment that starts there, and one for the segment that enters from before.
 * Each gets a thread. It folds a short run alone, and the whole warp takes the long ones in
 * turn. */
namespace jf_kernel {

constexpr int LONGEST_RUN_ALONE = 8;
constexpr int NEIGHBOURS = 4;
constexpr int LANE_DEPTH = JF_LARGEST_FAN_SHIFT - 5;

/* The first segment that starts at or after `boundary`. The time goes in waiting for memory, so
 * each step tries three segments at once. Every tile must start from the same range, or offsets in
 * disorder could put tiles in disorder. */
JF_INLINE i64 first_segment_from(const jf_cut &cut, i64 boundary) {
    const auto is_before = [&](i64 segment) {
        return offset_of(cut, segment) + segment < boundary;
    };
    i64 low = 0;
    for (i64 high = cut.segment_count; low < high;) {
        const i64 middle = (low + high) / 2;
        const i64 tried[] = {(low + middle) / 2, middle, (middle + high) / 2};
        const bool are_before[] = {is_before(tried[0]), is_before(tried[1]), is_before(tried[2])};
        JF_UNROLL
        for (int k = 0; k < 3; k++) {
            if (!are_before[k]) {
                high = tried[k];
                break;
            }
            low = tried[k] + 1;
        }
    }
    return low;
}

JF_INLINE void find_tile(const jf_cut &cut, const jf_tiling &tiling, i64 number) {
    const i64 boundary = number << tiling.tile_shift;
    const i64 low = first_segment_from(cut, boundary);
    i64 position = offset_of(cut, low);
    if (low > 0) {
        const i64 start = offset_of(cut, low - 1);
        const i64 pieces = runs_in(boundary - (start + low - 1), tiling.piece_shift);
        position = smaller(position, start + (pieces << tiling.piece_shift));
    }
    tiling.tiles[number] = {low, position, {}};
    if (number == 0)
        *tiling.has_fault = 0;
}

struct Run {
    jf_acc *first;
    int count; /* 0 if the job has nothing to do */
    i64 g;
    i64 group_length; /* 0 unless the run is all that is left of its group */
};

JF_INLINE Run find_run(const jf_seams_arguments &arguments, i64 job) {
    const jf_cut &cut = arguments.job.cut;
    const jf_tiling &tiling = arguments.tiling;
    const i64 row = quotient(job, arguments.columns);
    const i64 number = quotient(row, arguments.jobs_per_tile);
    const int entry = (int)(row - number * arguments.jobs_per_tile.value) - 1;
    if (number >= tiling.count)
        return {};
    const int distance = entry < 0 ? 0 : tiling.tiles[number].long_segments[entry];
    const Tile tile = tile_of(tiling, number);
    const i64 index = tile.first_segment + distance - 1;
    if (index < 0 || (entry >= 0 && distance == 0))
        return {};

    const Segment segment = {stored_offset(cut, index), stored_offset(cut, index + 1)};
    const i64 length = segment.end - segment.start;
    const int partial_shift = tiling.piece_shift + arguments.stride_shift;
    const int run_shift = partial_shift + arguments.fan_shift;
    const i64 done = entry < 0 ? runs_in(tile.start - segment.start, run_shift) << run_shift : 0;
    if (segment.start + done >= tile.start + tile.length ||
        runs_in(length - done, partial_shift) < 2)
        return {};

    const i64 column = job - row * cut.column_count;
    const i64 slot = slot_of(tiling, segment.start, segment.start + done);
    return {(jf_acc *)tiling.partials + slot * cut.column_count + column,
            at_most(runs_in(length - done, partial_shift), 1 << arguments.fan_shift),
            index * cut.column_count + column, runs_in(length, run_shift) == 1 ? length : 0};
}

/* All 32 lanes must call: each with a run of its own, or all with the same. */
JF_INLINE void join_run(const jf_seams_arguments &arguments, const jf_params *params,
                        const Conclusion &conclusion, const Run &run, bool is_alone) {
    const i64 stride = arguments.job.cut.column_count << arguments.stride_shift;
    const int shift = is_alone ? LANE_DEPTH : 32 - __clz((run.count - 1) / JF_WARP_SIZE);
    const int own = is_alone ? 0 : lane() << shift;
    jf_acc acc = {};
    if (own < run.count)
        fold_rolled<LANE_DEPTH>(params, at_most(run.count - own, 1 << shift), acc,
                                [&](int k) { acc = run.first[(own + k) * stride]; });
    if (!is_alone)
        fold_lanes(params, acc, (int)runs_in(run.count, shift));
    if (own > 0 || run.count == 0)
        return;
    if (run.group_length > 0)
        write_output(arguments.job, params, conclusion, acc, run.group_length, run.g);
    else
        *run.first = acc;
}

/* The columns of a long run are neighbouring jobs. A warp takes long runs one by one, so it gets
 * only a few neighbours, and its other jobs lie far apart. `first` is the thread of its lane 0. */
JF_INLINE i64 job_of(const jf_cut &cut, i64 first, int lane) {
    if (cut.column_count <= NEIGHBOURS)
        return first + lane;
    const i64 warps = (i64)gridDim.x * (JF_BLOCK_SIZE / JF_WARP_SIZE);
    return (lane / NEIGHBOURS * warps + first / JF_WARP_SIZE) * NEIGHBOURS + lane % NEIGHBOURS;
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_seams_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion) {
    await_previous_launch();
    admit_next_launch();
    const i64 own = (i64)blockIdx.x * JF_BLOCK_SIZE + threadIdx.x;
    if (arguments.fan_shift == 0) {
        if (own <= arguments.tiling.count)
            find_tile(arguments.job.cut, arguments.tiling, own);
        return;
    }
    if (*arguments.tiling.has_fault)
        return;

    unsigned long_runs = 0; /* a bit for each lane that has found one */
    for (bool is_alone = true; is_alone || long_runs != 0; is_alone = false) {
        Run run = find_run(arguments, job_of(arguments.job.cut, own - lane(),
                                             is_alone ? lane() : __ffs(long_runs) - 1));
        long_runs &= long_runs - 1;
        if (is_alone) {
            long_runs = __ballot_sync(ALL_LANES, run.count > LONGEST_RUN_ALONE);
            run.count = run.count > LONGEST_RUN_ALONE ? 0 : run.count;
        }
        join_run(arguments, &params, conclusion, run, is_alone);
    }
}

} // namespace jf_kernel
