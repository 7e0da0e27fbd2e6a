/* A range of positions is a few boxes. A box is cut across its longest stride until it is one
 * stretch of the input, with no wide gap, that is either packed or small enough to be read and
 * picked from. */
#include "run/reading.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "backend/gather.h"
#include "base/numbers.h"

enum {
    ROOM_SIZE = 256 << 10,
    /* A read costs about as much as this many bytes more. */
    WIDEST_GAP = 4 << 10
};

typedef struct reader {
    const jf_task *task;
    size_t input, ndim;
    int64_t element_size;
    /* For each axis, in bytes: in the input, and in the packed copy. */
    int64_t strides[JF_MAX_DIMS], packed_strides[JF_MAX_DIMS];
    char *room;
} reader;

typedef struct box {
    int64_t offset;
    char *packed;
    int64_t extents[JF_MAX_DIMS];
} box;

static void pick(const reader *source, const box *part, size_t axis, const char *from, char *to) {
    if (axis + 1 == source->ndim) {
        jf_copy_run(to, from, source->strides[axis], part->extents[axis], source->element_size);
        return;
    }
    for (int64_t k = 0; k < part->extents[axis]; k++)
        pick(source, part, axis + 1, from + k * source->strides[axis],
             to + k * source->packed_strides[axis]);
}

static bool is_packed(const reader *source, const box *part) {
    int64_t size = source->element_size;
    for (size_t axis = source->ndim; axis-- > 0; size *= part->extents[axis])
        if (part->extents[axis] > 1 &&
            (source->strides[axis] != size || source->packed_strides[axis] != size))
            return false;
    return true;
}

static int read_box(const reader *source, box part) {
    int64_t below = 0, span = source->element_size, longest = 0;
    size_t across = 0;
    for (size_t axis = 0; axis < source->ndim; axis++) {
        const int64_t step = part.extents[axis] > 1 ? llabs(source->strides[axis]) : 0;
        span += step * (part.extents[axis] - 1);
        below += source->strides[axis] < 0 ? step * (part.extents[axis] - 1) : 0;
        across = step > longest ? axis : across;
        longest = JF_MAX(longest, step);
    }
    const jf_task *task = source->task;
    if (is_packed(source, &part))
        return task->read(task->user, source->input, part.offset, (size_t)span, part.packed);

    const int64_t slice_span = span - longest * (part.extents[across] - 1);
    if (span <= ROOM_SIZE && longest - slice_span <= WIDEST_GAP) {
        const int error =
            task->read(task->user, source->input, part.offset - below, (size_t)span, source->room);
        if (error == 0)
            pick(source, &part, 0, source->room + below, part.packed);
        return error;
    }
    box rest = part;
    part.extents[across] /= 2;
    rest.extents[across] -= part.extents[across];
    rest.offset += part.extents[across] * source->strides[across];
    rest.packed += part.extents[across] * source->packed_strides[across];
    const int error = read_box(source, part);
    return error != 0 ? error : read_box(source, rest);
}

int jf_read_elements(const jf_task *task, size_t input, const jf_layout *layout, int64_t first,
                     int64_t count, void *packed) {
    const jf_view *view = &layout->inputs[0];
    reader source = {task, input, layout->ndim, view->element_size, .room = NULL};
    jf_layout packed_layout = *layout;
    jf_layout_pack(&packed_layout, 0);
    memcpy(source.strides, view->strides, sizeof source.strides);
    memcpy(source.packed_strides, packed_layout.inputs[0].strides, sizeof source.strides);
    if (!jf_layout_is_packed(layout, 0) && (source.room = malloc(ROOM_SIZE)) == NULL)
        return ENOMEM;

    int error = 0;
    for (int64_t done = 0; error == 0 && done < count;) {
        jf_layout narrowed = *layout;
        box part = {.packed = (char *)packed + done * view->element_size};
        done += jf_layout_take_box(&narrowed, UINT64_MAX, first + done, count - done);
        part.offset = (int64_t)narrowed.inputs[0].origin;
        memcpy(part.extents, narrowed.extents, sizeof part.extents);
        error = read_box(&source, part);
    }
    free(source.room);
    return error;
}
