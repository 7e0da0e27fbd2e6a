/* The calls that run a job: each checks it, enters the device, and hands passes to the back end. */
#include <inttypes.h>

#include "base/sized.h"
#include "job/stream/mirror.h"
#include "job/stream/splitter.h"

/* The name of an array that has to be moved to or from the device, or NULL. */
static const char *array_to_move(const jf_reducer *reducer, const jf_request *request) {
    for (size_t input = 0; input < request->layout.input_count; input++)
        if (request->input_sites[input] != JF_SITE_DEVICE)
            return "an input";
    if (request->offsets_site != JF_SITE_DEVICE)
        return "the array of offsets";
    const bool is_large = (size_t)jf_output_count(&request->pass) >
                          JF_LARGEST_HOST_SINK / reducer->program.result->size;
    const jf_site site = request->output_site;
    return site == JF_SITE_CALLBACK || (site != JF_SITE_DEVICE && is_large) ? "the output" : NULL;
}

static jf_status run_with_moves(jf_reducer *reducer, jf_request *request, const char *array) {
    jf_device *device = reducer->context->device;
    const jf_status waited = device->backend->wait(device, request->pass.stream);
    if (waited != JF_OK)
        return jf_fail(waited, "%s is in host memory, so the job must wait: %s", array,
                       jf_last_error());
    return request->job.grouping == JF_GROUPING_GROUPS ? jf_run_mirrored(reducer, request)
                                                       : jf_run_split(reducer, request);
}

static jf_status run_entered(jf_reducer *reducer, jf_request *request, bool must_wait) {
    jf_device *device = reducer->context->device;
    jf_pass *pass = &request->pass;
    JF_TRY(jf_request_read_data(reducer, request));
    if (jf_output_count(pass) == 0)
        return JF_OK;
    const char *array = array_to_move(reducer, request);
    if (array != NULL)
        return run_with_moves(reducer, request, array);

    pass->waits = must_wait || pass->sink_is_on_host;
    return device->backend->run(device, &reducer->kernels, pass);
}

static jf_status run(jf_reducer *reducer, const jf_job *job, bool must_wait) {
    jf_device *device = reducer->context->device;
    jf_request request;
    JF_TRY(jf_request_read_shape(reducer, job, &request));
    JF_TRY(device->backend->enter(device));
    const jf_status status = run_entered(reducer, &request, must_wait);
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

jf_status jf_prepare(jf_reducer *reducer, const jf_job *job, jf_plan *plan) {
    JF_REQUIRE(reducer);
    JF_REQUIRE(job);
    jf_device *device = reducer->context->device;
    jf_request request;
    jf_plan planned;
    JF_TRY(jf_request_read_shape(reducer, job, &request));
    JF_TRY(device->backend->enter(device));
    const jf_status status = device->backend->prepare(device, &reducer->kernels, &request.pass,
                                                      request.job.grouping, &planned);
    device->backend->leave(device);
    JF_TRY(status);
    planned.output_count = jf_output_count(&request.pass);
    return plan != NULL ? jf_sized_write(plan, &planned, sizeof planned, "jf_plan") : JF_OK;
}
