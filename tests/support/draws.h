/* Seeded random jobs: shapes, strides, groupings, and where each array is. */
#ifndef JITFOLD_TESTS_DRAWS_H
#define JITFOLD_TESTS_DRAWS_H

#include "support/groups.h"

/* From 0 to `bound` - 1. */
int64_t below(uint64_t *seed, int64_t bound);

/* Of about `budget` elements at most. An array is on the device but for three draws in `rarity`. */
grouped_job draw_job(uint64_t *seed, int64_t budget, int64_t rarity);

/* The same along axes, with up to `most_groups` groups for each column. */
grouped_job draw_keyed_job(uint64_t *seed, int64_t budget, int64_t rarity, int64_t most_groups);

#endif
