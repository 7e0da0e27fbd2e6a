/* The calls that run a job: each checks it, enters the device, and hands a task to src/run. */
#include <inttypes.h>

#include "api/request.h"

static jf_status run(jf_reducer *reducer, const jf_job *job, bool must_wait) {
    jf_device *device = reducer->context->device;
    jf_request request;
    JF_TRY(jf_request_read_shape(reducer, job, &request));
    JF_TRY(device->backend->enter(device));
    request.task.bindings.waits = must_wait;
    jf_status status = jf_request_read_data(reducer, &request);
    if (status == JF_OK)
        status = jf_run_task(&request.task);
    device->backend->leave(device);
    return status;
}

jf_status jf_run(jf_reducer *reducer, const jf_job *job) {
    JF_REQUIRE(reducer);
    JF_REQUIRE(job);
    return run(reducer, job, false);
}

jf_status jf_reduce(jf_reducer *reducer, const void *const *inputs, int64_t count, void *result,
                    size_t result_size) {
    JF_REQUIRE(reducer);
    const jf_program *program = &reducer->program;
    if (count < 0)
        return jf_refuse_argument("the count is %" PRId64, count);
    if (program->params.count > 0)
        return jf_refuse_argument("this spec has params, so it must be run by jf_run");
    if (program->inputs.count > 0 && count > 0)
        JF_REQUIRE(inputs);
    if (program->inputs.count == 0 && inputs != NULL)
        return jf_refuse_argument("the spec declares no inputs, so it would fold the index: "
                                  "set its 'inputs', such as \"f32 x\", or pass NULL");

    jf_input views[JF_MAX_INPUTS] = {0};
    for (size_t input = 0; inputs != NULL && input < program->inputs.count; input++)
        views[input].data = inputs[input];
    const jf_job job = {.struct_size = sizeof job,
                        .ndim = 1,
                        .shape = &count,
                        .inputs = views,
                        .input_count = program->inputs.count,
                        .output = result,
                        .output_size = result_size};
    return run(reducer, &job, true);
}
