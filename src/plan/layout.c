#include "plan/layout.h"

#include <string.h>

#include "base/numbers.h"

/* Unsigned, since an input of stride zero may have more elements than bytes can be counted for. */
static int64_t wrapping_product(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

void jf_layout_start(const jf_layout *whole, jf_layout *part) {
    part->ndim = 0;
    part->input_count = whole->input_count;
    for (size_t input = 0; input < whole->input_count; input++)
        part->inputs[input] =
            (jf_view){whole->inputs[input].origin, whole->inputs[input].element_size, {0}};
}

void jf_layout_append(const jf_layout *whole, uint64_t axes, jf_layout *part) {
    for (size_t axis = 0; axis < whole->ndim; axis++) {
        if ((axes >> axis & 1) == 0)
            continue;
        for (size_t input = 0; input < whole->input_count; input++)
            part->inputs[input].strides[part->ndim] = whole->inputs[input].strides[axis];
        part->extents[part->ndim++] = whole->extents[axis];
    }
}

int64_t jf_layout_inner_count(const jf_layout *layout, size_t axis) {
    int64_t count = 1;
    while (++axis < layout->ndim)
        count = wrapping_product(count, layout->extents[axis]);
    return count;
}

int64_t jf_layout_count(const jf_layout *layout) {
    return layout->ndim > 0 ? wrapping_product(layout->extents[0], jf_layout_inner_count(layout, 0))
                            : 1;
}

uint64_t jf_layout_step(const jf_layout *layout, size_t inputs, size_t axis, uint64_t limit) {
    uint64_t sum = 0;
    for (size_t input = 0; input < inputs; input++) {
        const int64_t stride = layout->inputs[input].strides[axis];
        sum += JF_MIN(stride < 0 ? 0 - (uint64_t)stride : (uint64_t)stride, limit);
    }
    return sum;
}

static void swap(int64_t *pair) {
    const int64_t first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

size_t jf_layout_nearest_axis(const jf_layout *layout, size_t inputs) {
    size_t nearest = layout->ndim - 1;
    for (size_t axis = nearest; axis-- > 0;) {
        const uint64_t step = jf_layout_step(layout, inputs, axis, UINT32_MAX);
        if (step > 0 && step < jf_layout_step(layout, inputs, nearest, UINT32_MAX))
            nearest = axis;
    }
    return nearest;
}

void jf_layout_move_inwards(jf_layout *layout, size_t axis, size_t place) {
    for (; axis < place; axis++) {
        swap(&layout->extents[axis]);
        for (size_t input = 0; input < layout->input_count; input++)
            swap(&layout->inputs[input].strides[axis]);
    }
}

static bool is_nearer_than_next(const jf_layout *layout, size_t inputs, size_t axis) {
    const uint64_t limit = UINT64_MAX / JF_MAX_INPUTS;
    return jf_layout_step(layout, inputs, axis, limit) <
           jf_layout_step(layout, inputs, axis + 1, limit);
}

void jf_layout_sort(jf_layout *layout, size_t inputs) {
    for (size_t sorted = 1; sorted < layout->ndim; sorted++)
        for (size_t axis = sorted; axis-- > 0 && is_nearer_than_next(layout, inputs, axis);)
            jf_layout_move_inwards(layout, axis, axis + 1);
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

bool jf_layout_steps_aligned(const jf_layout *layout, size_t axes, size_t input,
                             int64_t alignment) {
    for (size_t axis = 0; axis < axes; axis++)
        if (layout->extents[axis] > 1 && layout->inputs[input].strides[axis] % alignment != 0)
            return false;
    return true;
}

bool jf_layout_has_stretches(const jf_layout *layout) {
    for (size_t input = 0; input < layout->input_count; input++)
        if (layout->inputs[input].strides[layout->ndim - 1] != layout->inputs[input].element_size)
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
