#include "job/request.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "base/sized.h"

#define MOST_ELEMENTS ((int64_t)1 << 62)
#define refuse(...) jf_fail(JF_ERROR_ARGUMENT, __VA_ARGS__)

/* ---- Shape and options ---- */

jf_status jf_check_block_size(size_t block_size) {
    if (block_size != 0 && (!jf_is_power_of_two(block_size) || block_size < JF_MIN_BLOCK_SIZE ||
                            block_size > JF_MAX_BLOCK_SIZE))
        return refuse("the block size is %zu, but must be a power of two from %d to %d", block_size,
                      JF_MIN_BLOCK_SIZE, JF_MAX_BLOCK_SIZE);
    return JF_OK;
}

static jf_status check_options(const jf_program *program, const jf_job *job) {
    if (job->grouping != JF_GROUPING_ALL)
        return refuse("unknown grouping %d", (int)job->grouping);
    if ((unsigned)job->strategy > JF_STRATEGY_ATOMIC)
        return refuse("unknown strategy %d", (int)job->strategy);
    if (job->strategy == JF_STRATEGY_ATOMIC && !program->is_any_order)
        return refuse("the atomic strategy gives up the fixed order, so the spec must say "
                      "'order = any'");
    if (job->strategy == JF_STRATEGY_ATOMIC && !jf_allows_atomic(program))
        return refuse("the atomic strategy takes an accumulator of at most %d bytes, but this one "
                      "has %zu",
                      JF_LARGEST_ATOMIC, program->acc_size);
    return jf_check_block_size(job->block_size);
}

static jf_status count_elements(const jf_job *job, int64_t *count) {
    if (job->ndim > JF_MAX_DIMS)
        return refuse("%zu dimensions are past the limit of %d", job->ndim, JF_MAX_DIMS);
    if (job->ndim > 0 && job->shape == NULL)
        return refuse("the job has %zu dimensions, but its shape is NULL", job->ndim);
    bool is_too_many = false;
    bool is_empty = false;
    *count = 1;
    for (size_t axis = 0; axis < job->ndim; axis++) {
        if (job->shape[axis] < 0)
            return refuse("axis %zu has the length %" PRId64, axis, job->shape[axis]);
        is_empty |= job->shape[axis] == 0;
        is_too_many |= __builtin_mul_overflow(*count, job->shape[axis], count);
    }
    if (!is_empty && (is_too_many || *count > MOST_ELEMENTS))
        return refuse("the shape is past the limit of 2^62 elements");
    return JF_OK;
}

static jf_status read_view(const jf_member *declared, const jf_input *input, size_t index,
                           jf_layout *layout) {
    const int64_t alignment = (int64_t)jf_type_size(declared->type);
    jf_view *view = &layout->inputs[index];
    view->origin = (uintptr_t)input->data;
    view->element_size = (int64_t)jf_member_size(declared);
    jf_layout_pack(layout, index);
    if (input->type != JF_TYPE_NONE && input->type != declared->type)
        return refuse("input '%s' is %s in the spec, but %s in the job", declared->name,
                      jf_type_name(declared->type),
                      jf_type_name(input->type) != NULL ? jf_type_name(input->type)
                                                        : "of an unknown type");
    if (view->origin % (uintptr_t)alignment != 0)
        return refuse("input '%s' at %p is not aligned to the %" PRId64 " bytes of %s",
                      declared->name, input->data, alignment, jf_type_name(declared->type));

    for (size_t axis = 0; input->strides != NULL && axis < layout->ndim; axis++) {
        view->strides[axis] = input->strides[axis];
        if (layout->extents[axis] > 1 && view->strides[axis] % alignment != 0)
            return refuse("input '%s' has the stride %" PRId64 ", which is not a multiple of the "
                          "%" PRId64 " bytes of %s; strides are in bytes",
                          declared->name, view->strides[axis], alignment,
                          jf_type_name(declared->type));
    }
    return JF_OK;
}

static jf_status check_input_count(const jf_program *program, const jf_job *job) {
    if (job->input_count != program->inputs.count)
        return refuse("the spec has %zu input%s, but the job's input_count is %zu",
                      program->inputs.count, program->inputs.count == 1 ? "" : "s",
                      job->input_count);
    if (job->input_count > 0 && job->inputs == NULL)
        return refuse("the job's inputs are NULL");
    return JF_OK;
}

