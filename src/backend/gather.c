#include "backend/gather.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

/* A transposing copy reads this many stretches at once: no more than a cache's set holds, since
 * with a stride of 2^k they all fall into one. */
enum {
    STREAMS = 8,
    LINE_BYTES = 64,
    VECTOR_BYTES = 16,
    MOST_LISTED_COLUMNS = 64,
    /* Short rows that lie far apart are asked for this early, or each would wait for memory. */
    ROWS_AHEAD = 16
};

static inline void copy_each(char *restrict to, int64_t to_stride, const char *restrict from,
                             int64_t stride, const int64_t *indices, int64_t count, int64_t size) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * to_stride, from + (indices != NULL ? indices[k] : k) * stride,
               (size_t)size);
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
    WITH_CONSTANT_SIZE(copy_each, size, to, size, from, stride, indices, count);
}

void jf_copy_strided(char *to, int64_t to_stride, const char *from, int64_t stride, int64_t count,
                     int64_t size) {
    WITH_CONSTANT_SIZE(copy_each, size, to, to_stride, from, stride, NULL, count);
}

void jf_copy_run(char *to, const char *from, int64_t stride, int64_t count, int64_t size) {
    if (stride == size) {
        memcpy(to, from, (size_t)(count * size));
    } else if (stride == 0) {
        memcpy(to, from, (size_t)size);
        for (int64_t done = 1; done < count; done *= 2)
            memcpy(to + done * size, to, (size_t)(JF_MIN(done, count - done) * size));
    } else if (stride == 2 * size) {
        /* As of the real parts of complex numbers. Strides that the compiler knows allow SIMD. */
        WITH_CONSTANT_SIZE(copy_each, size, to, size, from, 2 * size, NULL, count);
    } else {
        jf_copy_strided(to, size, from, stride, count, size);
    }
}

/* ---- Boxes ---- */

static inline int64_t column_at(const jf_plane *of, int64_t column) {
    return of->column_offsets != NULL ? of->column_offsets[column] : column * of->column_stride;
}

static inline __attribute__((always_inline)) void copy_in_stripes(char *to, const char *from,
                                                                  jf_plane of, int64_t size) {
    int64_t done = 0;
    for (; done + STREAMS <= of.columns; done += STREAMS) {
        int64_t starts[STREAMS];
        for (int64_t k = 0; k < STREAMS; k++)
            starts[k] = column_at(&of, done + k);
        for (int64_t row = 0; row < of.rows; row++)
#pragma GCC unroll 8
            for (int64_t k = 0; k < STREAMS; k++)
                memcpy(to + row * of.packed_row_stride + (done + k) * size,
                       from + row * of.row_stride + starts[k], (size_t)size);
    }
    for (; done < of.columns; done++)
        copy_each(to + done * size, of.packed_row_stride, from + column_at(&of, done),
                  of.row_stride, NULL, of.rows, size);
}

#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (words){__VA_ARGS__})
#endif
typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

/* Of 4 x 4 elements of 4 bytes, or 2 x 2 of 8, into rows that are a cache line apart. */
static inline void transpose_vectors(char *to, const char *from, const int64_t *starts,
                                     int64_t size) {
    words a = *(const words *)(from + starts[0]);
    words b = *(const words *)(from + starts[1]);
    if (size == sizeof(uint32_t)) {
        const words c = *(const words *)(from + starts[2]);
        const words d = *(const words *)(from + starts[3]);
        const words high[] = {SHUFFLE(a, b, 2, 6, 3, 7), SHUFFLE(c, d, 2, 6, 3, 7)};
        *(words *)(to + 2 * LINE_BYTES) = SHUFFLE(high[0], high[1], 0, 1, 4, 5);
        *(words *)(to + 3 * LINE_BYTES) = SHUFFLE(high[0], high[1], 2, 3, 6, 7);
        a = SHUFFLE(a, b, 0, 4, 1, 5);
        b = SHUFFLE(c, d, 0, 4, 1, 5);
    }
    *(words *)to = SHUFFLE(a, b, 0, 1, 4, 5);
    *(words *)(to + LINE_BYTES) = SHUFFLE(a, b, 2, 3, 6, 7);
}

/* A square is a cache line each way. It passes through a buffer, so that each line is read or
 * written at one time, even where they all fall into one set of the cache. The last squares overlap
 * those before. Lines so far apart are beyond the hardware's prefetcher, so those of the next
 * columns are asked for. */
