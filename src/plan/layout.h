/* Where the elements of a job's inputs lie. Elements are numbered in row-major order; an element's
 * number is its position. */
#ifndef JF_PLAN_LAYOUT_H
#define JF_PLAN_LAYOUT_H

#include <stdbool.h>

#include "jitfold.h"

typedef struct jf_view {
    /* An address rather than a pointer: a staged chunk stands in for a whole input, and then the
     * input's start lies outside any object. */
    uintptr_t origin;
    int64_t element_size;
    int64_t strides[JF_MAX_DIMS];
} jf_view;

typedef struct jf_layout {
    size_t ndim;
    int64_t extents[JF_MAX_DIMS];
    size_t input_count;
    jf_view inputs[JF_MAX_INPUTS + 1]; /* a layout of columns has one for the output too */
} jf_layout;

/* Makes `part` a layout of the same inputs, with no axes yet. */
void jf_layout_start(const jf_layout *whole, jf_layout *part);

/* Appends those axes of `whole` that have a bit in `axes`. */
void jf_layout_append(const jf_layout *whole, uint64_t axes, jf_layout *part);

/* The positions of it all, and of the axes after one. */
int64_t jf_layout_count(const jf_layout *layout);
int64_t jf_layout_inner_count(const jf_layout *layout, size_t axis);

/* How far a step along an axis goes in the first `inputs` together, each counted up to `limit`. */
uint64_t jf_layout_step(const jf_layout *layout, size_t inputs, size_t axis, uint64_t limit);

/* The axis with the shortest such step that is not zero; the last of equals. */
size_t jf_layout_nearest_axis(const jf_layout *layout, size_t inputs);

/* Moves an axis to a later place, and those between one out. */
void jf_layout_move_inwards(jf_layout *layout, size_t axis, size_t place);

/* Orders the axes by that step, the longest first. */
void jf_layout_sort(jf_layout *layout, size_t inputs);

/* Gives one input row-major strides with no gaps. */
void jf_layout_pack(jf_layout *layout, size_t input);

/* The same, where consecutive positions are `stride` bytes apart. */
void jf_layout_pack_rows(jf_layout *layout, size_t input, int64_t stride);

jf_layout jf_layout_of_input(const jf_layout *layout, size_t input);

/* Prepares to copy an input: appends to `source` the axes along which it is not broadcast, and
 * gives it the strides that it will have along them once they are packed. Returns their
 * elements. */
int64_t jf_layout_move_axes(jf_layout *layout, size_t input, jf_layout *source);

/* Narrows these axes to the largest box that starts at their position `first`, and holds at most
 * `most` positions, all consecutive. Returns how many. */
int64_t jf_layout_take_box(jf_layout *layout, uint64_t axes, int64_t first, int64_t most);

/* Drops axes of extent 1, and merges neighbours that every input steps through evenly. Positions
 * keep their meaning, and at least one axis is left. */
void jf_layout_simplify(jf_layout *layout);

/* Whether consecutive positions are adjacent in memory, and whether all are one element. */
bool jf_layout_is_packed(const jf_layout *layout, size_t input);
bool jf_layout_is_constant(const jf_layout *layout, size_t input);

/* Whether every input is packed along the last axis. */
bool jf_layout_has_stretches(const jf_layout *layout);

/* Whether steps along the first `axes` keep an input aligned. */
bool jf_layout_steps_aligned(const jf_layout *layout, size_t axes, size_t input, int64_t alignment);

/* Of a packed input. */
static inline const void *jf_view_element(const jf_view *view, int64_t position) {
    return (const void *)(view->origin + (uintptr_t)position * (uintptr_t)view->element_size);
}

/* Bytes from an input's origin to the element at a position. */
int64_t jf_layout_offset(const jf_layout *layout, size_t input, int64_t position);

#endif
