#include "backend/gather.h"

#include <string.h>

#include "base/numbers.h"

static inline void copy_each(char *to, const char *from, int64_t stride, const int64_t *indices,
                             int64_t count, int64_t size) {
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * size, from + (indices != NULL ? indices[k] : k) * stride, (size_t)size);
}

/* The constant sizes let the compiler turn each memcpy into one move. */
void jf_copy_chosen(char *to, const char *from, int64_t stride, const int64_t *indices,
                    int64_t count, int64_t size) {
    if (size == 1)
        copy_each(to, from, stride, indices, count, 1);
    else if (size == 2)
        copy_each(to, from, stride, indices, count, 2);
    else if (size == 4)
        copy_each(to, from, stride, indices, count, 4);
    else if (size == 8)
        copy_each(to, from, stride, indices, count, 8);
    else
        copy_each(to, from, stride, indices, count, size);
}

void jf_copy_run(char *to, const char *from, int64_t stride, int64_t count, int64_t size) {
    if (stride == size) {
        memcpy(to, from, (size_t)(count * size));
    } else if (stride == 0) {
        memcpy(to, from, (size_t)size);
        for (int64_t done = 1; done < count; done *= 2)
            memcpy(to + done * size, to, (size_t)(JF_MIN(done, count - done) * size));
    } else {
        jf_copy_chosen(to, from, stride, NULL, count, size);
    }
}

void jf_gather(const jf_layout *layout, size_t input, int64_t displacement, int64_t first,
               int64_t count, void *packed) {
    const jf_view *view = &layout->inputs[input];
    const size_t last = layout->ndim - 1;
    int64_t index[JF_MAX_DIMS] = {0};
    for (size_t axis = layout->ndim; axis-- > 0; first /= layout->extents[axis])
        index[axis] = first % layout->extents[axis];

    for (char *to = packed; count > 0;) {
        int64_t offset = displacement;
        for (size_t axis = 0; axis <= last; axis++)
            offset += index[axis] * view->strides[axis];
        const int64_t run = JF_MIN(count, layout->extents[last] - index[last]);
        jf_copy_run(to, (const char *)(view->origin + (uintptr_t)offset), view->strides[last], run,
                    view->element_size);
        to += run * view->element_size;
        count -= run;

        index[last] += run;
        for (size_t axis = last; axis > 0 && index[axis] == layout->extents[axis]; axis--) {
            index[axis] = 0;
            index[axis - 1]++;
        }
    }
}
