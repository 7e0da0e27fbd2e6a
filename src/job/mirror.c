#include "job/mirror.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "job/grouping.h"
#include "job/spans.h"

enum {
    GATHERED_BYTES = 32 << 20,
    ALIGNMENT = 256
};

/* An input keeps its strides, unless it has gaps. */
typedef struct input_copy {
    size_t offset;
    jf_span bytes;
    bool is_gathered;
} input_copy;

typedef struct mirror {
    jf_device *device;
    jf_request *request;
    int64_t element_count;
    /* One allocation on the device. */
    char *memory;
    input_copy inputs[JF_MAX_INPUTS];
    size_t offsets_offset, offsets_size, output_offset, output_size, size;
} mirror;

static size_t reserve(mirror *plan, size_t size) {
    const size_t offset = plan->size;
    if (__builtin_add_overflow(offset, jf_round_up(size, ALIGNMENT), &plan->size))
        plan->size = SIZE_MAX;
    return offset;
}

static jf_status measure(mirror *plan, size_t result_size) {
    const jf_request *request = plan->request;
    const jf_cut *cut = &request->pass.cut;
    plan->element_count = cut->length * cut->column_count;
    for (size_t input = 0; input < request->layout.input_count; input++) {
        input_copy *copy = &plan->inputs[input];
        if (!request->is_on_host[input])
            continue;
        JF_TRY(jf_measure_input(&request->layout, input, &copy->bytes));
        const size_t element_size = (size_t)request->layout.inputs[input].element_size;
        const size_t spanned = (size_t)copy->bytes.below + (size_t)copy->bytes.above;
        copy->is_gathered = jf_layout_has_gaps(&request->layout, input);
        copy->offset =
            reserve(plan, copy->is_gathered ? (size_t)plan->element_count * element_size : spanned);
    }
    if (request->has_host_offsets)
        plan->offsets_size = (size_t)(cut->segment_count + 1) * (size_t)cut->offset_size;
    if (request->pass.sink_is_on_host)
        plan->output_size = (size_t)jf_output_count(&request->pass) * result_size;
    plan->offsets_offset = reserve(plan, plan->offsets_size);
    plan->output_offset = reserve(plan, plan->output_size);
    return JF_OK;
}

static jf_status copy(const mirror *plan, void *to, const void *from, size_t size) {
    return size == 0 ? JF_OK
                     : plan->device->backend->copy(plan->device, to, from, size,
                                                   plan->request->pass.stream);
}

static jf_status gather(const mirror *plan, size_t input, char *to) {
    const jf_layout *layout = &plan->request->layout;
    const int64_t size = layout->inputs[input].element_size;
    const int64_t most = JF_MIN(GATHERED_BYTES / size, plan->element_count);
    void *packed = malloc((size_t)(most * size));
    jf_status status = packed != NULL ? JF_OK : jf_out_of_memory();
    for (int64_t done = 0; status == JF_OK && done < plan->element_count; done += most) {
        const int64_t count = JF_MIN(most, plan->element_count - done);
        jf_layout_gather(layout, input, 0, done, count, packed);
        status = copy(plan, to + done * size, packed, (size_t)(count * size));
    }
    free(packed);
    return status;
}

static jf_status upload(const mirror *plan, size_t input) {
    jf_layout *layout = &plan->request->layout;
    const jf_span *bytes = &plan->inputs[input].bytes;
    char *to = plan->memory + plan->inputs[input].offset;
    if (plan->inputs[input].is_gathered) {
        JF_TRY(gather(plan, input, to));
        layout->inputs[input].origin = (uintptr_t)to;
        jf_layout_pack(layout, input);
        return JF_OK;
    }
    layout->inputs[input].origin = (uintptr_t)(to + bytes->below);
    return copy(plan, to, (const char *)bytes->address - bytes->below,
                (size_t)(bytes->below + bytes->above));
}

static jf_status run_on_copies(const mirror *plan, jf_reducer *reducer) {
    jf_request *request = plan->request;
    jf_pass *pass = &request->pass;
    for (size_t input = 0; input < request->layout.input_count; input++)
        if (request->is_on_host[input])
            JF_TRY(upload(plan, input));
    JF_TRY(
        copy(plan, plan->memory + plan->offsets_offset, request->job.offsets, plan->offsets_size));
    if (request->has_host_offsets)
        request->job.offsets = plan->memory + plan->offsets_offset;
    jf_lower_grouping(request);

    /* The caller's workspace was sized for the strides that the caller's arrays have. */
    pass->workspace = NULL;
    if (pass->sink_is_on_host)
        pass->sink = plan->memory + plan->output_offset;
    pass->sink_is_on_host = false;
    JF_TRY(plan->device->backend->run(plan->device, &reducer->kernels, pass));
    JF_TRY(copy(plan, request->job.output, pass->sink, plan->output_size));
    return plan->device->backend->wait(plan->device, pass->stream);
}

jf_status jf_run_mirrored(jf_reducer *reducer, jf_request *request) {
    jf_device *device = reducer->context->device;
    mirror plan = {.device = device, .request = request};
    void *memory = NULL;
    JF_TRY(measure(&plan, reducer->program.result->size));
    const jf_status allocated = device->backend->alloc(device, plan.size, &memory);
    if (allocated != JF_OK)
        return jf_fail(allocated, "this job's arrays in host memory must fit on the device: %s",
                       jf_last_error());
    plan.memory = memory;
    const jf_status status = run_on_copies(&plan, reducer);
    const jf_status freed = device->backend->free(device, memory);
    return status != JF_OK ? status : freed;
}
