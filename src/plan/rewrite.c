#include "plan/rewrite.h"

#include "base/numbers.h"

enum {
    /* Elements that lie further apart than this share no trip to memory. */
    LINE_BYTES = 64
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

void jf_take_problem(const jf_problem *given, bool is_exact, jf_problem *problem) {
    jf_copy_problem(given, problem);
    if (is_exact)
        jf_order_positions(problem);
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
    const uint64_t jumps = last > 0 ? LINE_BYTES / (uint64_t)end_to_end->extents[last] : 0;
    uint64_t across = UINT64_MAX;
    for (size_t axis = 0; axis < columns->ndim; axis++)
        across = JF_MIN(across, jf_layout_step(columns, inputs, axis, LINE_BYTES));
    return across < jf_layout_step(end_to_end, inputs, last, LINE_BYTES) + jumps;
}

static void lay_end_to_end(const jf_problem *problem, jf_layout *end_to_end) {
    jf_layout_start(&problem->positions, end_to_end);
    if (problem->cut.column_count != 1)
        jf_layout_append(&problem->columns, UINT64_MAX, end_to_end);
    if (problem->cut.length != 1)
        jf_layout_append(&problem->positions, UINT64_MAX, end_to_end);
    jf_layout_simplify(end_to_end);
}

bool jf_columns_lie_side_by_side(const jf_problem *problem) {
    jf_layout end_to_end;
    if (problem->cut.column_count <= 1 || problem->cut.length == 0)
        return false;
    lay_end_to_end(problem, &end_to_end);
    return are_side_by_side(&end_to_end, &problem->columns);
}

bool jf_broadcasts_every_input(const jf_problem *problem) {
    const jf_layout *columns = &problem->columns;
    for (size_t input = 0; input < problem->positions.input_count; input++) {
        bool is_broadcast = jf_layout_is_constant(&problem->positions, input);
        for (size_t axis = 0; axis < columns->ndim; axis++)
            is_broadcast |= columns->extents[axis] > 1 && columns->inputs[input].strides[axis] == 0;
        if (!is_broadcast)
            return false;
    }
    return problem->positions.input_count > 0;
}

void jf_join_columns_that_lie_apart(jf_problem *problem) {
    if (problem->cut.column_count > 1 && problem->finishes && jf_folds_whole_columns(problem) &&
        !jf_columns_lie_side_by_side(problem))
        jf_join_columns(problem);
}

void jf_join_columns(jf_problem *problem) {
    jf_cut *cut = &problem->cut;
    jf_layout end_to_end;
    lay_end_to_end(problem, &end_to_end);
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

/* The second view of `source` numbers its axes, so that they can be found again once sorted. */
int64_t jf_lay_out_copy(jf_problem *problem, size_t input, jf_layout *source) {
    int64_t *strides[JF_MAX_DIMS];
    *source = (jf_layout){.input_count = 2, .inputs = {problem->positions.inputs[input]}};
    for (size_t part = 0; part < 2; part++) {
        jf_layout *axes = part == 0 ? &problem->positions : &problem->columns;
        for (size_t axis = 0; axis < axes->ndim; axis++) {
            if (axes->extents[axis] == 1 || axes->inputs[input].strides[axis] == 0)
                continue;
            strides[source->ndim] = &axes->inputs[input].strides[axis];
            source->extents[source->ndim] = axes->extents[axis];
            source->inputs[0].strides[source->ndim] = *strides[source->ndim];
            source->inputs[1].strides[source->ndim] = (int64_t)source->ndim;
            source->ndim++;
        }
    }
    if (problem->cut.permutation_size == 0)
        jf_layout_sort(source, 1);
    int64_t count = 1;
    for (size_t axis = source->ndim; axis-- > 0; count *= source->extents[axis])
        *strides[source->inputs[1].strides[axis]] = count * source->inputs[0].element_size;
    source->input_count = 1;
    jf_layout_simplify(source);
    return count;
}
