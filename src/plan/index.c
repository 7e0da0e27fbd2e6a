#include "plan/index.h"

#include <stdlib.h>

#include "base/numbers.h"

/* A tile or a block may reach this far past the last index. */
#define MOST_INDICES (((int64_t)1 << 31) - (1 << 16))

static int64_t scalar_size(const jf_tuning *tuning, size_t view) {
    return view < tuning->inputs->count ? (int64_t)jf_type_size(tuning->inputs->members[view].type)
                                        : 1;
}

static double reach_of(const jf_layout *layout, size_t input) {
    double bytes = 0;
    for (size_t axis = 0; axis < layout->ndim; axis++)
        bytes += (double)llabs(layout->inputs[input].strides[axis]) *
                 (double)(layout->extents[axis] - 1);
    return bytes;
}

bool jf_has_short_indices(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_cut *cut = &problem->cut;
    if (problem->has_accumulators || cut->offset_size != 0 || cut->segment_count != 1 ||
        cut->length == 0 || jf_layout_count(&problem->positions) > MOST_INDICES ||
        cut->column_count > MOST_INDICES)
        return false;
    for (size_t input = 0; input < tuning->inputs->count; input++)
        if (reach_of(&problem->positions, input) + reach_of(&problem->columns, input) >
            (double)(MOST_INDICES * scalar_size(tuning, input)))
            return false;
    return true;
}

/* As jf_divisor_of, for dividends under 2^31. */
jf_short_divisor jf_short_divisor_of(int64_t value) {
    const int shift = jf_log2_up(value);
    return (jf_short_divisor){
        (unsigned)value, (unsigned)(((uint64_t)1 << (31 + shift)) / (uint64_t)value + 1), shift};
}

unsigned jf_scalar_offset(const jf_problem *problem, const jf_tuning *tuning, size_t input,
                          int64_t position) {
    const int64_t bytes =
        jf_layout_offset(&problem->positions, input, problem->cut.first + position);
    return (unsigned)(bytes / scalar_size(tuning, input));
}

void jf_make_index_map(const jf_layout *layout, const jf_tuning *tuning, jf_index_map *map) {
    int64_t inner_count = 1;
    *map = (jf_index_map){.ndim = (int)layout->ndim};
    for (size_t d = 0; d < layout->ndim; d++) {
        const size_t axis = layout->ndim - 1 - d;
        map->axes[d].inner_count = jf_short_divisor_of(inner_count);
        for (size_t view = 0; view < layout->input_count; view++) {
            const int64_t *strides = layout->inputs[view].strides;
            const int64_t passed = d > 0 ? strides[axis + 1] * layout->extents[axis + 1] : 0;
            map->axes[d].steps[view] =
                (unsigned)((strides[axis] - passed) / scalar_size(tuning, view));
        }
        inner_count *= layout->extents[axis];
    }
}
