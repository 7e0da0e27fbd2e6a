/* A range of positions is a few boxes. A box is cut across its longest stride until it is one
 * stretch of the input, with no wide gap, that is either packed or small enough to be read and
 * picked from. */
#include "run/reading.h"

#include <errno.h>
#include <stdlib.h>

#include "backend/gather.h"
#include "base/log.h"
#include "base/numbers.h"

enum {
    ROOM_SIZE = 256 << 10,
    /* A read costs about as much as this many bytes more. */
    WIDEST_GAP = 4 << 10
};

typedef struct reader {
    const jf_task *task;
    size_t input;
    char *room;
} reader;

int jf_read_bytes(const jf_task *task, size_t input, int64_t offset, size_t size, void *to) {
    jf_kept_line **kept = jf_keep_lines(NULL);
    const int error = task->read(task->user, input, offset, size, to);
    jf_keep_lines(kept);
    return error;
}

static bool is_packed(const jf_host_box *box) {
    int64_t size = box->element_size;
    for (size_t axis = box->ndim; axis-- > 0; size *= box->extents[axis])
        if (box->extents[axis] > 1 &&
            (box->strides[axis] != size || box->packed_strides[axis] != size))
            return false;
    return true;
}

static int read_box(const reader *source, jf_host_box box, char *packed) {
    int64_t below = 0, span = box.element_size, longest = 0;
    size_t across = 0;
    for (size_t axis = 0; axis < box.ndim; axis++) {
        const int64_t step = box.extents[axis] > 1 ? llabs(box.strides[axis]) : 0;
        span += step * (box.extents[axis] - 1);
        below += box.strides[axis] < 0 ? step * (box.extents[axis] - 1) : 0;
        across = step > longest ? axis : across;
        longest = JF_MAX(longest, step);
    }
    const jf_task *task = source->task;
    if (is_packed(&box))
        return jf_read_bytes(task, source->input, box.offset, (size_t)span, packed);

    const int64_t slice_span = span - longest * (box.extents[across] - 1);
    if (span <= ROOM_SIZE && longest - slice_span <= WIDEST_GAP) {
        const int error =
            jf_read_bytes(task, source->input, box.offset - below, (size_t)span, source->room);
        if (error == 0)
            jf_copy_box(&box, source->room + below, packed);
        return error;
    }
    jf_host_box rest = box;
    const int64_t half = box.extents[across] /= 2;
    rest.extents[across] -= half;
    rest.offset += half * box.strides[across];
    const int error = read_box(source, box, packed);
    return error != 0 ? error : read_box(source, rest, packed + half * box.packed_strides[across]);
}

int jf_read_elements(const jf_task *task, size_t input, const jf_layout *layout, int64_t first,
                     int64_t count, void *packed) {
    const jf_view *view = &layout->inputs[0];
    reader source = {task, input == task->kernels->program->inputs.count ? JF_KEYS_INPUT : input,
                     NULL};
    if (!jf_layout_is_packed(layout, 0) && (source.room = malloc(ROOM_SIZE)) == NULL)
        return ENOMEM;

    int error = 0;
    for (int64_t done = 0, taken = 0; error == 0 && done < count; done += taken) {
        jf_host_box box;
        taken = jf_host_box_at(layout, 0, first + done, count - done, &box);
        box.offset += (int64_t)view->origin;
        error = read_box(&source, box, (char *)packed + done * view->element_size);
    }
    free(source.room);
    return error;
}
