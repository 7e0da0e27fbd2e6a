#include "backend/cuda/schedule.h"

#include "base/numbers.h"

/* A wave is as many blocks as the GPU holds at once. Measured on an H100; docs/performance.md. */
enum {
    /* Up to here, a second launch would cost more than the last block's fence and wait. */
    MOST_SINGLE_PASS_WAVES = 2,
    /* Blocks that retry a compare-and-swap all wait on each other, so have few. */
    ATOMIC_WAVES = 1,
    /* Beyond this many, sharing the partials among blocks is quicker than one block's loop. */
    PARTIALS_PER_LANE = 8,
    WORKSPACE_ALIGNMENT = 256,
    LARGEST_GRID = INT32_MAX
};

typedef struct limits {
    int warps;
    int tile_shift;
    int longest_span_shift;
} limits;

static int64_t grid_for(int64_t length, int span_shift, const limits *block) {
    return JF_MAX(jf_divide_up(length, (int64_t)block->warps << span_shift), 1);
}

/* The shortest span, from `span_shift` up, that needs at most `most_blocks`. */
static int span_for(int64_t length, int span_shift, int64_t most_blocks, const limits *block) {
    while (span_shift < block->longest_span_shift &&
           grid_for(length, span_shift, block) > most_blocks)
        span_shift++;
    return span_shift;
}

static jf_strategy choose_strategy(jf_problem problem, jf_capacity capacity, const limits *block) {
    if (problem.strategy != JF_STRATEGY_AUTO)
        return problem.strategy;
    const int64_t shortest_pieces = grid_for(problem.length, block->tile_shift, block);
    return shortest_pieces <= MOST_SINGLE_PASS_WAVES * capacity.resident_blocks
               ? JF_STRATEGY_SINGLE_PASS
               : JF_STRATEGY_TWO_PASS;
}

static int span_for_inputs(jf_problem problem, const jf_tuning *tuning, jf_capacity capacity,
                           const limits *block) {
    const int64_t waves = problem.strategy == JF_STRATEGY_ATOMIC ? ATOMIC_WAVES : tuning->waves;
    return span_for(problem.length, block->tile_shift, waves * capacity.resident_blocks, block);
}

/* Accumulators are folded one after another by each lane, so this is about latency: one block if
 * its lanes have few each, else as many blocks as the GPU holds. */
static int span_for_accumulators(int64_t length, jf_capacity capacity, const limits *block) {
    const bool is_few = length <= (int64_t)PARTIALS_PER_LANE * capacity.block_size;
    return span_for(length, jf_log2(JF_WARP_SIZE), is_few ? 1 : capacity.resident_blocks, block);
}

static jf_handover choose_handover(const jf_launch *launch, jf_strategy strategy,
                                   const limits *block) {
    if (launch->grid == 1)
        return JF_HANDOVER_NONE;
    if (strategy == JF_STRATEGY_ATOMIC)
        return JF_HANDOVER_ATOMIC;
    const bool last_block_can = grid_for(launch->grid, launch->last_span_shift, block) == 1;
    return strategy == JF_STRATEGY_SINGLE_PASS && last_block_can ? JF_HANDOVER_LAST
                                                                 : JF_HANDOVER_LEAVE;
}

jf_status jf_make_schedule(jf_problem problem, const jf_tuning *tuning, jf_capacity capacity,
                           jf_schedule *schedule) {
    const int tile_shift =
        jf_log2((uint64_t)JF_WARP_SIZE * (uint64_t)(tuning->rows * tuning->vector));
    const limits block = {capacity.block_size / JF_WARP_SIZE, tile_shift,
                          tile_shift + tuning->span_depth};
    schedule->strategy = choose_strategy(problem, capacity, &block);
    problem.strategy = schedule->strategy;
    size_t used = WORKSPACE_ALIGNMENT;

    /* Each launch shortens the problem at least 32-fold, and the first leaves under 2^31. */
    for (schedule->launch_count = 1;; schedule->launch_count++) {
        jf_launch *launch = &schedule->launches[schedule->launch_count - 1];
        launch->length = problem.length;
        launch->span_shift = problem.is_of_accumulators
                                 ? span_for_accumulators(problem.length, capacity, &block)
                                 : span_for_inputs(problem, tuning, capacity, &block);
        launch->grid = grid_for(problem.length, launch->span_shift, &block);
        if (launch->grid > LARGEST_GRID)
            return jf_fail(JF_ERROR_ARGUMENT, "%lld elements are more than one launch can fold",
                           (long long)problem.length);
        launch->last_span_shift = span_for(launch->grid, jf_log2(JF_WARP_SIZE), 1, &block);
        launch->handover = choose_handover(launch, problem.strategy, &block);
        launch->partials_offset = used;
        if (launch->handover != JF_HANDOVER_NONE)
            used += jf_round_up((size_t)launch->grid * problem.acc_size, WORKSPACE_ALIGNMENT);
        if (launch->handover != JF_HANDOVER_LEAVE)
            break;
        problem = (jf_problem){launch->grid, true, problem.acc_size, JF_STRATEGY_SINGLE_PASS};
    }
    schedule->workspace_size = used > WORKSPACE_ALIGNMENT ? used : 0;
    return JF_OK;
}
