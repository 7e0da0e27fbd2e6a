#include "api/request.h"

#include <inttypes.h>
#include <string.h>

#include "api/fields.h"
#include "api/grouping.h"
#include "api/keying.h"
#include "api/overlaps.h"
#include "api/reach.h"
#include "api/scanning.h"
#include "base/numbers.h"
#include "base/sized.h"
#include "run/offsets.h"

/* ---- Shape and options ---- */

jf_status jf_check_block_size(size_t block_size) {
    if (block_size != 0 && (!jf_is_power_of_two(block_size) || block_size < JF_MIN_BLOCK_SIZE ||
                            block_size > JF_MAX_BLOCK_SIZE))
        return jf_refuse_argument("the block size is %zu, but must be a power of two from %d to %d",
                                  block_size, JF_MIN_BLOCK_SIZE, JF_MAX_BLOCK_SIZE);
    return JF_OK;
}

static bool has_only_builtins(const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (!program->operators[k].is_builtin)
            return false;
    return true;
}

/* The size of a built-in's accumulator is not the user's to know. One that is too large for the
 * atomic strategy keeps the fixed order, which is among those that `order = any` allows. */
static jf_strategy strategy_for(const jf_program *program, jf_strategy asked) {
    return asked == JF_STRATEGY_ATOMIC && !jf_allows_atomic(program) ? JF_STRATEGY_AUTO : asked;
}

static jf_status check_options(const jf_program *program, const jf_job *job) {
    if ((unsigned)job->strategy > JF_STRATEGY_ATOMIC)
        return jf_refuse_argument("unknown strategy %d", (int)job->strategy);
    if (job->strategy == JF_STRATEGY_ATOMIC && !program->is_any_order)
        return jf_refuse_argument(
            "the atomic strategy gives up the fixed order, so the spec must say "
            "'order = any'");
    if (job->strategy == JF_STRATEGY_ATOMIC && !jf_allows_atomic(program) &&
        !has_only_builtins(program))
        return jf_refuse_argument(
            "the atomic strategy takes an accumulator of at most %d bytes, but this one "
            "has %zu",
            JF_LARGEST_ATOMIC, program->acc_size);
    return jf_check_block_size(job->block_size);
}

static jf_status count_elements(const jf_job *job, int64_t *count) {
    if (job->ndim > JF_MAX_DIMS)
        return jf_refuse_argument("%zu dimensions are past the limit of %d", job->ndim,
                                  JF_MAX_DIMS);
    if (job->ndim > 0 && job->shape == NULL)
        return jf_refuse_argument("the job has %zu dimensions, but its shape is NULL", job->ndim);
    bool is_too_many = false;
    bool is_empty = false;
    *count = 1;
    for (size_t axis = 0; axis < job->ndim; axis++) {
        if (job->shape[axis] < 0)
            return jf_refuse_argument("axis %zu has the length %" PRId64, axis, job->shape[axis]);
        is_empty |= job->shape[axis] == 0;
        is_too_many |= __builtin_mul_overflow(*count, job->shape[axis], count);
    }
    if (!is_empty && (is_too_many || *count > JF_MOST_ELEMENTS))
        return jf_refuse_argument("the shape is past the limit of 2^62 elements");
    return JF_OK;
}

static bool is_read(const jf_job *job, const void *data) {
    return data == NULL && job->read != NULL;
}

static jf_status read_view(const jf_member *declared, const jf_input *input, size_t index,
                           const jf_job *job, bool is_empty, jf_layout *layout) {
    const int64_t alignment = is_read(job, input->data) ? 1 : (int64_t)jf_type_size(declared->type);
    jf_view *view = &layout->inputs[index];
    view->origin = (uintptr_t)input->data;
    view->element_size = (int64_t)jf_member_size(declared);
    jf_layout_pack(layout, index);
    if (input->type != JF_TYPE_NONE && input->type != declared->type &&
        input->type != jf_declared_type(declared))
        return jf_refuse_argument("input '%s' is %s in the spec, but %s in the job", declared->name,
                                  jf_type_name(jf_declared_type(declared)),
                                  jf_describe_type(input->type));
    if (view->origin % (uintptr_t)alignment != 0)
        return jf_refuse_argument("input '%s' at %p is not aligned to the %" PRId64 " bytes of %s",
                                  declared->name, input->data, alignment,
                                  jf_type_name(declared->type));

    for (size_t axis = 0; input->strides != NULL && !is_empty && axis < layout->ndim; axis++) {
        view->strides[axis] = input->strides[axis];
        if (layout->extents[axis] > 1 && view->strides[axis] % alignment != 0)
            return jf_refuse_argument(
                "input '%s' has the stride %" PRId64 ", which is not a multiple of the "
                "%" PRId64 " bytes of %s; strides are in bytes",
                declared->name, view->strides[axis], alignment, jf_type_name(declared->type));
    }
    return JF_OK;
}

