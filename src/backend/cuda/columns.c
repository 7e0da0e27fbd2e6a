/* Cuts a pass into launches of templates/cuda/columns.cu. */
#include "backend/cuda/call.h"
#include "base/numbers.h"

/* Measured on an H100; docs/performance.md. */
enum {
    /* Steps for each warp that make its start and its joins cheap beside its loads. */
    GOOD_STEPS = 8,
    GOOD_PARTIAL_STEPS = 4,
    /* Where lanes go down, every step ends in joins anyway, and short spans keep the grid's loads
     * in address order. */
    NARROW_STEPS = 2,
    SHORTEST_TILE_SHIFT = 5,
    /* Spans stay short while the grid is less than this many times what the GPU holds. */
    LEAST_WAVES = 4,
    /* Scratch may take this share of the input, and this much more. */
    SCRATCH_DIVISOR = 125,
    FREE_SCRATCH = 768 << 10,
    WARP_SHIFT = 5,
    /* A tile counts its segments in 16 bits. */
    LONGEST_TILE_SHIFT = 14
};

static int64_t vector_count(const jf_cuda_call *call) {
    return call->pass->cut.column_count / call->geometry->vector;
}

/* The shortest piece within the limit on scratch, where pieces of 1 would need `scratch` bytes. */
static int shortest_piece_shift(const jf_cuda_call *call, double scratch) {
    const jf_cut *cut = &call->pass->cut;
    const double input = (double)cut->length * (double)cut->column_count *
                             (double)JF_MAX(call->kernels->tuning.element_size, 1) +
                         (double)cut->segment_count * cut->offset_size;
    return jf_log2_up((int64_t)(scratch / (input / SCRATCH_DIVISOR + FREE_SCRATCH)) + 1);
}

/* Two rows of partials for each. */
static double partial_bytes(const jf_cut *cut, size_t acc_size) {
    return 2 * (double)cut->length * (double)cut->column_count * (double)acc_size;
}

static int64_t threads_for(const jf_columns_arguments *launch, int64_t tasks) {
    return tasks * launch->strips.value
           << (launch->across_shift + launch->down_shift + launch->warps_shift);
}

static jf_status launch_teams(jf_cuda_call *call, const jf_columns_arguments *launch,
                              int64_t tasks) {
    const int block_size = call->occupancy.block_size;
    if (call->plan.piece_length == 0)
        call->plan.piece_length = (int64_t)1 << (launch->warps_shift + launch->span_shift);
    return jf_call_launch(call, call->kernel, jf_divide_up(threads_for(launch, tasks), block_size),
                          block_size, launch);
}

/* A warp has as many lanes across as there are adjacent vectors, and as it has shared memory for.
 */
static int widest_shift(const jf_cuda_call *call) {
    const jf_layout *columns = call->pass->columns;
    const int64_t adjacent = columns->extents[columns->ndim - 1] / call->geometry->vector;
    const int widest =
        jf_widest_team(&call->kernels->tuning, call->kind, call->occupancy.block_size);
    return jf_log2_up(JF_MIN(adjacent, widest));
}

/* Steps for each warp, as a power of two. Of inputs there are more, while the GPU stays full. */
static int steps_shift(const jf_cuda_call *call, bool reads_inputs, bool is_narrow) {
    const int most = is_narrow ? NARROW_STEPS : reads_inputs ? GOOD_STEPS : GOOD_PARTIAL_STEPS;
    const double full = (double)LEAST_WAVES *
                        (double)jf_resident_blocks(call->gpu, call->occupancy) *
                        call->occupancy.block_size * call->geometry->rows;
    const double steps = (double)call->pass->cut.length * (double)vector_count(call) / full;
    return jf_log2((uint64_t)(reads_inputs ? JF_MIN(steps, most) : most));
}

/* A team is as many warps as the run has good spans for. Its piece then grows, if need be, to keep
 * the scratch small; later launches leave too little to matter. */
