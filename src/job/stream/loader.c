#include "job/stream/loader.h"

#include <string.h>

#include "base/numbers.h"
#include "job/stream/reading.h"

enum {
    /* Measured on an H100; docs/performance.md. */
    MOST_THREADS = 16,
    SHARE_BYTES = 512 << 10,
    LEAST_SHARES = 8
};

static jf_device *device_of(const jf_loader *loader) {
    return loader->reducer->context->device;
}

static size_t result_bytes(const jf_loader *loader, int64_t count) {
    return (size_t)count * loader->reducer->program.result->size;
}

static size_t reserve(size_t *size, size_t bytes) {
    const size_t at = *size;
    *size += jf_round_up(bytes, JF_TRAY_ALIGNMENT);
    return at;
}

jf_status jf_loader_open(jf_loader *loader, jf_reducer *reducer, const jf_request *request,
                         const jf_load *load) {
    jf_device *device = reducer->context->device;
    *loader =
        (jf_loader){.reducer = reducer, .request = request, .calls = device->backend->conveyor};
    size_t size = 0;
    for (size_t input = 0; input < request->layout.input_count; input++)
        loader->input_at[input] = reserve(
            &size, (size_t)(load->elements[input] * request->layout.inputs[input].element_size));
    loader->offsets_at = reserve(&size, (size_t)load->offsets * sizeof(int64_t));
    loader->results_at = reserve(
        &size, request->output_site != JF_SITE_DEVICE ? result_bytes(loader, load->results) : 0);

    /* This also refuses a stream that is being captured, before allocating would spoil it. */
    JF_TRY(device->backend->wait(device, request->job.stream));
    JF_TRY(loader->calls->open(device, size, jf_round_up(load->shelf_size, JF_TRAY_ALIGNMENT),
                               request->job.stream, &loader->conveyor));
    *loader->conveyor->fault = 0;
    return JF_OK;
}

/* ---- Results ---- */

static jf_status deliver(jf_loader *loader, const void *results, int64_t count) {
    const jf_job *job = &loader->request->job;
    const size_t done = result_bytes(loader, loader->results_delivered);
    loader->results_delivered += count;
    if (job->write == NULL) {
        memcpy((char *)job->output + done, results, result_bytes(loader, count));
        return JF_OK;
    }
    const int error = job->write(job->user, results, (size_t)count);
    if (error != 0)
        return jf_fail(jf_errno_status(error, JF_ERROR_FILE), "can't write the results: %s",
                       jf_describe_errno(error));
    return JF_OK;
}

static jf_status take_fault(const jf_loader *loader) {
    return jf_report_fault(&loader->reducer->program, jf_take_fault(loader->conveyor->fault));
}

jf_status jf_loader_take_tray(jf_loader *loader) {
    const size_t tray = loader->tray = (loader->tray + 1) % JF_TRAYS;
    if (!loader->is_out[tray])
        return JF_OK;
    loader->is_out[tray] = false;
    JF_TRY(loader->calls->await(loader->conveyor, tray));
    JF_TRY(take_fault(loader));
    if (loader->results_owed[tray] == 0)
        return JF_OK;
    return deliver(loader, loader->conveyor->on_host[tray] + loader->results_at,
                   loader->results_owed[tray]);
}

void *jf_loader_sink(const jf_loader *loader) {
    if (loader->request->output_site == JF_SITE_DEVICE)
        return (char *)loader->request->job.output +
               result_bytes(loader, loader->results_dispatched);
    return loader->conveyor->on_device[loader->tray] + loader->results_at;
}

jf_status jf_loader_dispatch(jf_loader *loader, const void *results, int64_t count) {
    const size_t tray = loader->tray;
    loader->results_dispatched += count;
    loader->results_owed[tray] = loader->request->output_site != JF_SITE_DEVICE ? count : 0;
    loader->is_out[tray] = true;
    return loader->calls->dispatch(loader->conveyor, tray,
                                   loader->conveyor->on_host[tray] + loader->results_at, results,
                                   result_bytes(loader, loader->results_owed[tray]));
}