static jf_status check_input_count(const jf_program *program, const jf_job *job) {
    if (job->input_count != program->inputs.count)
        return jf_refuse_argument("the spec has %zu input%s, but the job's input_count is %zu",
                                  program->inputs.count, program->inputs.count == 1 ? "" : "s",
                                  job->input_count);
    if (job->input_count > 0 && job->inputs == NULL)
        return jf_refuse_argument("the job's inputs are NULL");
    return JF_OK;
}

static jf_status read_layout(const jf_program *program, const jf_job *job, int64_t count,
                             jf_layout *layout) {
    static const jf_input unknown[JF_MAX_INPUTS];
    if (job->inputs != NULL)
        JF_TRY(check_input_count(program, job));
    /* With no elements, nothing is read and no stride matters. */
    const jf_input *inputs = job->inputs != NULL ? job->inputs : unknown;
    layout->ndim = job->ndim;
    layout->input_count = program->inputs.count;
    for (size_t axis = 0; axis < layout->ndim; axis++)
        layout->extents[axis] = job->shape[axis];
    for (size_t input = 0; input < layout->input_count; input++)
        JF_TRY(read_view(&program->inputs.members[input], &inputs[input], input, job, count == 0,
                         layout));
    const jf_member keys = {.name = "keys", .type = jf_type_of_keys(program, job)};
    if (keys.type == JF_TYPE_NONE)
        return JF_OK;
    return read_view(&keys, job->keys != NULL ? job->keys : unknown, layout->input_count++, job,
                     count == 0, layout);
}

jf_status jf_request_read_shape(jf_reducer *reducer, const jf_job *job, jf_request *request) {
    const jf_job *given = &request->job;
    int64_t count = 0;
    JF_TRY(jf_sized_read(&request->job, sizeof request->job, job, "jf_job"));
    JF_TRY(jf_check_reserved(given->reserved | given->reserved_too, "jf_job"));
    JF_TRY(jf_check_scanning(reducer, given));
    JF_TRY(check_options(&reducer->program, given));
    JF_TRY(count_elements(given, &count));
    JF_TRY(jf_check_grouping(reducer, given));
    JF_TRY(jf_check_keying(&reducer->program, given));
    JF_TRY(read_layout(&reducer->program, given, count, &request->layout));
    jf_task *task = &request->task;
    (given->scan != JF_SCAN_NONE ? jf_pose_scan : jf_pose_problem)(given, &request->layout,
                                                                   &task->problem);
    if (given->group_count != 0)
        task->problem.keying = jf_keying_of(&reducer->program, given);
    task->problem.block_size = (int)given->block_size;
    task->problem.strategy = strategy_for(&reducer->program, given->strategy);
    task->kernels = &reducer->kernels;
    task->bindings = (jf_bindings){.params = request->params, .stream = given->stream};
    memset(task->input_sites, 0, sizeof task->input_sites);
    task->offsets_site = task->output_site = JF_SITE_DEVICE;
    task->read = given->read;
    task->write = given->write;
    task->write_at = given->write_at;
    task->allocate = given->allocate;
    task->user = given->user;
    task->earlier_count = 0;
    task->folds_one_by_one = false;
    return JF_OK;
}

/* ---- Data ---- */

static jf_status find_site(jf_device *device, const jf_job *job, jf_reach bytes, jf_site *site) {
    jf_region region;
    *site = JF_SITE_CALLBACK;
    if (is_read(job, bytes.address))
        return JF_OK;
    JF_TRY(jf_locate(device, bytes, &region));
    *site = region.is_on_device ? JF_SITE_DEVICE
            : region.is_pinned  ? JF_SITE_PINNED
                                : JF_SITE_PAGEABLE;
    return JF_OK;
}

