#include "backend/layout.h"

#include <string.h>

#include "base/numbers.h"

/* Unsigned, since an input of stride zero may have more elements than bytes can be counted for. */
static int64_t wrapping_product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

void jf_layout_pack_rows(jf_layout *layout, size_t input, int64_t stride) {
    for (size_t axis = layout->ndim; axis-- > 0;) {
        layout->inputs[input].strides[axis] = stride;
        stride = wrapping_product(stride, layout->extents[axis]);
    }
}

void jf_layout_pack(jf_layout *layout, size_t input) {
    jf_layout_pack_rows(layout, input, layout->inputs[input].element_size);
}

jf_layout jf_layout_of_input(const jf_layout *layout, size_t input) {
    jf_layout alone = {.ndim = layout->ndim, .input_count = 1, .inputs = {layout->inputs[input]}};
    memcpy(alone.extents, layout->extents, layout->ndim * sizeof *alone.extents);
    return alone;
}

int64_t jf_layout_move_axes(jf_layout *layout, size_t input, jf_layout *source) {
    jf_view *view = &layout->inputs[input];
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        if (view->strides[axis] == 0)
            continue;
        source->extents[source->ndim] = layout->extents[axis];
        source->inputs[0].strides[source->ndim++] = view->strides[axis];
    }
    int64_t count = 1;
    for (size_t axis = layout->ndim; axis-- > 0;) {
        if (view->strides[axis] == 0)
            continue;
        view->strides[axis] = wrapping_product(count, view->element_size);
        count *= layout->extents[axis];
    }
    return count;
}

int64_t jf_layout_take_box(jf_layout *layout, uint64_t axes, int64_t first, int64_t most) {
    int64_t taken = 1;
    bool is_whole = true;
    for (size_t axis = layout->ndim; axis-- > 0;) {
        if ((axes >> axis & 1) == 0)
            continue;
        const int64_t extent = layout->extents[axis];
        const int64_t index = first % extent;
        for (size_t input = 0; input < layout->input_count; input++)
            layout->inputs[input].origin +=
                (uintptr_t)wrapping_product(index, layout->inputs[input].strides[axis]);
        layout->extents[axis] = is_whole ? JF_MIN(extent - index, most / taken) : 1;
        is_whole &= layout->extents[axis] == extent;
        taken *= layout->extents[axis];
        first /= extent;
    }
    return taken;
}

static bool steps_evenly(const jf_layout *layout, size_t outer, size_t inner) {
    for (size_t input = 0; input < layout->input_count; input++) {
        const int64_t *strides = layout->inputs[input].strides;
        if (strides[outer] != wrapping_product(strides[inner], layout->extents[inner]))
            return false;
    }
    return true;
}

void jf_layout_simplify(jf_layout *layout) {
    size_t kept = 0;
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        int64_t extent = layout->extents[axis];
        if (extent == 1)
            continue;
        if (kept > 0 && steps_evenly(layout, kept - 1, axis))
            extent = wrapping_product(extent, layout->extents[--kept]);
        layout->extents[kept] = extent;
        for (size_t input = 0; input < layout->input_count; input++)
            layout->inputs[input].strides[kept] = layout->inputs[input].strides[axis];
        kept++;
    }
    layout->ndim = JF_MAX(kept, 1);
    if (kept > 0)
        return;
    layout->extents[0] = 1;
    for (size_t input = 0; input < layout->input_count; input++)
        jf_layout_pack(layout, input);
}

bool jf_layout_is_packed(const jf_layout *layout, size_t input) {
    const jf_view *view = &layout->inputs[input];
    int64_t stride = view->element_size;
    for (size_t axis = layout->ndim; axis-- > 0;) {
        if (view->strides[axis] != stride)
            return false;
        stride = wrapping_product(stride, layout->extents[axis]);
    }
    return true;
}

bool jf_layout_is_constant(const jf_layout *layout, size_t input) {
    for (size_t axis = 0; axis < layout->ndim; axis++)
        if (layout->inputs[input].strides[axis] != 0)
            return false;
    return true;
}

int64_t jf_layout_offset(const jf_layout *layout, size_t input, int64_t position) {
    const int64_t *strides = layout->inputs[input].strides;
    int64_t offset = 0;
    for (size_t axis = layout->ndim - 1; axis > 0; position /= layout->extents[axis--])
        offset += position % layout->extents[axis] * strides[axis];
    return offset + position * strides[0];
}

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

void jf_layout_gather(const jf_layout *layout, size_t input, int64_t displacement, int64_t first,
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
