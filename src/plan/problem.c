#include "plan/problem.h"

static int64_t take_axes(const jf_layout *whole, uint64_t axes, jf_layout *part) {
    jf_layout_start(whole, part);
    jf_layout_append(whole, axes, part);
    const int64_t count = jf_layout_count(part);
    jf_layout_simplify(part);
    return count;
}

static void start_problem(int64_t length, int64_t columns, jf_problem *problem) {
    problem->cut =
        (jf_cut){.length = length, .every = length, .segment_count = 1, .column_count = columns};
    problem->keying = (jf_keying){0};
    problem->table_use = JF_OWN_TABLE;
    problem->has_accumulators = false;
    problem->accumulator_rows = 0;
    problem->finishes = true;
    problem->block_size = 0;
    problem->strategy = JF_STRATEGY_AUTO;
}

void jf_problem_of_axes(const jf_layout *whole, uint64_t folded, jf_problem *problem) {
    const int64_t length = take_axes(whole, folded, &problem->positions);
    start_problem(length, take_axes(whole, ~folded, &problem->columns), problem);
}

void jf_problem_of_accumulators(int64_t rows, int64_t columns, int64_t length,
                                jf_problem *problem) {
    problem->positions = (jf_layout){.ndim = 1, .extents = {rows}};
    problem->columns = (jf_layout){.ndim = 1, .extents = {columns}};
    start_problem(length, columns, problem);
    problem->has_accumulators = true;
    problem->accumulator_rows = rows;
}

bool jf_is_packed(const jf_problem *problem) {
    for (size_t input = 0; input < problem->positions.input_count; input++)
        if (!jf_layout_is_packed(&problem->positions, input))
            return false;
    return problem->cut.permutation_size == 0;
}

void jf_take_columns(jf_problem *problem, int64_t first, int64_t most) {
    problem->cut.column_count = jf_layout_take_box(&problem->columns, UINT64_MAX, first, most);
    for (size_t input = 0; input < problem->positions.input_count; input++)
        problem->positions.inputs[input].origin = problem->columns.inputs[input].origin;
    jf_layout_simplify(&problem->columns);
}