jf_status jf_loader_close(jf_loader *loader, jf_status status) {
    for (size_t tray = 0; tray < JF_TRAYS && status == JF_OK; tray++)
        status = jf_loader_take_tray(loader);
    if (status == JF_OK)
        status = take_fault(loader);
    jf_crew_stop(loader->crew);
    loader->calls->close(device_of(loader), loader->conveyor);
    return status;
}

/* ---- Inputs ---- */

typedef struct gathering {
    const jf_request *request;
    size_t input;
    const jf_layout *source;
    int64_t first, count, share;
    char *packed;
    atomic_int_fast64_t taken;
    atomic_int error;
} gathering;

static void take_shares(void *opaque) {
    gathering *work = opaque;
    for (int64_t done = 0;
         work->error == 0 && (done = atomic_fetch_add(&work->taken, work->share)) < work->count;) {
        const int64_t count = JF_MIN(work->share, work->count - done);
        char *to = work->packed + done * work->source->inputs[0].element_size;
        int error = 0;
        if (work->request->input_sites[work->input] == JF_SITE_CALLBACK)
            error = jf_read_elements(&work->request->job, work->input, work->source,
                                     work->first + done, count, to);
        else
            jf_layout_gather(work->source, 0, 0, work->first + done, count, to);
        if (error != 0)
            work->error = error;
    }
}

/* A transposing gather reads longer runs from a larger share, so it gets one for each thread. */
static jf_status gather(jf_loader *loader, gathering *work) {
    const int64_t threads = (int64_t)JF_MIN(loader->reducer->context->threads, MOST_THREADS);
    const int64_t least = SHARE_BYTES / work->source->inputs[0].element_size;
    const bool is_large = work->count >= LEAST_SHARES * least;
    work->share = jf_layout_is_packed(work->source, 0)
                      ? least
                      : jf_divide_up(work->count, is_large ? threads : 1);
    if (is_large && loader->crew == NULL)
        loader->crew = jf_crew_start((size_t)threads);
    jf_crew_run(is_large ? loader->crew : NULL, take_shares, work);
    if (work->error != 0)
        return jf_fail(jf_errno_status(work->error, JF_ERROR_FILE), "can't read input '%s': %s",
                       loader->reducer->program.inputs.members[work->input].name,
                       jf_describe_errno(work->error));
    return JF_OK;
}

char *jf_loader_room(const jf_loader *loader, size_t input) {
    return loader->conveyor->on_device[loader->tray] + loader->input_at[input];
}

jf_status jf_loader_send_input(jf_loader *loader, size_t input, const jf_layout *source,
                               int64_t first, int64_t count, void *to) {
    const jf_view *view = &source->inputs[0];
    const size_t size = (size_t)(count * view->element_size);
    if (loader->request->input_sites[input] == JF_SITE_PINNED && jf_layout_is_packed(source, 0))
        return loader->calls->send(loader->conveyor, to, jf_view_element(view, first), size);
    gathering work = {loader->request,
                      input,
                      source,
                      first,
                      count,
                      .packed = loader->conveyor->on_host[loader->tray] + loader->input_at[input]};
    JF_TRY(gather(loader, &work));
    return loader->calls->send(loader->conveyor, to, work.packed, size);
}

jf_status jf_loader_send_offsets(jf_loader *loader, const jf_cut *window, int64_t first,
                                 jf_cut *cut) {
    int64_t *offsets = (int64_t *)(loader->conveyor->on_host[loader->tray] + loader->offsets_at);
    char *to = loader->conveyor->on_device[loader->tray] + loader->offsets_at;
    const int64_t start = jf_segment_start(window, first);
    for (int64_t k = 0; k <= cut->segment_count; k++)
        offsets[k] = jf_segment_start(window, first + k) - start;
    cut->offsets = to;
    cut->offset_size = sizeof *offsets;
    return loader->calls->send(loader->conveyor, to, offsets,
                               (size_t)(cut->segment_count + 1) * sizeof *offsets);
}
