#include "plan/problem.h"

#include <string.h>

#include "base/numbers.h"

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
    problem->scanning = (jf_scanning){0};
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

static void copy_layout(const jf_layout *from, jf_layout *to) {
    memcpy(to, from, offsetof(jf_layout, inputs) + from->input_count * sizeof(jf_view));
}

void jf_copy_problem(const jf_problem *from, jf_problem *to) {
    _Static_assert(offsetof(jf_problem, cut) == 2 * sizeof(jf_layout), "the layouts come first");
    const size_t rest = offsetof(jf_problem, cut);
    copy_layout(&from->positions, &to->positions);
    copy_layout(&from->columns, &to->columns);
    memcpy((char *)to + rest, (const char *)from + rest, sizeof *to - rest);
}

int64_t jf_scanned_start(const jf_cut *cut, int64_t segment) {
    if (segment < 0 || segment > cut->segment_count)
        return segment < 0 ? 0 : cut->length;
    return jf_segment_start(cut, segment);
}

int64_t jf_segments_within(const jf_cut *cut, int64_t first, int64_t most, int64_t length) {
    int64_t low = 0;
    for (int64_t high = JF_MIN(cut->segment_count - first, most); low < high;) {
        const int64_t middle = high - (high - low) / 2;
        if (jf_segment_start(cut, first + middle) - jf_segment_start(cut, first) <= length)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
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
