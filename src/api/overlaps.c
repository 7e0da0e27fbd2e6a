#include "api/overlaps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/fields.h"
#include "base/numbers.h"

enum {
    /* Only arrays that interleave in many ways need more, and they get the benefit of the doubt. */
    MOST_TRIES = 4096,
    MOST_AXES = 2 * JF_MAX_DIMS
};

/* An array with its strides made positive and sorted, the longest first. */
typedef struct grid {
    uintptr_t lowest;
    int64_t element_size, reach;
    size_t ndim;
    int64_t strides[MOST_AXES], extents[MOST_AXES];
} grid;

/* Two axes of one stride reach the same places as one that is longer. */
static void add_axis(grid *array, int64_t stride, int64_t extent) {
    size_t place = 0;
    while (place < array->ndim && array->strides[place] > stride)
        place++;
    array->reach += stride * (extent - 1);
    if (place < array->ndim && array->strides[place] == stride) {
        array->extents[place] += extent - 1;
        return;
    }
    for (size_t axis = array->ndim++; axis > place; axis--) {
        array->strides[axis] = array->strides[axis - 1];
        array->extents[axis] = array->extents[axis - 1];
    }
    array->strides[place] = stride;
    array->extents[place] = extent;
}

/* Every call of jf_run makes several, so the room for axes is left as it is. */
static void start_grid(grid *array, uintptr_t address, int64_t element_size) {
    array->lowest = address;
    array->element_size = array->reach = element_size;
    array->ndim = 0;
}

static void grid_of_bytes(const void *address, int64_t size, grid *array) {
    start_grid(array, (uintptr_t)address, address != NULL ? size : 0);
}

static void grid_of_view(const jf_layout *layout, const jf_view *view, grid *array) {
    start_grid(array, view->origin, view->element_size);
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        if (layout->extents[axis] == 1 || view->strides[axis] == 0)
            continue;
        array->lowest += (uintptr_t)(JF_MIN(view->strides[axis], 0) * (layout->extents[axis] - 1));
        add_axis(array, llabs(view->strides[axis]), layout->extents[axis]);
    }
}

/* Whether the axes from `axis` on, which cover `reach` bytes, give an element a byte at `place`. */
static bool has_byte_at(const grid *array, size_t axis, int64_t reach, int64_t place, int *tries) {
    if (place < 0 || place >= reach || (*tries)++ > MOST_TRIES)
        return false;
    if (axis == array->ndim)
        return true;
    const int64_t stride = array->strides[axis];
    const int64_t inner = reach - stride * (array->extents[axis] - 1);
    const int64_t last = JF_MIN(place / stride, array->extents[axis] - 1);
    for (int64_t k = JF_MAX((place - inner) / stride, 0); k <= last && *tries <= MOST_TRIES; k++)
        if (has_byte_at(array, axis + 1, inner, place - k * stride, tries))
            return true;
    return false;
}

/* One array may lie in the gaps of another, as a last column does beside the others. Read
 * backwards, b is the same grid. So they share a byte if a step within a and one within b lead from
 * a's first byte to b's last, and all such pairs of steps make a grid with the axes of both. */
static bool overlap(const grid *a, const grid *b) {
    const uintptr_t place = b->lowest + (uintptr_t)b->reach - 1 - a->lowest;
    if (a->reach == 0 || b->reach == 0 || a->reach > INT64_MAX - b->reach ||
        place >= (uintptr_t)(a->reach + b->reach - 1))
        return false;
    grid both = *a;
    int tries = 0;
    both.reach += b->element_size - 1;
    for (size_t axis = 0; axis < b->ndim; axis++)
        add_axis(&both, b->strides[axis], b->extents[axis]);
    return has_byte_at(&both, 0, both.reach, (int64_t)place, &tries);
}

static bool overlaps_bytes(const grid *array, const void *address, int64_t size) {
    grid bytes;
    grid_of_bytes(address, size, &bytes);
    return overlap(array, &bytes);
}

/* Whether each of a scan's results lies exactly on its own element of an input. */
static bool is_in_place(const jf_layout *layout, const jf_view *input, const jf_view *results) {
    bool is_same = input->origin == results->origin && input->element_size == results->element_size;
    for (size_t axis = 0; axis < layout->ndim; axis++)
        is_same &= layout->extents[axis] == 1 || input->strides[axis] == results->strides[axis];
    return is_same;
}

/* What one check goes by. */
typedef struct checker {
    const jf_program *program;
    const jf_request *request;
    bool reads_elements; /* and so the inputs, and what the params point to */
    grid workspace;
} checker;

