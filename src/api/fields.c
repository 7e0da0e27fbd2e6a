#include "api/fields.h"

#include <inttypes.h>
#include <string.h>

#include "api/reach.h"

static void shape_outputs(const jf_request *request, jf_layout *layout) {
    const jf_job *job = &request->job;
    if (job->scan != JF_SCAN_NONE) {
        layout->ndim = job->ndim;
        memcpy(layout->extents, request->layout.extents, job->ndim * sizeof *layout->extents);
        return;
    }
    for (size_t axis = 0; job->grouping != JF_GROUPING_ALL && axis < job->ndim; axis++) {
        if (job->grouping != JF_GROUPING_AXES && axis == 0)
            layout->extents[layout->ndim++] = request->task.problem.cut.segment_count;
        else if ((job->axes >> axis & 1) == 0)
            layout->extents[layout->ndim++] = job->shape[axis];
    }
    if (job->group_count != 0)
        layout->extents[layout->ndim++] = job->group_count;
}

jf_layout jf_layout_of_field(const jf_program *program, const jf_request *request, size_t field) {
    const jf_field_array *array = &request->job.fields[field];
    const int64_t size = (int64_t)jf_member_size(&program->result->members[field]);
    jf_layout layout = {.input_count = 1, .inputs = {{(uintptr_t)array->data, size, {0}}}};
    shape_outputs(request, &layout);
    jf_layout_pack(&layout, 0);
    for (size_t axis = 0; array->strides != NULL && axis < layout.ndim; axis++)
        layout.inputs[0].strides[axis] = layout.extents[axis] > 1 ? array->strides[axis] : 0;
    return layout;
}

static jf_status check_count(const jf_program *program, const jf_job *job) {
    const size_t count = program->result->count;
    if (job->output != NULL || job->write != NULL || job->write_at != NULL)
        return jf_refuse_argument("the job has both fields and %s",
                                  job->output != NULL ? "an output" : "a write function");
    if (job->field_count != count)
        return jf_refuse_argument("the result has %zu field%s, but the job's field_count is %zu",
                                  count, count == 1 ? "" : "s", job->field_count);
    if (job->fields == NULL)
        return jf_refuse_argument("the job's fields are NULL");
    if (!jf_takes_fields(program))
        return jf_refuse_argument(
            "for one array a field, the spec's params, its init and %zu bytes "
            "for each field may come to %d bytes at most; use 'output'",
            sizeof(jf_kernel_field), JF_MOST_BYTES_WITH_FIELDS);
    return JF_OK;
}

static jf_status locate_field(jf_device *device, const jf_member *field, jf_type given,
                              const jf_layout *layout, jf_region *region) {
    const int64_t alignment = (int64_t)jf_type_size(field->type);
    jf_reach bytes = {.what = "field ", .name = field->name};
    if (given != jf_declared_type(field))
        return jf_refuse_argument("field '%s' is %s in the spec, but %s in the job", field->name,
                                  jf_type_name(jf_declared_type(field)), jf_describe_type(given));
    if (layout->inputs[0].origin % (uintptr_t)alignment != 0 ||
        !jf_layout_steps_aligned(layout, layout->ndim, 0, alignment))
        return jf_refuse_argument("the address and the strides of field '%s' must be multiples of "
                                  "the %" PRId64 " bytes of %s; strides are in bytes",
                                  field->name, alignment, jf_type_name(field->type));
    JF_TRY(jf_measure_view(layout, 0, &bytes));
    return jf_locate(device, bytes, region);
}

/* The only field, with no gaps, needs neither a buffer on the host nor strides on a GPU. */
static bool is_plain_output(const jf_program *program, const jf_request *request) {
    const jf_record *result = program->result;
    if (result->count > 1 || request->job.fields[0].type != jf_declared_type(result->members))
        return false;
    if (request->job.fields[0].strides == NULL)
        return true;
    const jf_layout given = jf_layout_of_field(program, request, 0);
    jf_layout packed = given;
    jf_layout_pack(&packed, 0);
    for (size_t axis = 0; axis < given.ndim; axis++)
        if (given.extents[axis] > 1 &&
            given.inputs[0].strides[axis] != packed.inputs[0].strides[axis])
            return false;
    return true;
}

jf_status jf_read_fields(const jf_program *program, jf_request *request) {
    const jf_record *result = program->result;
    jf_task *task = &request->task;
    jf_device *device = jf_device_of(task);
    bool are_on_gpu = false;
    JF_TRY(check_count(program, &request->job));
    if (jf_output_count(&task->problem) == 0)
        return JF_OK;
    if (is_plain_output(program, request))
        return jf_read_output(task, request->job.fields[0].data,
                              (size_t)jf_output_count(&task->problem) * result->size);
    for (size_t k = 0; k < result->count; k++) {
        const jf_layout layout = jf_layout_of_field(program, request, k);
        jf_region region = {0};
        JF_TRY(locate_field(device, &result->members[k], request->job.fields[k].type, &layout,
                            &region));
        if (k > 0 && (region.is_on_device && !device->is_host) != are_on_gpu)
            return jf_refuse_argument("of the fields '%s' and '%s', one is in host memory and one "
                                      "on the device",
                                      result->members[0].name, result->members[k].name);
        are_on_gpu = region.is_on_device && !device->is_host;
        jf_set_field(&request->fields, k, &layout);
    }
    jf_simplify_fields(&request->fields, result->count);
    task->output_site = are_on_gpu ? JF_SITE_DEVICE : JF_SITE_FIELDS;
    *(are_on_gpu ? &task->bindings.fields : &task->host_fields) = &request->fields;
    return JF_OK;
}
