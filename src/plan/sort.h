/* A sort of keys, which turns them into the offsets of a cut and an order of its elements. */
#ifndef JF_PLAN_SORT_H
#define JF_PLAN_SORT_H

#include "plan/problem.h"

/* Far more keys than any memory holds, and few enough that their bytes can be counted. */
#define JF_MOST_SORTED ((int64_t)1 << 56)

/* All is in the device's memory. */
typedef struct jf_sort {
    const void *keys;
    int key_size;
    bool key_is_signed;
    int64_t count, group_count;
    /* `order` gets the `values` or, if there are none, the indices, of 4 or 8 bytes each. Only a
     * GPU takes values. */
    const void *values;
    void *order;
    int order_size;
    int64_t *offsets;
} jf_sort;

/* How templates/cuda/sort.cu does one, and where its arrays lie in `size` bytes of scratch. */
typedef struct jf_sort_shape {
    int key_bits, rounds, count_shift;
    int64_t tiles, counting_blocks;
    size_t spare_keys_at, spare_order_at, counts_at, counts_before_at, size;
} jf_sort_shape;

jf_sort_shape jf_shape_sort(const jf_sort *sort);

#endif
