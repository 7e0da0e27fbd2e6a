/* Cuts a pass into launches of templates/cuda/rows.cu. The first folds the pass's source, and each
 * later one the partials of the one before. */
#include "backend/cuda/call.h"
#include "base/numbers.h"

/* A wave is as many blocks as the GPU holds at once. Measured on an H100; docs/performance.md. */
enum {
    /* Up to here, a second launch would cost more than the last block's fence and wait. */
    MOST_SINGLE_PASS_WAVES = 2,
    /* Blocks that retry a compare-and-swap all wait on each other, so have few. */
    ATOMIC_WAVES = 1,
    /* Beyond this many, sharing the partials among blocks is quicker than one block's loop. */
    PARTIALS_PER_LANE = 8,
    /* Where there are runs enough to fill the GPU, one of so few pieces goes to a single block. */
    MOST_MERGED_PIECES = 4,
    LEAST_MERGING_WAVES = 8,
    /* The cache is not twice as fast as memory, so two blocks in three keep memory busy. */
    WIDEST_PREFETCH_SPACING = 3
};

typedef struct limits {
    int warps;
    int tile_shift, longest_span_shift;
    int64_t resident_blocks; /* on the whole GPU */
    int64_t segments;
} limits;

static int64_t pieces_for(int64_t length, int span_shift, const limits *block) {
    return JF_MAX(jf_divide_up(length, (int64_t)block->warps << span_shift), 1);
}

/* The shortest span, from `span_shift` up, that cuts a run into at most `most_pieces`. */
static int span_for(int64_t length, int span_shift, int64_t most_pieces, const limits *block) {
    while (span_shift < block->longest_span_shift &&
           pieces_for(length, span_shift, block) > JF_MAX(most_pieces, 1))
        span_shift++;
    return span_shift;
}

static jf_strategy choose_strategy(const jf_pass *pass, const limits *block) {
    if (block->segments > 1)
        return JF_STRATEGY_TWO_PASS;
    if (pass->strategy != JF_STRATEGY_AUTO)
        return pass->strategy;
    const int64_t shortest_pieces = pieces_for(pass->length, block->tile_shift, block);
    return shortest_pieces <= MOST_SINGLE_PASS_WAVES * block->resident_blocks
               ? JF_STRATEGY_SINGLE_PASS
               : JF_STRATEGY_TWO_PASS;
}

static int span_for_inputs(const jf_cuda_call *call, int64_t length, const limits *block) {
    if (block->segments >= LEAST_MERGING_WAVES * block->resident_blocks &&
        pieces_for(length, block->tile_shift, block) <= MOST_MERGED_PIECES)
        return span_for(length, block->tile_shift, 1, block);
    const int64_t waves =
        call->plan.strategy == JF_STRATEGY_ATOMIC ? ATOMIC_WAVES : call->kernels->tuning.waves;
    return span_for(length, block->tile_shift, waves * block->resident_blocks / block->segments,
                    block);
}

/* Accumulators are folded one after another by each lane, so this is about latency: one block if
 * its lanes have few each, else as many blocks as the GPU holds. */
static int span_for_accumulators(int64_t length, const limits *block) {
    const bool is_few = length <= (int64_t)PARTIALS_PER_LANE * JF_WARP_SIZE * block->warps;
    return span_for(length, jf_log2(JF_WARP_SIZE),
                    is_few ? 1 : block->resident_blocks / block->segments, block);
}

static jf_handover choose_handover(const jf_rows_arguments *launch, jf_strategy strategy,
                                   const limits *block) {
    const int64_t pieces = launch->runs.pieces.value;
    if (pieces == 1)
        return JF_HANDOVER_NONE;
    if (strategy == JF_STRATEGY_ATOMIC)
        return JF_HANDOVER_ATOMIC;
    const bool last_block_can =
        block->segments == 1 && pieces_for(pieces, launch->last_span_shift, block) == 1;
    return strategy == JF_STRATEGY_SINGLE_PASS && last_block_can ? JF_HANDOVER_LAST
                                                                 : JF_HANDOVER_LEAVE;
}

