#include "job/staging.h"

#include <stdlib.h>

#include "base/numbers.h"

enum {
    MOST_PIECE_BYTES = 32 << 20,
    BUFFER_ALIGNMENT = 256
};

typedef struct stage {
    jf_reducer *reducer;
    jf_device *device;
    const jf_request *request;
    int64_t piece_length, piece_count;
    /* One allocation on the device: a piece of each host input, then an accumulator a piece. */
    char *memory;
    size_t input_offsets[JF_MAX_INPUTS], accs_offset, size;
    void *gathered; /* on the host: a piece of the largest input that is not packed */
    size_t gathered_size;
} stage;

static void measure(stage *plan) {
    const jf_request *request = plan->request;
    const jf_layout *layout = request->pass.layout;
    int64_t element_size = 0;
    for (size_t input = 0; input < layout->input_count; input++)
        if (request->is_on_host[input] && !jf_layout_is_constant(layout, input))
            element_size += layout->inputs[input].element_size;
    plan->piece_length = request->pass.length;
    if (element_size > 0)
        plan->piece_length =
            JF_MIN(plan->piece_length, jf_power_of_two_at_most(MOST_PIECE_BYTES / element_size));
    plan->piece_count = jf_divide_up(request->pass.length, plan->piece_length);

    for (size_t input = 0; input < layout->input_count; input++) {
        if (!request->is_on_host[input])
            continue;
        const bool is_constant = jf_layout_is_constant(layout, input);
        const size_t size =
            (size_t)(layout->inputs[input].element_size * (is_constant ? 1 : plan->piece_length));
        plan->input_offsets[input] = plan->size;
        plan->size += jf_round_up(size, BUFFER_ALIGNMENT);
        if (!is_constant && !jf_layout_is_packed(layout, input))
            plan->gathered_size = JF_MAX(plan->gathered_size, size);
    }
    plan->accs_offset = plan->size;
    plan->size += (size_t)plan->piece_count * plan->reducer->program.acc_size;
}

/* Copies one input's part of a pass to the device, and points `staged` at the copy. */
static jf_status upload(const stage *plan, const jf_pass *pass, size_t input, jf_layout *staged) {
    const jf_layout *layout = plan->request->pass.layout;
    const jf_view *view = &layout->inputs[input];
    char *to = plan->memory + plan->input_offsets[input];
    const void *from = (const void *)view->origin;
    int64_t count = 1;
    staged->inputs[input].origin = (uintptr_t)to;
    if (!jf_layout_is_constant(layout, input)) {
        count = pass->length;
        from = jf_view_element(view, pass->first);
        if (!jf_layout_is_packed(layout, input)) {
            jf_layout_gather(layout, input, 0, pass->first, count, plan->gathered);
            from = plan->gathered;
        }
        staged->inputs[input].origin -= (uintptr_t)pass->first * (uintptr_t)view->element_size;
        jf_layout_pack(staged, input);
    }
    return plan->device->backend->copy(plan->device, to, from, (size_t)(count * view->element_size),
                                       pass->stream);
}

static jf_status fold_piece(const stage *plan, jf_pass pass, int64_t piece) {
    jf_layout staged = *plan->request->pass.layout;
    pass.layout = &staged;
    pass.first = piece * plan->piece_length;
    pass.length = JF_MIN(plan->piece_length, pass.length - pass.first);
    for (size_t input = 0; input < staged.input_count; input++)
        if (plan->request->is_on_host[input])
            JF_TRY(upload(plan, &pass, input, &staged));
    jf_layout_simplify(&staged);

    if (plan->piece_count > 1) {
        pass.sink =
            plan->memory + plan->accs_offset + (size_t)piece * plan->reducer->program.acc_size;
        pass.sink_is_on_host = false;
        pass.finishes = false;
    }
    return plan->device->backend->run(plan->device, &plan->reducer->kernels, &pass);
}

static jf_status fold_pieces(const stage *plan) {
    /* The caller's workspace was sized for the whole job as one pass, not for these. */
    jf_pass whole = plan->request->pass;
    whole.workspace = NULL;
    for (int64_t piece = 0; piece < plan->piece_count; piece++)
        JF_TRY(fold_piece(plan, whole, piece));
    if (plan->piece_count > 1) {
        whole.accumulators = plan->memory + plan->accs_offset;
        whole.length = plan->piece_count;
        whole.strategy = JF_STRATEGY_AUTO;
        JF_TRY(plan->device->backend->run(plan->device, &plan->reducer->kernels, &whole));
    }
    return plan->device->backend->wait(plan->device, whole.stream);
}

jf_status jf_run_staged(jf_reducer *reducer, const jf_request *request) {
    jf_device *device = reducer->context->device;
    stage plan = {.reducer = reducer, .device = device, .request = request};
    measure(&plan);
    if (plan.gathered_size > 0 && (plan.gathered = malloc(plan.gathered_size)) == NULL)
        return jf_out_of_memory();

    void *memory = NULL;
    jf_status status = device->backend->alloc(device, plan.size, &memory);
    if (status == JF_OK) {
        plan.memory = memory;
        status = fold_pieces(&plan);
        const jf_status freed = device->backend->free(device, memory);
        status = status != JF_OK ? status : freed;
    }
    free(plan.gathered);
    return status;
}
