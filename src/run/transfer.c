#include "run/transfer.h"

#include <string.h>

#include "backend/gather.h"
#include "base/numbers.h"
#include "plan/rewrite.h"
#include "run/reading.h"

enum {
    /* Measured on an H100; docs/performance.md. */
    MOST_THREADS = 16,
    SHARE_BYTES = 512 << 10,
    LEAST_SHARES = 8
};

static jf_device *device_of(const jf_transfer *transfer) {
    return jf_device_of(transfer->task);
}

static size_t result_bytes(const jf_transfer *transfer, int64_t count) {
    return (size_t)count * jf_output_size(transfer->task);
}

static size_t reserve(size_t *size, size_t bytes) {
    const size_t at = *size;
    *size += jf_round_up(bytes, JF_BUFFER_ALIGNMENT);
    return at;
}

jf_status jf_transfer_open(jf_transfer *transfer, const jf_task *task, const jf_room *room) {
    jf_device *device = jf_device_of(task);
    *transfer =
        (jf_transfer){.task = task, .bindings = task->bindings, .calls = device->backend->staging};
    size_t size = 0;
    for (size_t input = 0; input < jf_input_count(&task->problem); input++)
        transfer->input_at[input] =
            reserve(&size, (size_t)(room->elements[input] *
                                    task->problem.positions.inputs[input].element_size));
    transfer->offsets_at = reserve(&size, (size_t)room->offsets * sizeof(int64_t));
    transfer->shifts_at = reserve(
        &size, task->problem.cut.shifts != NULL ? (size_t)room->offsets * sizeof(jf_shift) : 0);
    transfer->results_at = reserve(
        &size, task->output_site != JF_SITE_DEVICE ? result_bytes(transfer, room->results) : 0);

    /* This also refuses a stream that is being captured, before allocating would spoil it. */
    JF_TRY(device->backend->wait(device, task->bindings.stream));
    JF_TRY(transfer->calls->open(device, size, jf_round_up(room->stack_size, JF_BUFFER_ALIGNMENT),
                                 task->bindings.stream, &transfer->staging));
    *transfer->staging->fault = 0;

    /* The caller's workspace was sized for the whole task on the device, not for its parts. */
    transfer->bindings.workspace = NULL;
    transfer->bindings.sink_is_on_host = transfer->bindings.waits = false;
    transfer->bindings.fault = transfer->staging->fault;
    return JF_OK;
}

jf_status jf_transfer_run(const jf_transfer *transfer, const jf_problem *problem, void *sink) {
    jf_bindings bindings = transfer->bindings;
    bindings.sink = sink;
    return jf_run_on_device(transfer->task->kernels, problem, &bindings);
}

jf_stack jf_transfer_stack(const jf_transfer *transfer, int64_t column_count, int64_t first) {
    return (jf_stack){.kernels = transfer->task->kernels,
                      .bindings = &transfer->bindings,
                      .block_size = transfer->task->problem.block_size,
                      .rows = transfer->staging->stack_memory,
                      .column_count = column_count,
                      .first_g = transfer->results_dispatched,
                      .first = first,
                      .end = first};
}

/* ---- Results ---- */

static jf_status deliver_run(const jf_transfer *transfer, const void *results, int64_t first,
                             int64_t count) {
    const jf_task *task = transfer->task;
    int error = 0;
    if (task->write_at != NULL)
        error = task->write_at(task->user, first, results, (size_t)count);
    else if (task->write != NULL)
        error = task->write(task->user, results, (size_t)count);
    else if (task->output_site == JF_SITE_FIELDS)
        jf_spread_results(task->host_fields, task->kernels->program->result, results, first, count);
    else
        memcpy((char *)task->bindings.sink + result_bytes(transfer, first), results,
               result_bytes(transfer, count));
    if (error != 0)
        return jf_fail(jf_errno_status(error, JF_ERROR_FILE), "can't write the results: %s",
                       jf_describe_errno(error));
    return JF_OK;
}