/* The caller's workspace may hold anything, and the atomics start from the fold of no elements. */
static jf_status prepare_meeting(jf_cuda_call *call, const jf_rows_arguments *launch) {
    if (!call->is_rehearsal && call->pass->workspace != NULL)
        JF_TRY(jf_cuda_check(set_words(launch->ticket, 0, 1, call->pass->stream),
                             "clearing the workspace"));
    if (launch->handover != JF_HANDOVER_ATOMIC)
        return JF_OK;
    const jf_rows_arguments seed = {.job.sink = launch->runs.partials};
    const jf_status status =
        jf_call_launch(call, call->kernel, 1, call->occupancy.block_size, &seed);
    call->plan.grid_size = 0; /* the plan describes the next launch */
    return status;
}

/* Of many runs that are one piece each, a block has only the warps that it needs. */
static jf_status launch_pieces(jf_cuda_call *call, jf_rows_arguments *launch, jf_strategy strategy,
                               const limits *block) {
    jf_runs *runs = &launch->runs;
    const int64_t pieces = pieces_for(runs->every, launch->span_shift, block);
    const int64_t grid = pieces * block->segments;
    runs->pieces = jf_divisor_of(pieces);
    launch->prefetch_spacing =
        (unsigned)JF_MAX(JF_MIN(grid / block->resident_blocks, WIDEST_PREFETCH_SPACING), 1);
    launch->last_span_shift = span_for(pieces, jf_log2(JF_WARP_SIZE), 1, block);
    launch->handover = choose_handover(launch, strategy, block);
    if (launch->handover != JF_HANDOVER_NONE)
        runs->partials = jf_call_reserve(call, grid, call->kernels->tuning.acc_size);
    if (launch->handover == JF_HANDOVER_LAST || launch->handover == JF_HANDOVER_ATOMIC)
        JF_TRY(prepare_meeting(call, launch));

    int warps = block->warps;
    if (pieces == 1 && block->segments > 1)
        warps = (int)jf_divide_up(runs->every, (int64_t)1 << launch->span_shift);
    if (call->plan.piece_length == 0)
        call->plan.piece_length = (int64_t)warps << launch->span_shift;
    return jf_call_launch(call, call->kernel, grid, warps * JF_WARP_SIZE, launch);
}

jf_status jf_enqueue_rows(jf_cuda_call *call) {
    const jf_pass *pass = call->pass;
    const jf_geometry *geometry = call->geometry;
    const int tile_shift =
        jf_log2((uint64_t)JF_WARP_SIZE * (uint64_t)(geometry->rows * geometry->vector));
    const limits block = {call->occupancy.block_size / JF_WARP_SIZE, tile_shift,
                          tile_shift + geometry->span_depth,
                          jf_resident_blocks(call->gpu, call->occupancy), pass->cut.segment_count};
    const bool starts_early = call->kernel->awaits_previous_launch && !call->is_capturing;
    jf_strategy strategy = call->plan.strategy = choose_strategy(pass, &block);
    jf_rows_arguments launch = {.job = jf_call_job(call),
                                .runs = jf_first_runs(pass),
                                .prefetching_blocks =
                                    starts_early ? (unsigned)block.resident_blocks : 0,
                                .ticket = (unsigned *)call->workspace,
                                .arrival = call->arrival};
    launch.span_shift = pass->accumulators != NULL
                            ? span_for_accumulators(launch.runs.every, &block)
                            : span_for_inputs(call, launch.runs.every, &block);
    for (;; strategy = JF_STRATEGY_SINGLE_PASS) {
        JF_TRY(launch_pieces(call, &launch, strategy, &block));
        if (launch.handover != JF_HANDOVER_LEAVE)
            return JF_OK;
        launch.runs = jf_runs_of_partials(&launch.runs, block.segments,
                                          (int64_t)block.warps << launch.span_shift);
        launch.span_shift = span_for_accumulators(launch.runs.every, &block);
    }
}