static jf_status read_layout(const jf_program *program, const jf_job *job, int64_t count,
                             jf_layout *layout) {
    static const jf_input unknown[JF_MAX_INPUTS];
    if (job->inputs != NULL)
        JF_TRY(check_input_count(program, job));
    /* With no elements, nothing is read and no stride matters. */
    const jf_input *inputs = job->inputs != NULL ? job->inputs : unknown;
    layout->ndim = count > 0 ? job->ndim : 0;
    layout->input_count = program->inputs.count;
    for (size_t axis = 0; axis < layout->ndim; axis++)
        layout->extents[axis] = job->shape[axis];
    for (size_t input = 0; input < layout->input_count; input++)
        JF_TRY(read_view(&program->inputs.members[input], &inputs[input], input, layout));
    jf_layout_simplify(layout);
    return JF_OK;
}

jf_status jf_request_read_shape(const jf_reducer *reducer, const jf_job *job, jf_request *request) {
    const jf_job *given = &request->job;
    int64_t count = 0;
    JF_TRY(jf_sized_read(&request->job, sizeof request->job, job, "jf_job"));
    JF_TRY(check_options(&reducer->program, given));
    JF_TRY(count_elements(given, &count));
    JF_TRY(read_layout(&reducer->program, given, count, &request->layout));
    request->pass = (jf_pass){.layout = &request->layout,
                              .length = count,
                              .finishes = true,
                              .group_length = count,
                              .params = request->params,
                              .stream = given->stream,
                              .block_size = (int)given->block_size,
                              .strategy = given->strategy};
    return JF_OK;
}

/* ---- Data ---- */

/* Bytes that a job touches, from an address. */
typedef struct span {
    const char *what, *name; /* "input " and "x", or "the output" and "" */
    const void *address;
    int64_t below, above;
} span;

/* Knowing the allocation can prove an overrun, though not its absence. On a GPU an overrun would
 * cost the whole process its device. */
static jf_status locate(jf_device *device, span bytes, jf_region *region) {
    const char *quote = bytes.name[0] != '\0' ? "'" : "";
    if (bytes.address == NULL)
        return refuse("%s%s%s%s is NULL", bytes.what, quote, bytes.name, quote);
    const jf_status status = device->backend->locate(device, bytes.address, region);
    if (status != JF_OK)
        return jf_fail(status, "%s%s%s%s: %s", bytes.what, quote, bytes.name, quote,
                       jf_last_error());
    const uintptr_t address = (uintptr_t)bytes.address;
    if (region->end > region->begin && ((uintptr_t)bytes.below > address - region->begin ||
                                        (uintptr_t)bytes.above > region->end - address))
        return refuse(
            "%s%s%s%s would reach bytes %" PRId64 " to %" PRId64
            " of a device allocation of %" PRIuPTR,
            bytes.what, quote, bytes.name, quote, (int64_t)(address - region->begin) - bytes.below,
            (int64_t)(address - region->begin) + bytes.above, region->end - region->begin);
    return JF_OK;
}

static jf_status measure_input(const jf_layout *layout, size_t input, span *bytes) {
    const jf_view *view = &layout->inputs[input];
    bytes->address = (const void *)view->origin;
    bytes->above = view->element_size;
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(view->strides[axis], layout->extents[axis] - 1, &reach) ||
            (reach < 0 ? __builtin_sub_overflow(bytes->below, reach, &bytes->below)
                       : __builtin_add_overflow(bytes->above, reach, &bytes->above)) ||
            bytes->below > MOST_ELEMENTS || bytes->above > MOST_ELEMENTS)
            return refuse("input '%s' would span more than 2^62 bytes", bytes->name);
    }
    return JF_OK;
}

static jf_status read_inputs(const jf_reducer *reducer, jf_request *request) {
    const jf_program *program = &reducer->program;
    JF_TRY(check_input_count(program, &request->job));
    request->has_host_inputs = false;
    for (size_t input = 0; request->pass.length > 0 && input < program->inputs.count; input++) {
        span bytes = {.what = "input ", .name = program->inputs.members[input].name};
        jf_region region;
        JF_TRY(measure_input(&request->layout, input, &bytes));
        JF_TRY(locate(reducer->context->device, bytes, &region));
        request->is_on_host[input] = !region.is_on_device;
        request->has_host_inputs |= !region.is_on_device;
    }
    return JF_OK;
}

/* Compiled code takes a bool to be 0 or 1. */
static void normalise_bools(const jf_record *record, unsigned char *bytes) {
    for (size_t k = 0; k < record->count; k++) {
        const jf_member *member = &record->members[k];
        if (member->type != JF_TYPE_BOOL || member->is_pointer)
            continue;
        for (size_t at = member->offset; at < member->offset + jf_member_size(member); at++)
            bytes[at] = bytes[at] != 0;
    }
}