static jf_status deliver(const jf_transfer *transfer, size_t buffer) {
    const jf_layout *outputs = &transfer->outputs_owed[buffer];
    const size_t last = outputs->ndim - 1;
    const int64_t run = outputs->inputs[0].strides[last] == 1 ? outputs->extents[last] : 1;
    const char *results = transfer->staging->on_host[buffer] + transfer->results_at;
    for (int64_t done = 0; done < transfer->results_owed[buffer]; done += run)
        JF_TRY(deliver_run(transfer, results + result_bytes(transfer, done),
                           (int64_t)outputs->inputs[0].origin + jf_layout_offset(outputs, 0, done),
                           run));
    return JF_OK;
}

static jf_status take_fault(const jf_transfer *transfer) {
    return jf_report_fault(transfer->task->kernels->program,
                           jf_take_fault(transfer->staging->fault));
}

jf_status jf_transfer_take_buffer(jf_transfer *transfer) {
    const size_t buffer = transfer->buffer = (transfer->buffer + 1) % JF_BUFFERS;
    if (!transfer->is_out[buffer])
        return JF_OK;
    transfer->is_out[buffer] = false;
    JF_TRY(transfer->calls->await(transfer->staging, buffer));
    JF_TRY(take_fault(transfer));
    return deliver(transfer, buffer);
}

void *jf_transfer_sink(const jf_transfer *transfer) {
    if (transfer->task->output_site == JF_SITE_DEVICE && transfer->bindings.fields == NULL)
        return (char *)transfer->task->bindings.sink +
               result_bytes(transfer, transfer->results_dispatched);
    return transfer->staging->on_device[transfer->buffer] + transfer->results_at;
}

jf_status jf_transfer_dispatch(jf_transfer *transfer, const void *results, int64_t count) {
    const jf_layout next = {1, {count}, 1, {{(uintptr_t)transfer->results_dispatched, 1, {1}}}};
    return jf_transfer_dispatch_to(transfer, results, &next);
}

jf_status jf_transfer_dispatch_to(jf_transfer *transfer, const void *results,
                                  const jf_layout *outputs) {
    const size_t buffer = transfer->buffer;
    const int64_t count = jf_layout_count(outputs);
    transfer->outputs_owed[buffer] = *outputs;
    transfer->results_dispatched += count;
    transfer->results_owed[buffer] = transfer->task->output_site != JF_SITE_DEVICE ? count : 0;
    transfer->is_out[buffer] = true;
    return transfer->calls->dispatch(
        transfer->staging, buffer, transfer->staging->on_host[buffer] + transfer->results_at,
        results, result_bytes(transfer, transfer->results_owed[buffer]));
}

jf_status jf_transfer_finish(jf_transfer *transfer, const jf_stack *stack) {
    JF_TRY(jf_transfer_take_buffer(transfer));
    void *results = jf_transfer_sink(transfer);
    JF_TRY(jf_stack_finish(stack, transfer->task->problem.finishes, results));
    return jf_transfer_dispatch(transfer, results, stack->column_count);
}

jf_status jf_transfer_close(jf_transfer *transfer, jf_status status) {
    for (size_t buffer = 0; buffer < JF_BUFFERS && status == JF_OK; buffer++)
        status = jf_transfer_take_buffer(transfer);
    if (status == JF_OK)
        status = take_fault(transfer);
    jf_pool_stop(transfer->pool);
    transfer->calls->close(device_of(transfer), transfer->staging);
    return status;
}

/* ---- Inputs ---- */

int64_t jf_sent_element_size(const jf_task *task) {
    int64_t size = 0;
    for (size_t input = 0; input < jf_input_count(&task->problem); input++)
        if (task->input_sites[input] != JF_SITE_DEVICE)
            size += task->problem.positions.inputs[input].element_size;
    return size;
}

typedef struct gathering {
    const jf_task *task;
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
        if (work->task->input_sites[work->input] == JF_SITE_CALLBACK)
            error = jf_read_elements(work->task, work->input, work->source, work->first + done,
                                     count, to);
        else
            jf_gather(work->source, 0, 0, work->first + done, count, to);
        if (error != 0)
            work->error = error;
    }
}

