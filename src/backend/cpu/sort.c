#include "backend/cpu/sort.h"

#include <string.h>

#include "base/numbers.h"

/* A negative key comes out larger than any group. */
static uint64_t key_at(const jf_sort *sort, int64_t index) {
    const bool is_signed = sort->key_is_signed;
    switch (sort->key_size) {
    case sizeof(int8_t):
        return is_signed ? (uint64_t)((const int8_t *)sort->keys)[index]
                         : ((const uint8_t *)sort->keys)[index];
    case sizeof(int16_t):
        return is_signed ? (uint64_t)((const int16_t *)sort->keys)[index]
                         : ((const uint16_t *)sort->keys)[index];
    case sizeof(int32_t):
        return is_signed ? (uint64_t)((const int32_t *)sort->keys)[index]
                         : ((const uint32_t *)sort->keys)[index];
    default:
        return ((const uint64_t *)sort->keys)[index];
    }
}

/* Each offset is first its group's end. Placing the indices from the last moves it to the start. */
jf_status jf_cpu_sort(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort, void *stream,
                      int64_t *stray) {
    (void)device, (void)kernels, (void)stream;
    const uint64_t groups = (uint64_t)sort->group_count;
    int64_t *offsets = sort->offsets;
    memset(offsets, 0, (groups + 1) * sizeof *offsets);
    for (int64_t index = 0; index < sort->count; index++) {
        const uint64_t key = key_at(sort, index);
        if (key < groups)
            offsets[key]++;
        else if (stray != NULL && *stray == 0 && !(sort->key_is_signed && (int64_t)key < 0))
            *stray = index + 1;
    }
    for (uint64_t group = 1; group < groups; group++)
        offsets[group] += offsets[group - 1];
    offsets[groups] = sort->count; /* the keys that are in no group come last */

    for (int64_t index = sort->count; index-- > 0;) {
        const uint64_t key = JF_MIN(key_at(sort, index), groups);
        if (sort->order_size == sizeof(uint32_t))
            ((uint32_t *)sort->order)[--offsets[key]] = (uint32_t)index;
        else
            ((int64_t *)sort->order)[--offsets[key]] = index;
    }
    return JF_OK;
}
