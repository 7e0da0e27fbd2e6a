/* Recognises a fold over all pairs, and shapes the step of templates/cuda/pairs.cu. */
#include "plan/planner.h"
#include "plan/rewrite.h"

/* Measured on an H100; docs/performance.md. */
enum {
    FEWEST_COLUMNS = 32,
    SHORTEST_COLUMN = 32,
    /* Pieces stay short until the grid is this many times what the GPU holds, so that it ends
     * evenly. */
    WAVES = 6
};

/* A bit for each input that does not vary across a row. 0 if another varies along the fold. */
static unsigned find_common_inputs(const jf_problem *problem) {
    const jf_layout *columns = &problem->columns;
    unsigned common = 0;
    for (size_t input = 0; input < problem->positions.input_count; input++) {
        if (columns->inputs[input].strides[columns->ndim - 1] == 0)
            common |= 1U << input;
        else if (!jf_layout_is_constant(&problem->positions, input))
            return 0;
    }
    return common;
}

bool jf_rewrite_for_pairs(const jf_planner *planner, const jf_problem *given) {
    const jf_kernel_kind preferred = planner->machine->preferred;
    const jf_cut *cut = &given->cut;
    const bool is_large = cut->length >= SHORTEST_COLUMN && cut->column_count >= FEWEST_COLUMNS;
    if (!planner->tuning->has_pairs_kernel || given->has_accumulators || cut->offset_size != 0 ||
        cut->segment_count != 1 || cut->length == 0 || cut->column_count < 2 ||
        (preferred != JF_KERNEL_PAIRS && (!is_large || preferred != JF_KERNEL_KIND_COUNT)))
        return false;
    jf_problem ordered = *given;
    jf_order_columns(&ordered);
    /* The longest axis that suits becomes the row. */
    size_t best = JF_MAX_DIMS;
    for (size_t axis = 0; axis < ordered.columns.ndim; axis++) {
        jf_problem tried = ordered;
        jf_layout_move_inwards(&tried.columns, axis, tried.columns.ndim - 1);
        const unsigned common = find_common_inputs(&tried);
        const int64_t width = ordered.columns.extents[axis];
        if (!JF_SERVES_ROLES(common, given->positions.input_count) ||
            (width < FEWEST_COLUMNS && preferred != JF_KERNEL_PAIRS) ||
            (best < JF_MAX_DIMS && width <= ordered.columns.extents[best]))
            continue;
        best = axis;
        planner->plan->problem = tried;
    }
    return best < JF_MAX_DIMS;
}

void jf_plan_pairs(jf_planner *planner) {
    const jf_problem *problem = &planner->plan->problem;
    const jf_geometry *geometry = planner->geometry;
    const int64_t width = problem->columns.extents[problem->columns.ndim - 1];
    const int64_t threads = jf_divide_up(width, geometry->vector);
    const int block_size = (int)jf_round_up(
        (size_t)jf_divide_up(threads, jf_divide_up(threads, geometry->block_size)), JF_WARP_SIZE);
    const int64_t strips_per_row = jf_divide_up(threads, block_size);
    const int64_t strips = problem->cut.column_count / width * strips_per_row;
    const int64_t pieces = jf_divide_up(WAVES * planner->resident_blocks, strips);
    const int64_t wanted = JF_MAX(jf_divide_up(problem->cut.length, pieces), JF_PAIRS_TILE_LENGTH);
    const int piece_shift =
        JF_MIN(jf_log2_up(wanted), jf_log2((uint64_t)geometry->loads) + geometry->span_depth);
    const int64_t piece_length = (int64_t)1 << piece_shift;

    jf_cut_into_pieces(planner, piece_length);
    jf_step *step = jf_add_step(planner, strips * planner->runs.pieces.value, block_size);
    step->arguments.of_pairs.common_inputs = find_common_inputs(problem);
    step->arguments.of_pairs.piece_shift = piece_shift;
    step->arguments.of_pairs.strips_per_row = jf_divisor_of(strips_per_row);
    jf_summarise(planner, step, piece_length);
    jf_go_on_to_partials(planner, piece_length);
}