/* A transposing gather reads longer runs from a larger share, so it gets one for each thread. */
static jf_status gather(jf_transfer *transfer, gathering *work) {
    const int64_t threads = (int64_t)JF_MIN(device_of(transfer)->threads, MOST_THREADS);
    const int64_t least = SHARE_BYTES / work->source->inputs[0].element_size;
    const bool is_large = work->count >= LEAST_SHARES * least;
    work->share = jf_layout_is_packed(work->source, 0)
                      ? least
                      : jf_divide_up(work->count, is_large ? threads : 1);
    if (is_large && transfer->pool == NULL)
        transfer->pool = jf_pool_start((size_t)threads);
    jf_pool_run(is_large ? transfer->pool : NULL, take_shares, work);
    if (work->error != 0)
        return jf_fail(jf_errno_status(work->error, JF_ERROR_FILE), "can't read input '%s': %s",
                       jf_input_name(transfer->task->kernels->program, work->input),
                       jf_describe_errno(work->error));
    return JF_OK;
}

char *jf_transfer_room(const jf_transfer *transfer, size_t input) {
    return transfer->staging->on_device[transfer->buffer] + transfer->input_at[input];
}

jf_status jf_transfer_send_input(jf_transfer *transfer, size_t input, const jf_layout *source,
                                 int64_t first, int64_t count, void *to) {
    const jf_view *view = &source->inputs[0];
    const size_t size = (size_t)(count * view->element_size);
    if (transfer->task->input_sites[input] == JF_SITE_PINNED && jf_layout_is_packed(source, 0))
        return transfer->calls->send(transfer->staging, to, jf_view_element(view, first), size);
    gathering work = {
        transfer->task,
        input,
        source,
        first,
        count,
        .packed = transfer->staging->on_host[transfer->buffer] + transfer->input_at[input]};
    JF_TRY(gather(transfer, &work));
    return transfer->calls->send(transfer->staging, to, work.packed, size);
}

jf_status jf_transfer_send_box(jf_transfer *transfer, jf_problem *chunk) {
    for (size_t input = 0; input < jf_input_count(chunk); input++) {
        if (transfer->task->input_sites[input] == JF_SITE_DEVICE)
            continue;
        jf_layout source;
        char *room = jf_transfer_room(transfer, input);
        const int64_t count = jf_lay_out_copy(chunk, input, &source);
        chunk->positions.inputs[input].origin = (uintptr_t)room;
        JF_TRY(jf_transfer_send_input(transfer, input, &source, 0, count, room));
    }
    return JF_OK;
}

jf_status jf_transfer_send_offsets(jf_transfer *transfer, const jf_cut *window, int64_t first,
                                   jf_cut *cut) {
    int64_t *offsets =
        (int64_t *)(transfer->staging->on_host[transfer->buffer] + transfer->offsets_at);
    char *to = transfer->staging->on_device[transfer->buffer] + transfer->offsets_at;
    const int64_t start = jf_segment_start(window, first);
    for (int64_t k = 0; k <= cut->segment_count; k++)
        offsets[k] = jf_segment_start(window, first + k) - start;
    if (window->shifts != NULL) {
        const size_t size = (size_t)cut->segment_count * sizeof *cut->shifts;
        char *shifts = transfer->staging->on_device[transfer->buffer] + transfer->shifts_at;
        cut->shifts = (const jf_shift *)shifts;
        JF_TRY(transfer->calls->send(
            transfer->staging, shifts,
            memcpy(transfer->staging->on_host[transfer->buffer] + transfer->shifts_at,
                   window->shifts + first, size),
            size));
    }
    cut->offsets = to;
    cut->offset_size = sizeof *offsets;
    return transfer->calls->send(transfer->staging, to, offsets,
                                 (size_t)(cut->segment_count + 1) * sizeof *offsets);
}
