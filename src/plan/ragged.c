/* Shapes the steps of templates/cuda/ragged.cu, for a cut by offsets or for short runs. */
#include "plan/planner.h"

static int64_t piece_length(const jf_planner *planner) {
    return (int64_t)JF_WARP_SIZE * planner->tuning->share;
}

/* A tile has as many runs as it can hold. Where that is more than the block folds at once, they are
 * a whole number of rounds. */
static void plan_runs(jf_planner *planner) {
    const jf_cut *cut = &planner->cut;
    const int block_size = planner->occupancy.block_size;
    const int64_t team = jf_power_of_two_at_least(jf_divide_up(cut->every, planner->tuning->share));
    const int64_t at_once = block_size / team;
    const int64_t most = JF_MOST_PIECES_PER_TILE * piece_length(planner) / JF_MAX(cut->every, 1);
    const int64_t runs = most > at_once ? most - most % at_once : most;

    jf_step *step = jf_add_step(planner, jf_divide_up(cut->segment_count, runs), block_size);
    step->arguments.of_ragged.team_shift = jf_log2((uint64_t)team);
    step->arguments.of_ragged.segments_per_tile = (int)runs;
    jf_summarise(planner, step, runs * cut->every);
    planner->is_done = true;
}

static void plan_by_offsets(jf_planner *planner) {
    const int64_t tile_length = JF_MOST_PIECES_PER_TILE * piece_length(planner);
    jf_tiling tiling = {.piece_shift = jf_log2((uint64_t)piece_length(planner)),
                        .tile_shift = jf_log2((uint64_t)tile_length)};
    jf_plan_tiling(planner, &tiling);
    jf_step *step = jf_add_step(planner, tiling.count, planner->occupancy.block_size);
    step->arguments.of_ragged.tiling = tiling;
    step->arguments.of_ragged.team_shift = JF_WARP_SHIFT;
    const jf_layout *columns = &planner->plan->problem.columns;
    for (size_t input = 0; input < planner->tuning->inputs->count; input++)
        step->arguments.of_ragged.column_strides[input] = columns->inputs[input].strides[0];
    jf_summarise(planner, step, tile_length);
    jf_plan_joins(planner, &tiling);
}

void jf_plan_ragged(jf_planner *planner) {
    if (planner->cut.offset_size != 0)
        plan_by_offsets(planner);
    else
        plan_runs(planner);
}
