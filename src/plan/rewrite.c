#include "plan/rewrite.h"

#include "base/numbers.h"

enum {
    /* Elements that lie further apart than this share no trip to memory. */
    FAR_BYTES = 64
};

bool jf_folds_whole_columns(const jf_problem *problem) {
    const jf_cut *cut = &problem->cut;
    return !problem->has_accumulators && cut->offset_size == 0 && cut->segment_count == 1 &&
           cut->first == 0 && cut->length == jf_layout_count(&problem->positions);
}

void jf_order_positions(jf_problem *problem) {
    if (problem->positions.ndim == 1 || !jf_folds_whole_columns(problem))
        return;
    jf_layout_sort(&problem->positions, problem->positions.input_count);
    jf_layout_simplify(&problem->positions);
}

void jf_order_columns(jf_problem *problem) {
    jf_layout *columns = &problem->columns;
    const size_t inputs = columns->input_count++;
    columns->inputs[inputs] = (jf_view){.element_size = 1};
    jf_layout_pack(columns, inputs);
    jf_layout_sort(columns, inputs);
    jf_layout_simplify(columns);
}

/* Compares the step to the nearest other column with the step to the next element of the groups
 * laid end to end. Where those have several axes, the last one ends in a jump, whose cost its
 * elements share: after runs of 4, each bears a quarter of a trip to memory. */
static bool are_side_by_side(const jf_layout *end_to_end, const jf_layout *columns) {
    const size_t inputs = end_to_end->input_count;
    const size_t last = end_to_end->ndim - 1;
    const uint64_t jumps = last > 0 ? FAR_BYTES / (uint64_t)end_to_end->extents[last] : 0;
    uint64_t across = UINT64_MAX;
    for (size_t axis = 0; axis < columns->ndim; axis++)
        across = JF_MIN(across, jf_layout_step(columns, inputs, axis, FAR_BYTES));
    return across < jf_layout_step(end_to_end, inputs, last, FAR_BYTES) + jumps;
}

void jf_join_columns_that_lie_apart(jf_problem *problem) {
    jf_cut *cut = &problem->cut;
    if (cut->column_count <= 1 || !problem->finishes || !jf_folds_whole_columns(problem))
        return;
    jf_layout end_to_end;
    jf_layout_start(&problem->positions, &end_to_end);
    jf_layout_append(&problem->columns, UINT64_MAX, &end_to_end);
    if (cut->length != 1)
        jf_layout_append(&problem->positions, UINT64_MAX, &end_to_end);
    jf_layout_simplify(&end_to_end);
    if (cut->length > 0 && are_side_by_side(&end_to_end, &problem->columns))
        return;
    problem->positions = end_to_end;
    problem->columns.ndim = 0;
    jf_layout_simplify(&problem->columns);
    cut->segment_count = cut->column_count;
    cut->length *= cut->column_count;
    cut->column_count = 1;
    cut->restarts_index = true;
}

void jf_split_runs_into_columns(jf_problem *problem) {
    jf_cut *cut = &problem->cut;
    jf_layout *positions = &problem->positions;
    if (problem->has_accumulators || cut->offset_size != 0 || cut->column_count != 1 ||
        cut->length != cut->segment_count * cut->every || positions->ndim != 1)
        return;
    for (size_t input = 0; input < positions->input_count; input++) {
        jf_view *view = &positions->inputs[input];
        view->origin += (uintptr_t)cut->first * (uintptr_t)view->strides[0];
        problem->columns.inputs[input].strides[0] = view->strides[0] * cut->every;
    }
    problem->columns.extents[0] = cut->column_count = cut->segment_count;
    positions->extents[0] = cut->length = cut->every;
    cut->segment_count = 1;
    cut->first = 0;
}