static inline __attribute__((always_inline)) void copy_in_squares(char *to, const char *from,
                                                                  jf_plane of, int64_t size) {
    const int64_t side = LINE_BYTES / size;
    for (int64_t done = 0; done < of.columns; done += side) {
        const int64_t column = JF_MIN(done, of.columns - side);
        int64_t starts[LINE_BYTES / sizeof(uint32_t)];
        for (int64_t k = 0; k < side; k++)
            starts[k] = column_at(&of, column + k);
        for (int64_t next = 0; next < of.rows; next += side) {
            const int64_t row = JF_MIN(next, of.rows - side);
            for (int64_t k = column + side; k < JF_MIN(column + 2 * side, of.columns); k++)
                __builtin_prefetch(from + row * size + column_at(&of, k));
            char square[LINE_BYTES * LINE_BYTES / sizeof(uint32_t)];
            for (int64_t k = 0; k < side; k += VECTOR_BYTES / size) {
#pragma GCC unroll 4
                for (int64_t at = 0; at < LINE_BYTES; at += VECTOR_BYTES)
                    transpose_vectors(square + at * side + k * size, from + row * size + at,
                                      starts + k, size);
            }
#pragma GCC unroll 4
            for (int64_t k = 0; k < side; k++)
                memcpy(to + (row + k) * of.packed_row_stride + column * size,
                       square + k * LINE_BYTES, LINE_BYTES);
        }
    }
}

void jf_copy_plane(char *to, const char *from, jf_plane of, int64_t size) {
    if ((size == 4 || size == 8) && of.row_stride == size &&
        JF_MIN(of.rows, of.columns) * size >= LINE_BYTES) {
        size == 4 ? copy_in_squares(to, from, of, 4) : copy_in_squares(to, from, of, 8);
        return;
    }
    if (of.column_offsets != NULL ||
        (of.rows > 1 && (of.columns < STREAMS || llabs(of.row_stride) < llabs(of.column_stride)))) {
        WITH_CONSTANT_SIZE(copy_in_stripes, size, to, from, of);
        return;
    }
    for (int64_t row = 0; row < of.rows; row++) {
        const char *ahead = from + JF_MIN(row + ROWS_AHEAD, of.rows - 1) * of.row_stride;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + (of.columns - 1) * of.column_stride);
        jf_copy_run(to + row * of.packed_row_stride, from + row * of.row_stride, of.column_stride,
                    of.columns, size);
    }
}

/* Whether the axes after the rows' are better taken together, as one plane's columns: the last
 * alone has too few to fill a cache line of the copy. */
static bool has_scattered_columns(const jf_host_box *box, size_t row_axis) {
    const size_t last = box->ndim - 1;
    bool has = row_axis + 1 < last && box->extents[row_axis] >= STREAMS &&
               box->extents[last] * box->element_size < LINE_BYTES &&
               llabs(box->strides[row_axis]) < llabs(box->strides[last]);
    for (size_t axis = row_axis + 1; has && axis < last; axis++)
        has = box->packed_strides[axis] == box->extents[axis + 1] * box->packed_strides[axis + 1];
    return has;
}

static void copy_scattered_columns(const jf_host_box *box, size_t row_axis, const char *from,
                                   char *to) {
    int64_t offsets[MOST_LISTED_COLUMNS];
    int64_t indices[JF_MAX_DIMS] = {0};
    int64_t offset = 0;
    jf_plane of = {box->extents[row_axis], box->strides[row_axis], box->packed_strides[row_axis],
                   .column_offsets = offsets};
    for (size_t axis = box->ndim - 1; axis > row_axis;) {
        offsets[of.columns++] = offset;
        for (axis = box->ndim - 1; axis > row_axis && ++indices[axis] == box->extents[axis];
             axis--) {
            offset -= (box->extents[axis] - 1) * box->strides[axis];
            indices[axis] = 0;
        }
        offset += box->strides[axis];
        if (of.columns == MOST_LISTED_COLUMNS || axis == row_axis) {
            jf_copy_plane(to, from, of, box->element_size);
            to += of.columns * box->element_size;
            of.columns = 0;
        }
    }
}

/* Goes through the axes from `axis` on, but for the two of the plane. */
static void copy_planes(const jf_host_box *box, size_t axis, size_t row_axis, const char *from,
                        char *to) {
    const size_t last = box->ndim - 1;
    if (axis == row_axis && has_scattered_columns(box, row_axis)) {
        copy_scattered_columns(box, row_axis, from, to);
        return;
    }
    if (axis == last) {
        const jf_plane of = {row_axis < last ? box->extents[row_axis] : 1,
                             box->strides[row_axis],
                             box->packed_strides[row_axis],
                             box->extents[last],
                             box->strides[last],
                             NULL};
        jf_copy_plane(to, from, of, box->element_size);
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
