/* The 32-bit maps of templates/cuda/index.cuh. */
#ifndef JF_PLAN_INDEX_H
#define JF_PLAN_INDEX_H

#include "plan/plan.h"

/* Whether the problem is one segment, whose indices and offsets such maps can hold. */
bool jf_has_short_indices(const jf_problem *problem, const jf_tuning *tuning);

/* For a divisor from 1 to 2^31. */
jf_short_divisor jf_short_divisor_of(int64_t value);

/* Where a position of column 0 lies in an input. */
unsigned jf_scalar_offset(const jf_problem *problem, const jf_tuning *tuning, size_t input,
                          int64_t position);

/* The inputs' views come to count scalars. Any after them stay as they are. */
void jf_make_index_map(const jf_layout *layout, const jf_tuning *tuning, jf_index_map *map);

#endif
