/* Shapes the step of templates/cuda/boxes.cu, for the tile that was chosen. */
#include "plan/index.h"
#include "plan/planner.h"

enum {
    BANKS = 32
};

/* Elements from one window to the next in shared memory. A warp's stores and its loads should both
 * spread over the banks: it stores to a few neighbouring places of each line, and loads one
 * share. */
static int choose_pitch(const jf_box *box, const jf_geometry *geometry) {
    const int64_t least = jf_divide_up(box->window_length, geometry->loads) * (geometry->loads + 1);
    const int64_t wanted = box->tile_lines < BANKS ? jf_divide_up(BANKS, box->tile_lines)
                           : box->inner > 1        ? box->inner + 1
                                                   : least | 1;
    const int64_t pitch = least + ((wanted - least) & (BANKS - 1));
    return (int)(pitch * box->tile_lines <= jf_stage_length(geometry) ? pitch : least | 1);
}

/* The map of positions covers the outer axes, so that of lines must lead only to their groups. */
static void map_lines(jf_layout lines, const jf_tuning *tuning, jf_index_map *map) {
    const size_t inputs = tuning->inputs->count;
    for (size_t axis = 0; axis < lines.ndim; axis++)
        for (size_t input = 0; input < inputs && lines.inputs[inputs + 1].strides[axis] != 0;
             input++)
            lines.inputs[input].strides[axis] = 0;
    jf_make_index_map(&lines, tuning, map);
}

void jf_plan_boxes(jf_planner *planner) {
    jf_steps *plan = planner->plan;
    const jf_box *box = &planner->box;
    jf_layout lines;
    jf_lines_of(&plan->problem, box->outer_axes, &lines);
    map_lines(lines, planner->tuning, &plan->lines);
    jf_make_index_map(&plan->problem.positions, planner->tuning, &plan->positions);

    const int64_t line_tiles = jf_divide_up(box->line_count, box->tile_lines);
    const int64_t line_step = jf_divide_up(box->tile_lines, box->lines_per_thread);
    const bool lines_vary_fastest =
        !box->lies_along_lines && box->tile_lines < lines.extents[lines.ndim - 1];
    jf_cut_into_pieces(planner, box->piece_length);
    jf_step *step = jf_add_step(planner, line_tiles * box->window_count,
                                (int)jf_round_up((size_t)(line_step * box->along), JF_WARP_SIZE));
    jf_boxes_arguments *arguments = &step->arguments.of_boxes;
    arguments->line_count = (unsigned)box->line_count;
    arguments->line_length = (unsigned)box->line_length;
    arguments->tile_lines = jf_short_divisor_of(box->tile_lines);
    arguments->window_length = (int)box->window_length;
    arguments->piece_shift = jf_log2((uint64_t)box->piece_length);
    arguments->has_skew = box->has_skew;
    arguments->loads_vectors = box->loads_vectors;
    arguments->pitch = box->has_skew ? 1 : choose_pitch(box, planner->geometry);
    arguments->column_step = box->has_skew ? (int)box->tile_lines : 1;
    arguments->lines_vary_fastest = lines_vary_fastest;
    arguments->fast_tiles =
        jf_short_divisor_of(lines_vary_fastest ? line_tiles : box->window_count);
    arguments->lines_per_thread = (int)box->lines_per_thread;
    arguments->line_step = (int)line_step;
    arguments->across = jf_short_divisor_of(box->across);
    arguments->along = jf_short_divisor_of(box->along);
    arguments->load_step = jf_is_power_of_two((uint64_t)box->along) ? (int)box->along : 1;
    arguments->inner_shift = jf_log2((uint64_t)box->inner);
    jf_summarise(planner, step, box->piece_length);
    jf_go_on_to_partials(planner, box->piece_length);
}
