#include "job/stream/mirror.h"

#include "base/numbers.h"
#include "job/grouping.h"
#include "job/stream/loader.h"

typedef struct mirror {
    jf_loader loader;
    jf_load load;
    /* Each input that is copied, as it was, and its elements. */
    jf_layout sources[JF_MAX_INPUTS];
    int64_t counts[JF_MAX_INPUTS];
    /* One allocation on the device. */
    char *memory;
    size_t input_at[JF_MAX_INPUTS], output_at, size;
} mirror;

static size_t reserve(mirror *plan, int64_t count, size_t size) {
    const size_t at = plan->size;
    if ((size_t)count > (size_t)JF_MOST_ELEMENTS / size ||
        __builtin_add_overflow(at, jf_round_up((size_t)count * size, JF_TRAY_ALIGNMENT),
                               &plan->size))
        plan->size = SIZE_MAX;
    return at;
}

/* Gives the request's inputs the strides of their copies. */
static void measure(mirror *plan, const jf_reducer *reducer, jf_request *request) {
    const size_t result_size = reducer->program.result->size;
    jf_layout *layout = &request->layout;
    const int64_t share = JF_MAX(
        (int64_t)(reducer->context->piece_size / (layout->input_count + 1)), JF_MAX_RECORD_SIZE);
    for (size_t input = 0; input < layout->input_count; input++) {
        const int64_t size = layout->inputs[input].element_size;
        jf_layout *source = &plan->sources[input];
        if (request->input_sites[input] == JF_SITE_DEVICE)
            continue;
        *source = jf_layout_of_input(layout, input);
        source->ndim = 0;
        plan->counts[input] = jf_layout_move_axes(layout, input, source);
        jf_layout_simplify(source);
        plan->input_at[input] = reserve(plan, plan->counts[input], (size_t)size);
        plan->load.elements[input] = JF_MIN(plan->counts[input], share / size);
    }
    const int64_t outputs = jf_output_count(&request->pass);
    plan->output_at =
        reserve(plan, request->output_site != JF_SITE_DEVICE ? outputs : 0, result_size);
    plan->load.results = JF_MIN(outputs, share / (int64_t)result_size);
}

static jf_status upload(mirror *plan, size_t input, char *to) {
    const int64_t size = plan->sources[input].inputs[0].element_size;
    const int64_t most = plan->load.elements[input];
    for (int64_t done = 0; done < plan->counts[input]; done += most) {
        JF_TRY(jf_loader_take_tray(&plan->loader));
        JF_TRY(jf_loader_send_input(&plan->loader, input, &plan->sources[input], done,
                                    JF_MIN(most, plan->counts[input] - done), to + done * size));
        JF_TRY(jf_loader_dispatch(&plan->loader, NULL, 0));
    }
    return JF_OK;
}

static jf_status run_on_copies(mirror *plan, jf_reducer *reducer, jf_request *request) {
    jf_device *device = reducer->context->device;
    jf_pass *pass = &request->pass;
    for (size_t input = 0; input < request->layout.input_count; input++) {
        if (request->input_sites[input] == JF_SITE_DEVICE)
            continue;
        request->layout.inputs[input].origin = (uintptr_t)(plan->memory + plan->input_at[input]);
        JF_TRY(upload(plan, input, plan->memory + plan->input_at[input]));
    }
    jf_lower_grouping(request);

    /* The caller's workspace was sized for the strides that the caller's arrays have. */
    pass->workspace = NULL;
    pass->sink_is_on_host = false;
    pass->fault = plan->loader.conveyor->fault;
    if (request->output_site != JF_SITE_DEVICE)
        pass->sink = plan->memory + plan->output_at;
    JF_TRY(device->backend->run(device, &reducer->kernels, pass));

    const int64_t count = jf_output_count(pass);
    for (int64_t done = 0; done < count; done += plan->load.results) {
        JF_TRY(jf_loader_take_tray(&plan->loader));
        JF_TRY(jf_loader_dispatch(&plan->loader,
                                  (char *)pass->sink + (size_t)done * reducer->program.result->size,
                                  JF_MIN(plan->load.results, count - done)));
    }
    return JF_OK;
}

jf_status jf_run_mirrored(jf_reducer *reducer, jf_request *request) {
    jf_device *device = reducer->context->device;
    mirror plan = {0};
    void *memory = NULL;
    measure(&plan, reducer, request);
    JF_TRY(jf_loader_open(&plan.loader, reducer, request, &plan.load));
    jf_status status = device->backend->alloc(device, plan.size, &memory);
    if (status != JF_OK)
        return jf_loader_close(
            &plan.loader,
            jf_fail(status,
                    "a job by keys must fit on the device, and this one needs %zu bytes there: %s",
                    plan.size, jf_last_error()));
    plan.memory = memory;
    status = jf_loader_close(&plan.loader, run_on_copies(&plan, reducer, request));
    const jf_status freed = device->backend->free(device, memory);
    return status != JF_OK ? status : freed;
}