jf_status jf_request_read_inputs(const jf_reducer *reducer, jf_request *request) {
    const jf_program *program = &reducer->program;
    JF_TRY(check_input_count(program, &request->job));
    if (request->layout.input_count > program->inputs.count && request->job.keys == NULL)
        return jf_refuse_argument(
            "the job has a count of groups (--groups; groups in Python), but no keys, and the "
            "spec has no 'key'");
    const bool has_elements =
        request->task.problem.cut.length > 0 && request->task.problem.cut.column_count > 0;
    for (size_t input = 0; has_elements && input < request->layout.input_count; input++) {
        jf_reach bytes = {.what = "input ", .name = jf_input_name(program, input)};
        JF_TRY(jf_measure_view(&request->layout, input, &bytes));
        JF_TRY(find_site(reducer->context->device, &request->job, bytes,
                         &request->task.input_sites[input]));
    }
    return JF_OK;
}

jf_status jf_request_read_offsets(const jf_reducer *reducer, jf_request *request) {
    jf_device *device = reducer->context->device;
    const jf_job *job = &request->job;
    const jf_cut *cut = &request->task.problem.cut;
    if (job->grouping != JF_GROUPING_OFFSETS)
        return JF_OK;
    if (cut->segment_count == 0 && cut->offsets == NULL && job->read == NULL) {
        static const int64_t only_offset = 0; /* a scan still has outputs */
        request->task.problem.cut.offsets = &only_offset;
    }
    const int64_t size = (cut->segment_count + 1) * cut->offset_size;
    JF_TRY(find_site(device, job, (jf_reach){"the array of offsets", "", cut->offsets, 0, size},
                     &request->task.offsets_site));
    return jf_has_offsets_on_gpu(&request->task) ? JF_OK : jf_check_offsets(&request->task);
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
        return jf_refuse_argument("%s_size is %zu, but the spec needs %zu bytes there", what, size,
                                  record->size);
    if (size == 0)
        return JF_OK;
    if (bytes == NULL)
        return jf_refuse_argument("%s is NULL", what);
    JF_TRY(jf_locate(device, (jf_reach){what, "", bytes, 0, 0}, &region));
    if (region.is_on_device && !device->is_host)
        return jf_refuse_argument("%s must be in host memory", what);
    memcpy(copy, bytes, size);
    normalise_bools(record, copy);
    return JF_OK;
}

jf_status jf_read_params(const jf_reducer *reducer, const void *bytes, size_t size,
                         max_align_t *copy) {
    const jf_record *params = &reducer->program.params;
    jf_device *device = reducer->context->device;
    copy[0] = (max_align_t){0};
    JF_TRY(copy_record(device, "params", bytes, size, params, copy));
    for (size_t k = 0; k < params->count; k++) {
        const jf_member *param = &params->members[k];
        const void *address = NULL;
        if (param->is_pointer)
            memcpy(&address, (const char *)copy + param->offset, sizeof address);
        if (address == NULL)
            continue;
        jf_region region;
        JF_TRY(jf_locate(device, (jf_reach){"param ", param->name, address, 0, 0}, &region));
        if (!region.is_reachable)
            return jf_refuse_argument(
                "param '%s' points to host memory, which %s can't reach; use jf_alloc", param->name,
                device->info.id);
        if ((uintptr_t)address % jf_type_size(param->type) != 0)
            return jf_refuse_argument("param '%s' points to %p, which is not aligned for %s",
                                      param->name, address, jf_type_name(param->type));
    }
    return JF_OK;
}

jf_status jf_read_init(jf_task *task, const void *init, size_t size, max_align_t *copy) {
    const jf_program *program = task->kernels->program;
    const jf_cut *cut = &task->problem.cut;
    if (init != NULL || size != 0) {
        if (!jf_program_takes_init(program))
            return jf_refuse_argument(
                "this reducer takes no init, since an operator of its 'op' keeps a "
                "private accumulator");
        task->bindings.init = copy;
        return copy_record(jf_device_of(task), "init", init, size, &program->folded, copy);
    }
    if (jf_program_has_empty(program))
        return JF_OK;
    if (jf_snippet_is_given(&program->where))
        return jf_fail(JF_ERROR_EMPTY, "'where' may keep no elements, so the spec needs an 'empty' "
                                       "or the job an init");
    if (task->problem.scanning.is_on)
        return jf_scan_without_empty(task);
    if (jf_may_report(&task->problem))
        return jf_fail(JF_ERROR_EMPTY,
                       "%s may leave a group empty, so the spec needs an 'empty' "
                       "or the job an init",
                       cut->permutation_size != 0 || cut->offset_size == 0 ? "keys" : "offsets");
    if (cut->length == 0 && jf_output_count(&task->problem) > 0)
        return jf_fail(JF_ERROR_EMPTY, "there are no elements, and neither an 'empty' in the spec "
                                       "nor an init to stand for them");
    return JF_OK;
}

