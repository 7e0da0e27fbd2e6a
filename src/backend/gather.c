#include "backend/gather.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

/* A transposing copy reads this many stretches at once: no more than a cache's set holds, since
 * with a stride of 2^k they all fall into one. */
enum {
    STREAMS = 8
};

static inline void copy_each(char *to, const char *from, int64_t stride, const int64_t *indices,
                             int64_t count, int64_t size) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * size, from + (indices != NULL ? indices[k] : k) * stride, (size_t)size);
}

/* A constant size lets the compiler turn each memcpy into one move. */
#define WITH_CONSTANT_SIZE(function, size, ...)                                                    \
    ((size) == 1   ? function(__VA_ARGS__, 1)                                                      \
     : (size) == 2 ? function(__VA_ARGS__, 2)                                                      \
     : (size) == 4 ? function(__VA_ARGS__, 4)                                                      \
     : (size) == 8 ? function(__VA_ARGS__, 8)                                                      \
                   : function(__VA_ARGS__, size))

void jf_copy_chosen(char *to, const char *from, int64_t stride, const int64_t *indices,
                    int64_t count, int64_t size) {
    WITH_CONSTANT_SIZE(copy_each, size, to, from, stride, indices, count);
}

void jf_copy_run(char *to, const char *from, int64_t stride, int64_t count, int64_t size) {
    if (stride == size) {
        memcpy(to, from, (size_t)(count * size));
    } else if (stride == 0) {
        memcpy(to, from, (size_t)size);
        for (int64_t done = 1; done < count; done *= 2)
            memcpy(to + done * size, to, (size_t)(JF_MIN(done, count - done) * size));
    } else {
        WITH_CONSTANT_SIZE(copy_each, size, to, from, stride, NULL, count);
    }
}

/* ---- Boxes ---- */

/* The last axis of a box, and the other one that is nearest in memory. Strides are in bytes. */
typedef struct plane {
    int64_t rows, row_stride, packed_row_stride;
    int64_t columns, column_stride;
} plane;

static inline __attribute__((always_inline)) void copy_in_stripes(char *to, const char *from,
                                                                  plane of, int64_t size) {
    int64_t done = 0;
    for (; done + STREAMS <= of.columns; done += STREAMS)
        for (int64_t row = 0; row < of.rows; row++)
#pragma GCC unroll 8
            for (int64_t k = done; k < done + STREAMS; k++)
                memcpy(to + row * of.packed_row_stride + k * size,
                       from + row * of.row_stride + k * of.column_stride, (size_t)size);
    for (; done < of.columns; done++)
#pragma GCC unroll 4
        for (int64_t row = 0; row < of.rows; row++)
            memcpy(to + row * of.packed_row_stride + done * size,
                   from + row * of.row_stride + done * of.column_stride, (size_t)size);
}

static void copy_plane(char *to, const char *from, plane of, int64_t size) {
    if (of.rows > 1 && (of.columns < STREAMS || llabs(of.row_stride) < llabs(of.column_stride))) {
        WITH_CONSTANT_SIZE(copy_in_stripes, size, to, from, of);
        return;
    }
    for (int64_t row = 0; row < of.rows; row++)
        jf_copy_run(to + row * of.packed_row_stride, from + row * of.row_stride, of.column_stride,
                    of.columns, size);
}

/* Goes through the axes from `axis` on, but for the two of the plane. */
static void copy_planes(const jf_host_box *box, size_t axis, size_t row_axis, const char *from,
                        char *to) {
    const size_t last = box->ndim - 1;
    if (axis == last) {
        const plane of = {row_axis < last ? box->extents[row_axis] : 1, box->strides[row_axis],
                          box->packed_strides[row_axis], box->extents[last], box->strides[last]};
        copy_plane(to, from, of, box->element_size);
        return;
    }
    for (int64_t k = 0; k < (axis == row_axis ? 1 : box->extents[axis]); k++)
        copy_planes(box, axis + 1, row_axis, from + k * box->strides[axis],
                    to + k * box->packed_strides[axis]);
}

void jf_copy_box(const jf_host_box *box, const char *from, char *to) {
    const size_t last = box->ndim - 1;
    size_t row_axis = last;
    for (size_t axis = 0; axis < last; axis++)
        if (box->extents[axis] > 1 &&
            (row_axis == last || llabs(box->strides[axis]) <= llabs(box->strides[row_axis])))
            row_axis = axis;
    copy_planes(box, 0, row_axis, from, to);
}

int64_t jf_host_box_at(const jf_layout *layout, size_t input, int64_t first, int64_t most,
                       jf_host_box *box) {
    const jf_view *view = &layout->inputs[input];
    int64_t taken = 1;
    bool is_whole = true;
    box->ndim = layout->ndim;
    box->element_size = view->element_size;
    box->offset = 0;
    for (size_t axis = layout->ndim; axis-- > 0; first /= layout->extents[axis]) {
        const int64_t index = first % layout->extents[axis];
        box->offset += index * view->strides[axis];
        box->extents[axis] = is_whole ? JF_MIN(layout->extents[axis] - index, most / taken) : 1;
        box->strides[axis] = view->strides[axis];
        box->packed_strides[axis] = taken * view->element_size;
        is_whole &= box->extents[axis] == layout->extents[axis];
        taken *= box->extents[axis];
    }
    return taken;
}

void jf_gather(const jf_layout *layout, size_t input, int64_t displacement, int64_t first,
               int64_t count, void *packed) {
    const jf_view *view = &layout->inputs[input];
    jf_host_box box = {0};
    for (int64_t done = 0, taken = 0; done < count; done += taken) {
        taken = jf_host_box_at(layout, input, first + done, count - done, &box);
        jf_copy_box(&box, (const char *)(view->origin + (uintptr_t)(displacement + box.offset)),
                    (char *)packed + done * view->element_size);
    }
}