/* `results` is the same array as a view, if it may be an input; else NULL. */
static jf_status check_written(const checker *with, const char *name, const grid *written,
                               const jf_view *results) {
    const jf_program *program = with->program;
    const jf_request *request = with->request;
    const jf_layout *layout = &request->layout;
    const jf_cut *cut = &request->task.problem.cut;
    if (overlaps_bytes(written, cut->offsets, (cut->segment_count + 1) * cut->offset_size))
        return jf_refuse_argument("%s overlaps the offsets, which the job still has to read", name);
    if (!with->reads_elements)
        return JF_OK;
    for (size_t k = 0; k < layout->input_count && cut->length > 0 && cut->column_count > 0; k++) {
        grid input;
        grid_of_view(layout, &layout->inputs[k], &input);
        if (request->task.input_sites[k] == JF_SITE_CALLBACK || !overlap(written, &input))
            continue;
        if (results == NULL)
            return jf_refuse_argument("%s overlaps input '%s', which the job still has to read",
                                      name, jf_input_name(program, k));
        if (!is_in_place(layout, &layout->inputs[k], results))
            return jf_refuse_argument(
                "%s partly overlaps input '%s'; a scan in place needs the same "
                "address, strides and size of element in both",
                name, jf_input_name(program, k));
    }
    for (size_t k = 0; k < program->params.count; k++) {
        const jf_member *param = &program->params.members[k];
        const void *address = NULL;
        if (param->is_pointer)
            memcpy((void *)&address, (const char *)request->params + param->offset, sizeof address);
        if (overlaps_bytes(written, address, (int64_t)jf_type_size(param->type)))
            return jf_refuse_argument("%s overlaps what param '%s' points to", name, param->name);
    }
    return JF_OK;
}

static jf_status check_output(const checker *with, const char *name, const grid *output,
                              const jf_view *results) {
    JF_TRY(check_written(with, name, output,
                         with->request->job.scan != JF_SCAN_NONE ? results : NULL));
    return overlap(output, &with->workspace) ? jf_refuse_argument("%s overlaps the workspace", name)
                                             : JF_OK;
}

/* Each axis must step past all that those with shorter strides cover. */
static bool keeps_elements_apart(const grid *array, int64_t count) {
    int64_t reach = array->element_size;
    for (size_t axis = array->ndim; axis-- > 0; count /= array->extents[axis]) {
        if (array->strides[axis] < reach)
            return false;
        reach += array->strides[axis] * (array->extents[axis] - 1);
    }
    return count == 1;
}

static jf_status check_field(const checker *with, size_t field) {
    const jf_program *program = with->program;
    const jf_request *request = with->request;
    const jf_member *fields = program->result->members;
    const jf_layout layout = jf_layout_of_field(program, request, field);
    grid own;
    grid_of_view(&layout, &layout.inputs[0], &own);
    char name[JF_MESSAGE_CAPACITY];
    snprintf(name, sizeof name, "field '%s'", fields[field].name);
    if (!keeps_elements_apart(&own, jf_output_count(&request->task.problem)))
        return jf_refuse_argument("the strides of %s don't keep its outputs apart", name);
    for (size_t k = 0; k < field; k++) {
        const jf_layout earlier = jf_layout_of_field(program, request, k);
        grid other;
        grid_of_view(&earlier, &earlier.inputs[0], &other);
        if (overlap(&own, &other))
            return jf_refuse_argument("%s overlaps field '%s'", name, fields[k].name);
    }
    return check_output(with, name, &own, &layout.inputs[0]);
}

static jf_view view_of_scanned(const jf_program *program, const jf_request *request) {
    jf_layout layout = request->layout;
    layout.inputs[0] =
        (jf_view){(uintptr_t)request->task.bindings.sink, (int64_t)program->result->size, {0}};
    jf_layout_pack(&layout, 0);
    return layout.inputs[0];
}

jf_status jf_check_overlaps(const jf_program *program, const jf_request *request,
                            bool reads_elements) {
    const jf_bindings *bindings = &request->task.bindings;
    const int64_t outputs = jf_output_count(&request->task.problem);
    checker with;
    with.program = program;
    with.request = request;
    with.reads_elements = reads_elements;
    grid_of_bytes(bindings->workspace,
                  (int64_t)JF_MIN(bindings->workspace_size, (size_t)JF_MOST_ELEMENTS),
                  &with.workspace);
    if (bindings->sink != NULL) {
        grid output;
        grid_of_bytes(bindings->sink, outputs * (int64_t)program->result->size, &output);
        const jf_view results =
            request->job.scan != JF_SCAN_NONE ? view_of_scanned(program, request) : (jf_view){0};
        JF_TRY(check_output(&with, "the output", &output, &results));
    }
    for (size_t k = 0; outputs > 0 && bindings->sink == NULL && k < request->job.field_count; k++)
        JF_TRY(check_field(&with, k));
    return with.workspace.reach > 0 ? check_written(&with, "the workspace", &with.workspace, NULL)
                                    : JF_OK;
}
