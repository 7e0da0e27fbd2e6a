/* Shapes the steps of templates/cuda/rows.cu. */
#include "plan/planner.h"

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

/* Later rounds are short, so the last block of one may as well finish. */
static jf_strategy choose_strategy(const jf_planner *planner, const limits *block) {
    const jf_strategy asked = planner->plan->problem.strategy;
    if (block->segments > 1)
        return JF_STRATEGY_TWO_PASS;
    if (planner->plan->count > 0)
        return JF_STRATEGY_SINGLE_PASS;
    if (asked != JF_STRATEGY_AUTO)
        return asked;
    const int64_t shortest_pieces = pieces_for(planner->runs.length, block->tile_shift, block);
    return shortest_pieces <= MOST_SINGLE_PASS_WAVES * block->resident_blocks
               ? JF_STRATEGY_SINGLE_PASS
               : JF_STRATEGY_TWO_PASS;
}

static int span_for_elements(const jf_planner *planner, jf_strategy strategy, const limits *block) {
    const int64_t length = planner->runs.every;
    if (block->segments >= LEAST_MERGING_WAVES * block->resident_blocks &&
        pieces_for(length, block->tile_shift, block) <= MOST_MERGED_PIECES)
        return span_for(length, block->tile_shift, 1, block);
    const int64_t waves = strategy == JF_STRATEGY_ATOMIC ? ATOMIC_WAVES : planner->tuning->waves;
    return span_for(length, block->tile_shift, waves * block->resident_blocks / block->segments,
                    block);
}

/* Accumulators are folded one after another by each lane, so this is about latency: one block if
 * its lanes have few each, else as many blocks as the GPU holds. */
static int span_for_accumulators(int64_t length, const limits *block) {
    const bool is_few = length <= (int64_t)PARTIALS_PER_LANE * JF_WARP_SIZE * block->warps;
    return span_for(length, JF_WARP_SHIFT, is_few ? 1 : block->resident_blocks / block->segments,
                    block);
}

static jf_handover choose_handover(int64_t pieces, int last_span_shift, jf_strategy strategy,
                                   const limits *block) {
    if (pieces == 1)
        return JF_HANDOVER_NONE;
    if (strategy == JF_STRATEGY_ATOMIC)
        return JF_HANDOVER_ATOMIC;
    const bool last_block_can =
        block->segments == 1 && pieces_for(pieces, last_span_shift, block) == 1;
    return strategy == JF_STRATEGY_SINGLE_PASS && last_block_can ? JF_HANDOVER_LAST
                                                                 : JF_HANDOVER_LEAVE;
}

/* The atomics start from the fold of no elements. */
static void plan_seed(jf_planner *planner) {
    jf_step *seed = jf_add_step(planner, 1, planner->occupancy.block_size);
    seed->arguments.of_rows = (jf_rows_arguments){.job.sink = planner->runs.partials};
}

/* Of many runs that are one piece each, a block has only the warps that it needs. */
static jf_handover add_pieces(jf_planner *planner, int span_shift, jf_strategy strategy,
                              const limits *block) {
    const int64_t pieces = planner->runs.pieces.value;
    const int64_t grid = pieces * block->segments;
    const int last_span_shift = span_for(pieces, JF_WARP_SHIFT, 1, block);
    const jf_handover handover = choose_handover(pieces, last_span_shift, strategy, block);
    int warps = block->warps;
    if (pieces == 1 && block->segments > 1)
        warps = (int)jf_divide_up(planner->runs.every, (int64_t)1 << span_shift);
    if (handover == JF_HANDOVER_ATOMIC)
        plan_seed(planner);

    jf_step *step = jf_add_step(planner, grid, warps * JF_WARP_SIZE);
    jf_rows_arguments *arguments = &step->arguments.of_rows;
    step->needs_zero_ticket = handover == JF_HANDOVER_LAST || handover == JF_HANDOVER_ATOMIC;
    arguments->prefetching_blocks = (unsigned)block->resident_blocks;
    arguments->prefetch_spacing =
        (unsigned)JF_MAX(JF_MIN(grid / block->resident_blocks, WIDEST_PREFETCH_SPACING), 1);
    arguments->span_shift = span_shift;
    arguments->last_span_shift = last_span_shift;
    arguments->handover = handover;
    jf_summarise(planner, step, (int64_t)warps << span_shift);
    return handover;
}

void jf_plan_rows(jf_planner *planner) {
    const jf_geometry *geometry = planner->geometry;
    const int tile_shift =
        JF_WARP_SHIFT + jf_log2((uint64_t)geometry->loads * (uint64_t)geometry->vector);
    const limits block = {planner->occupancy.block_size / JF_WARP_SIZE, tile_shift,
                          tile_shift + geometry->span_depth, planner->resident_blocks,
                          planner->cut.segment_count};
    const jf_strategy strategy = choose_strategy(planner, &block);
    if (planner->plan->count == 0)
        planner->plan->summary.strategy = strategy;
    const int span_shift = jf_reads_elements(planner)
                               ? span_for_elements(planner, strategy, &block)
                               : span_for_accumulators(planner->runs.every, &block);
    const int64_t piece_length = (int64_t)block.warps << span_shift;
    jf_cut_into_pieces(planner, piece_length);
    const jf_handover handover = add_pieces(planner, span_shift, strategy, &block);
    jf_go_on_to_partials(planner, piece_length);
    planner->is_done = handover != JF_HANDOVER_LEAVE;
}