/* A record that the call copies must be in memory that the host can read. */
static jf_status copy_record(jf_device *device, const char *what, const void *bytes, size_t size,
                             const jf_record *record, void *copy) {
    jf_region region;
    if (size != record->size)
        return refuse("%s_size is %zu, but the spec needs %zu bytes there", what, size,
                      record->size);
    if (size == 0)
        return JF_OK;
    JF_TRY(locate(device, (span){what, "", bytes, 0, 0}, &region));
    if (region.is_on_device && device->target.kind != JF_TARGET_CPU)
        return refuse("%s must be in host memory", what);
    memcpy(copy, bytes, size);
    normalise_bools(record, copy);
    return JF_OK;
}

jf_status jf_request_read_params(const jf_reducer *reducer, jf_request *request) {
    const jf_record *params = &reducer->program.params;
    jf_device *device = reducer->context->device;
    request->params[0] = (max_align_t){0};
    JF_TRY(copy_record(device, "params", request->job.params, request->job.params_size, params,
                       request->params));
    for (size_t k = 0; k < params->count; k++) {
        const jf_member *param = &params->members[k];
        const void *address = NULL;
        if (param->is_pointer)
            memcpy(&address, (const char *)request->params + param->offset, sizeof address);
        if (address == NULL)
            continue;
        jf_region region;
        JF_TRY(locate(device, (span){"param ", param->name, address, 0, 0}, &region));
        if (!region.is_reachable)
            return refuse("param '%s' points to host memory, which %s can't reach; use jf_alloc",
                          param->name, device->info.id);
        if ((uintptr_t)address % jf_type_size(param->type) != 0)
            return refuse("param '%s' points to %p, which is not aligned for %s", param->name,
                          address, jf_type_name(param->type));
    }
    return JF_OK;
}

static jf_status read_init(const jf_reducer *reducer, jf_request *request) {
    const jf_program *program = &reducer->program;
    const jf_job *job = &request->job;
    if (job->init != NULL || job->init_size != 0) {
        if (!jf_program_takes_init(program))
            return refuse("this reducer takes no init, since an operator of its 'op' keeps a "
                          "private accumulator");
        request->pass.init = request->init;
        return copy_record(reducer->context->device, "init", job->init, job->init_size,
                           &program->folded, request->init);
    }
    if (jf_program_has_empty(program))
        return JF_OK;
    if (jf_snippet_is_given(&program->where))
        return jf_fail(JF_ERROR_EMPTY, "'where' may keep no elements, so the spec needs an 'empty' "
                                       "or the job an init");
    if (request->pass.length == 0)
        return jf_fail(JF_ERROR_EMPTY, "there are no elements, and neither an 'empty' in the spec "
                                       "nor an init to stand for them");
    return JF_OK;
}

static jf_status read_output(const jf_reducer *reducer, jf_request *request) {
    const jf_record *result = reducer->program.result;
    jf_device *device = reducer->context->device;
    const jf_job *job = &request->job;
    jf_region region;
    if (job->output_size < result->size)
        return refuse("the result has %zu bytes, but its buffer only %zu", result->size,
                      job->output_size);
    JF_TRY(locate(device, (span){"the result's buffer", "", job->output, 0, (int64_t)result->size},
                  &region));
    request->pass.sink = job->output;
    request->pass.sink_is_on_host = !region.is_on_device || device->target.kind == JF_TARGET_CPU;
    if (!request->pass.sink_is_on_host && (uintptr_t)job->output % result->alignment != 0)
        return refuse("the result's buffer at %p is not aligned to %zu bytes", job->output,
                      result->alignment);
    return JF_OK;
}

static jf_status read_workspace(jf_device *device, jf_request *request) {
    const jf_job *job = &request->job;
    jf_region region;
    if (job->workspace == NULL || device->target.kind == JF_TARGET_CPU)
        return JF_OK;
    const int64_t size = (int64_t)JF_MIN(job->workspace_size, (size_t)MOST_ELEMENTS);
    JF_TRY(locate(device, (span){"the workspace", "", job->workspace, 0, size}, &region));
    if (!region.is_on_device || (uintptr_t)job->workspace % sizeof(uint64_t) != 0)
        return refuse("the workspace at %p must be device memory, aligned to 8 bytes",
                      job->workspace);
    request->pass.workspace = job->workspace;
    request->pass.workspace_size = job->workspace_size;
    return JF_OK;
}

jf_status jf_request_read_data(const jf_reducer *reducer, jf_request *request) {
    JF_TRY(read_inputs(reducer, request));
    JF_TRY(jf_request_read_params(reducer, request));
    JF_TRY(read_output(reducer, request));
    JF_TRY(read_init(reducer, request));
    return read_workspace(reducer->context->device, request);
}