static void shape_team(const jf_cuda_call *call, bool reads_inputs, jf_columns_arguments *launch) {
    const int whole = jf_log2_up(launch->runs.every);
    const int rows = reads_inputs ? jf_log2((uint64_t)call->geometry->rows) : 0;
    const double scratch = partial_bytes(&call->pass->cut, call->kernels->tuning.acc_size);
    const int shortest = reads_inputs ? JF_MIN(shortest_piece_shift(call, scratch), whole) : 0;
    launch->across_shift = widest_shift(call);
    launch->down_shift = WARP_SHIFT - launch->across_shift;

    const int step = rows + launch->down_shift;
    const int span = step + steps_shift(call, reads_inputs, launch->down_shift > 0);
    const int most_warps = jf_log2((uint64_t)call->occupancy.block_size) - WARP_SHIFT;
    launch->warps_shift = JF_MAX(JF_MIN(most_warps, whole - span), 0);
    launch->span_shift =
        JF_MIN(JF_MAX(span, shortest - launch->warps_shift), step + call->geometry->span_depth);
    /* Lanes that each go their own way are never left idle by a short run or the end of a strip. */
    if (launch->warps_shift == 0 && (launch->down_shift == 0 || whole < step - 1)) {
        launch->across_shift = launch->down_shift = 0;
    }
}

static jf_status enqueue_runs(jf_cuda_call *call, jf_columns_arguments *launch) {
    const jf_cut *cut = &call->pass->cut;
    jf_runs *runs = &launch->runs;
    *runs = jf_first_runs(call->pass);
    for (bool reads_inputs = call->pass->accumulators == NULL;; reads_inputs = false) {
        shape_team(call, reads_inputs, launch);
        launch->strips = jf_divisor_of(jf_divide_up(vector_count(call), 1 << launch->across_shift));

        const int64_t piece_length = (int64_t)1 << (launch->warps_shift + launch->span_shift);
        runs->pieces = jf_divisor_of(JF_MAX(jf_divide_up(runs->every, piece_length), 1));
        const int64_t tasks = cut->segment_count * runs->pieces.value;
        if (runs->pieces.value == 1) {
            runs->partials = call->pass->finishes ? NULL : call->sink;
            return launch_teams(call, launch, tasks);
        }
        runs->partials =
            jf_call_reserve(call, tasks * cut->column_count, call->kernels->tuning.acc_size);
        JF_TRY(launch_teams(call, launch, tasks));
        *runs = jf_runs_of_partials(runs, cut->segment_count, piece_length);
    }
}

/* A thread folds a tile alone, so tiles are as short as the limit on scratch allows. That limit is
 * for scalars: held to it, a struct would leave the GPU with too few threads. */
static jf_status enqueue_tiles(jf_cuda_call *call, jf_columns_arguments *launch) {
    const jf_cut *cut = &call->pass->cut;
    const jf_tuning *tuning = &call->kernels->tuning;
    const size_t counted =
        tuning->is_wide ? tuning->acc_size : JF_MIN(tuning->acc_size, sizeof(double));
    const double scratch = partial_bytes(cut, counted) +
                           ((double)cut->length + (double)cut->segment_count) * sizeof(jf_tile);
    const int longest = jf_log2((uint64_t)call->geometry->rows) + call->geometry->span_depth;
    const int shift = JF_MAX(shortest_piece_shift(call, scratch), SHORTEST_TILE_SHIFT);
    launch->span_shift = JF_MIN(shift, JF_MIN(longest, LONGEST_TILE_SHIFT));
    launch->tiling.tile_shift = launch->tiling.piece_shift = launch->span_shift;
    launch->strips = jf_divisor_of(vector_count(call));
    JF_TRY(jf_enqueue_survey(call, &launch->tiling));
    launch->runs.partials = launch->tiling.partials;
    JF_TRY(launch_teams(call, launch, launch->tiling.count));
    return jf_enqueue_joins(call, &launch->tiling);
}

jf_status jf_enqueue_columns(jf_cuda_call *call) {
    jf_columns_arguments launch = {.job = jf_call_job(call)};
    return call->pass->cut.offset_size != 0 ? enqueue_tiles(call, &launch)
                                            : enqueue_runs(call, &launch);
}
