#include "api/overlaps.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

/* Only an input whose own elements interleave in many ways needs more, and it gets the benefit of
 * the doubt. */
enum {
    MOST_TRIES = 4096
};

typedef struct written {
    const char *name;
    uintptr_t begin;
    int64_t size;
} written;

/* An input with its strides made positive and sorted, the longest first. */
typedef struct grid {
    size_t ndim;
    int64_t strides[JF_MAX_DIMS], extents[JF_MAX_DIMS];
    int64_t reaches[JF_MAX_DIMS + 1]; /* bytes that the axes from each on cover */
    int tries;
} grid;

/* Whether an element has a byte from `begin` up to `end`, which count from the lowest element's. */
static bool has_byte_in(grid *input, size_t axis, int64_t begin, int64_t end) {
    if (end <= 0 || begin >= input->reaches[axis] || input->tries++ > MOST_TRIES)
        return false;
    if (axis == input->ndim)
        return true;
    const int64_t stride = input->strides[axis];
    const int64_t last = JF_MIN((end - 1) / stride, input->extents[axis] - 1);
    for (int64_t k = JF_MAX((begin - input->reaches[axis + 1]) / stride, 0);
         k <= last && input->tries <= MOST_TRIES; k++)
        if (has_byte_in(input, axis + 1, begin - k * stride, end - k * stride))
            return true;
    return false;
}

/* An output may lie in the gaps of a strided input, as a last column does beside the others. */
static bool overlaps_input(const jf_layout *layout, const jf_view *view, written bytes) {
    grid input = {0};
    uintptr_t lowest = view->origin;
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        if (layout->extents[axis] == 1 || view->strides[axis] == 0)
            continue;
        const int64_t stride = llabs(view->strides[axis]);
        lowest += (uintptr_t)(JF_MIN(view->strides[axis], 0) * (layout->extents[axis] - 1));
        size_t place = input.ndim++;
        for (; place > 0 && input.strides[place - 1] < stride; place--) {
            input.strides[place] = input.strides[place - 1];
            input.extents[place] = input.extents[place - 1];
        }
        input.strides[place] = stride;
        input.extents[place] = layout->extents[axis];
    }
    input.reaches[input.ndim] = view->element_size;
    for (size_t axis = input.ndim; axis-- > 0;)
        if (__builtin_add_overflow(input.reaches[axis + 1],
                                   input.strides[axis] * (input.extents[axis] - 1),
                                   &input.reaches[axis]))
            return false;
    const int64_t begin = (int64_t)(bytes.begin - lowest);
    return begin < JF_MOST_ELEMENTS && has_byte_in(&input, 0, begin, begin + bytes.size);
}

static bool overlaps(written bytes, const void *address, int64_t size) {
    return address != NULL && size > 0 &&
           ((uintptr_t)address - bytes.begin < (uintptr_t)bytes.size ||
            bytes.begin - (uintptr_t)address < (uintptr_t)size);
}

static jf_status check_written(const jf_program *program, const jf_request *request,
                               written bytes) {
    const jf_layout *layout = &request->layout;
    const jf_cut *cut = &request->task.problem.cut;
    if (bytes.begin == 0 || bytes.size == 0)
        return JF_OK;
    for (size_t k = 0; k < layout->input_count && cut->length > 0 && cut->column_count > 0; k++)
        if (request->task.input_sites[k] != JF_SITE_CALLBACK &&
            overlaps_input(layout, &layout->inputs[k], bytes))
            return jf_refuse_argument("%s overlaps input '%s', which the job still has to read",
                                      bytes.name, program->inputs.members[k].name);
    if (overlaps(bytes, cut->offsets, (cut->segment_count + 1) * cut->offset_size))
        return jf_refuse_argument("%s overlaps the offsets, which the job still has to read",
                                  bytes.name);
    for (size_t k = 0; k < program->params.count; k++) {
        const jf_member *param = &program->params.members[k];
        const void *address = NULL;
        if (param->is_pointer)
            memcpy((void *)&address, (const char *)request->params + param->offset, sizeof address);
        if (overlaps(bytes, address, (int64_t)jf_type_size(param->type)))
            return jf_refuse_argument("%s overlaps what param '%s' points to", bytes.name,
                                      param->name);
    }
    return JF_OK;
}

jf_status jf_check_overlaps(const jf_program *program, const jf_request *request) {
    const jf_bindings *bindings = &request->task.bindings;
    const written workspace = {"the workspace", (uintptr_t)bindings->workspace,
                               (int64_t)JF_MIN(bindings->workspace_size, (size_t)JF_MOST_ELEMENTS)};
    const written output = {"the output", (uintptr_t)bindings->sink,
                            bindings->sink != NULL ? jf_output_count(&request->task.problem) *
                                                         (int64_t)program->result->size
                                                   : 0};
    JF_TRY(check_written(program, request, output));
    if (output.size > 0 && overlaps(output, bindings->workspace, workspace.size))
        return jf_refuse_argument("the output overlaps the workspace");
    return check_written(program, request, workspace);
}