static jf_status check_output_size(const jf_record *result, int64_t count, size_t size) {
    if (count > 1 && (uint64_t)count > JF_MIN(size, (size_t)JF_MOST_ELEMENTS) / result->size)
        return jf_refuse_argument("there are %" PRId64
                                  " results of %zu bytes, but their buffer has only %zu",
                                  count, result->size, size);
    if (size < result->size)
        return jf_refuse_argument("the result has %zu bytes, but its buffer only %zu", result->size,
                                  size);
    if (jf_record_components(result) == 1 && result->size < sizeof(double) &&
        size % sizeof(double) == 0 && size / sizeof(double) == (size_t)count)
        return jf_refuse_argument(
            "a result is %s, of %zu byte%s, but the buffer has 8 for each, as one of doubles or "
            "int64_t would: give a buffer of that type and size, or set 'acc' or 'out' to f64 or "
            "i64",
            jf_type_name(result->members[0].type), result->size, result->size == 1 ? "" : "s");
    return JF_OK;
}

jf_status jf_read_output(jf_task *task, void *output, size_t size) {
    const jf_record *result = task->kernels->program->result;
    jf_device *device = jf_device_of(task);
    jf_region region;
    const int64_t count = jf_output_count(&task->problem);
    const int functions = (task->write != NULL) + (task->write_at != NULL);
    if (functions + (output != NULL) > 1)
        return jf_refuse_argument("the job has both %s", output != NULL
                                                             ? "an output and a write function"
                                                             : "write and write_at");
    if (functions > 0)
        task->output_site = JF_SITE_CALLBACK;
    if (count == 0 || functions > 0)
        return JF_OK;
    JF_TRY(check_output_size(result, count, size));
    JF_TRY(jf_locate(
        device, (jf_reach){"the result's buffer", "", output, 0, count * (int64_t)result->size},
        &region));
    task->output_site = region.is_on_device ? JF_SITE_DEVICE : JF_SITE_PAGEABLE;
    task->bindings.sink = output;
    task->bindings.sink_is_on_host = !region.is_on_device || device->is_host;
    if (!task->bindings.sink_is_on_host && (uintptr_t)output % result->alignment != 0)
        return jf_refuse_argument("the result's buffer at %p is not aligned to %zu bytes", output,
                                  result->alignment);
    return JF_OK;
}

jf_status jf_request_read_results(const jf_reducer *reducer, jf_request *request) {
    const jf_job *job = &request->job;
    return job->fields != NULL || job->field_count != 0
               ? jf_read_fields(&reducer->program, request)
               : jf_read_output(&request->task, job->output, job->output_size);
}

static jf_status read_workspace(jf_device *device, jf_request *request) {
    const jf_job *job = &request->job;
    jf_region region;
    if (job->workspace != NULL && job->allocate != NULL)
        return jf_refuse_argument("the job has both a workspace and an allocate function");
    if (job->workspace == NULL || device->is_host)
        return JF_OK;
    const int64_t size = (int64_t)JF_MIN(job->workspace_size, (size_t)JF_MOST_ELEMENTS);
    JF_TRY(jf_locate(device, (jf_reach){"the workspace", "", job->workspace, 0, size}, &region));
    if (!region.is_on_device || (uintptr_t)job->workspace % sizeof(uint64_t) != 0)
        return jf_refuse_argument("the workspace at %p must be device memory, aligned to 8 bytes",
                                  job->workspace);
    request->task.bindings.workspace = job->workspace;
    request->task.bindings.workspace_size = job->workspace_size;
    return JF_OK;
}

jf_status jf_request_read_data(const jf_reducer *reducer, jf_request *request) {
    JF_TRY(jf_request_read_inputs(reducer, request));
    JF_TRY(jf_request_read_offsets(reducer, request));
    const jf_job *job = &request->job;
    JF_TRY(jf_read_params(reducer, job->params, job->params_size, request->params));
    JF_TRY(jf_request_read_results(reducer, request));
    JF_TRY(jf_read_earlier(reducer, request));
    JF_TRY(jf_read_init(&request->task, job->init, job->init_size, request->init));
    JF_TRY(read_workspace(reducer->context->device, request));
    return jf_check_overlaps(&reducer->program, request, true);
}
