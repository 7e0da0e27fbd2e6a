/* Shapes the steps of templates/cuda/seams.cu, before and after the fold of a cut by offsets. */
#include "plan/planner.h"

/* So that a run of partials covers more than a tile, and at most one starts in each. */
enum {
    SMALLEST_FAN_SHIFT = 5
};

static jf_seams_arguments *add_seams(jf_planner *planner, const jf_tiling *tiling,
                                     int64_t threads) {
    const jf_variant seams = jf_variant_for(planner->tuning, JF_KERNEL_SEAMS, 0);
    jf_step *step = jf_add_step(planner, jf_divide_up(threads, seams.block_size), seams.block_size);
    step->variant = seams;
    step->arguments.of_seams.tiling = *tiling;
    return &step->arguments.of_seams;
}

void jf_plan_tiling(jf_planner *planner, jf_tiling *tiling) {
    const jf_cut *cut = &planner->cut;
    const int64_t slots = 2 * (cut->length >> tiling->piece_shift) + 1;
    tiling->count =
        jf_divide_up(cut->length + cut->segment_count, (int64_t)1 << tiling->tile_shift);
    tiling->tiles = jf_reserve(planner, tiling->count + 1, sizeof(jf_tile));
    tiling->has_fault = jf_reserve(planner, 1, sizeof *tiling->has_fault);
    /* Where no segment can be long, the columns might far outnumber the elements. */
    tiling->partials =
        jf_reserve(planner, slots > 1 ? slots * cut->column_count : 0, planner->tuning->acc_size);
    add_seams(planner, tiling, tiling->count + 1);
}

/* The host does not know the longest segment, so there are rounds enough for the whole input. */
void jf_plan_joins(jf_planner *planner, const jf_tiling *tiling) {
    const jf_cut *cut = &planner->cut;
    const int depth = jf_log2_up(cut->length) - tiling->piece_shift;
    const int64_t rounds = JF_MAX(jf_divide_up(depth, JF_LARGEST_FAN_SHIFT), 1);
    const int fan_shift = (int)JF_MAX(jf_divide_up(depth, rounds), SMALLEST_FAN_SHIFT);
    const int64_t jobs_per_tile = (1 << (tiling->tile_shift - tiling->piece_shift)) + 1;
    for (int done = 0; done < depth; done += fan_shift) {
        jf_seams_arguments *round =
            add_seams(planner, tiling, tiling->count * jobs_per_tile * cut->column_count);
        round->columns = jf_divisor_of(cut->column_count);
        round->jobs_per_tile = jf_divisor_of(jobs_per_tile);
        round->stride_shift = done;
        round->fan_shift = fan_shift;
    }
    planner->is_done = true;
}
