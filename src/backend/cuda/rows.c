#include "backend/cuda/rows.h"

#include <string.h>

#include "backend/cuda/device.h"
#include "backend/cuda/schedule.h"
#include "base/numbers.h"

_Static_assert(JF_KERNEL_MAX_INPUTS == JF_MAX_INPUTS && JF_KERNEL_MAX_DIMS == JF_MAX_DIMS,
               "the kernel's limits are the header's");

/* A pass, with its kernel chosen and its launches worked out. */
typedef struct rows_call {
    const jf_pass *pass;
    jf_kernel_kind kind;
    const jf_cuda_kernel *kernel;
    jf_occupancy occupancy;
    jf_capacity capacity;
    jf_schedule schedule;
    bool may_start_early; /* see templates/cuda/overlap.cuh */
} rows_call;

static bool suits_vector_loader(const jf_kernel_set *kernels, const jf_pass *pass) {
    const jf_layout *layout = pass->layout;
    for (size_t input = 0; pass->accumulators == NULL && input < layout->input_count; input++) {
        const uintptr_t first = (uintptr_t)jf_view_element(&layout->inputs[input], pass->first);
        const jf_member *declared = &kernels->program->inputs.members[input];
        if (!jf_layout_is_packed(layout, input) ||
            first % jf_vector_alignment(&kernels->tuning, declared) != 0)
            return false;
    }
    return true;
}

static jf_kernel_kind choose_kind(const jf_kernel_set *kernels, const jf_pass *pass) {
    return suits_vector_loader(kernels, pass) ? JF_KERNEL_ROWS : JF_KERNEL_ROWS_STRIDED;
}

static jf_status set_up(const jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                        jf_kernel_kind kind, rows_call *call) {
    const int compiled = pass->block_size > 0 ? pass->block_size : kernels->tuning.block_size;
    void *loaded = NULL;
    JF_TRY(jf_get_kernel(kernels, (jf_variant){kind, compiled}, &loaded));
    call->pass = pass;
    call->kind = kind;
    call->kernel = loaded;
    call->occupancy = pass->block_size > 0 ? call->kernel->as_compiled : call->kernel->best;

    const jf_problem problem = {pass->length, pass->accumulators != NULL,
                                kernels->program->acc_size, pass->strategy};
    call->capacity =
        (jf_capacity){call->occupancy.block_size,
                      call->occupancy.blocks_per_multiprocessor * (int64_t)device->info.processors};
    return jf_make_schedule(problem, &kernels->tuning, call->capacity, &call->schedule);
}

static bool needs_seed(const rows_call *call) {
    return call->schedule.launches[0].handover == JF_HANDOVER_ATOMIC;
}

jf_status jf_cuda_prepare_rows(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                               jf_plan *plan) {
    const jf_kernel_kind kind = choose_kind(kernels, pass);
    rows_call call;
    JF_TRY(set_up(device, kernels, pass, kind, &call));
    const jf_occupancy occupancy = call.occupancy;
    const jf_launch *first = &call.schedule.launches[0];
    *plan = (jf_plan){
        .kernel = jf_kernel_names[kind],
        .block_size = (size_t)occupancy.block_size,
        .grid_size = (size_t)first->grid,
        .piece_length = (int64_t)(occupancy.block_size / JF_WARP_SIZE) << first->span_shift,
        .launches = call.schedule.launch_count + needs_seed(&call),
        .registers = (size_t)call.kernel->registers,
        .occupancy = (double)(occupancy.block_size * occupancy.blocks_per_multiprocessor) /
                     ((const jf_cuda_device *)device)->threads_per_multiprocessor,
        .workspace_size = call.schedule.workspace_size,
        .strategy = call.schedule.strategy};

    /* With no inputs there is no layout that could call for the other loader. */
    if (pass->layout->input_count > 0) {
        JF_TRY(set_up(device, kernels, pass,
                      kind == JF_KERNEL_ROWS ? JF_KERNEL_ROWS_STRIDED : JF_KERNEL_ROWS, &call));
        plan->workspace_size = JF_MAX(plan->workspace_size, call.schedule.workspace_size);
    }
    return JF_OK;
}

/* Granlund and Montgomery's rounded-up reciprocal, exact for dividends under 2^62. */
static void set_divisor(jf_kernel_axis *axis, int64_t extent) {
    __extension__ typedef unsigned __int128 wide;
    axis->extent = extent;
    axis->shift = jf_log2((uint64_t)jf_power_of_two_at_least(extent));
    axis->multiplier =
        (uint64_t)(((wide)1 << (62 + axis->shift)) / (uint64_t)JF_MAX(extent, 1)) + 1;
}

static void describe_layout(const jf_layout *layout, jf_kernel_layout *described) {
    *described = (jf_kernel_layout){.ndim = (int)layout->ndim};
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        set_divisor(&described->axes[axis], layout->extents[axis]);
        for (size_t input = 0; input < layout->input_count; input++)
            described->axes[axis].strides[input] = layout->inputs[input].strides[axis];
    }
}

static jf_status launch(const rows_call *call, int64_t grid, const jf_rows_arguments *arguments) {
    static const char nothing[JF_MAX_RECORD_SIZE];
    const jf_pass *pass = call->pass;
    const void *values[] = {arguments, pass->params, pass->init != NULL ? pass->init : nothing,
                            nothing};
    jf_kernel_layout layout;
    if (call->kind == JF_KERNEL_ROWS_STRIDED) {
        describe_layout(pass->layout, &layout);
        values[3] = &layout;
    }
    const unsigned block = (unsigned)call->occupancy.block_size;
    if (!call->may_start_early)
        return jf_cuda_check(launch(call->kernel->function, (unsigned)grid, 1, 1, block, 1, 1, 0,
                                    pass->stream, values, NULL),
                             "launching a kernel");
    static const jf_cuda_launch_attribute early = {JF_CUDA_LAUNCH_MAY_START_EARLY, {1}};
    const jf_cuda_launch shape = {{(unsigned)grid, 1, 1}, {block, 1, 1}, 0,
                                  pass->stream,           &early,        1};
    return jf_cuda_check(launch_with(&shape, call->kernel->function, values, NULL),
                         "launching a kernel");
}

static jf_status enqueue(const rows_call *call, char *workspace, void *sink) {
    const jf_pass *pass = call->pass;
    const jf_schedule *schedule = &call->schedule;
    if (needs_seed(call)) {
        /* The fold of no elements is the identity. */
        const jf_rows_arguments seed = {.sink = workspace + schedule->launches[0].partials_offset};
        JF_TRY(launch(call, 1, &seed));
    }

    jf_rows_arguments arguments = {
        .accumulators = pass->accumulators,
        .first = pass->first,
        .prefetching_blocks = call->may_start_early ? (unsigned)call->capacity.resident_blocks : 0,
        .ticket = (unsigned *)(void *)workspace,
        .finishes = pass->finishes,
        .has_init = pass->init != NULL,
        .sink = sink,
        .group_length = pass->group_length};
    for (size_t input = 0; input < pass->layout->input_count; input++)
        arguments.inputs[input] = (const char *)pass->layout->inputs[input].origin;
    for (size_t k = 0; k < schedule->launch_count; k++) {
        const jf_launch *step = &schedule->launches[k];
        arguments.length = step->length;
        arguments.span_shift = step->span_shift;
        arguments.last_span_shift = step->last_span_shift;
        arguments.handover = step->handover;
        arguments.partials = workspace != NULL ? workspace + step->partials_offset : NULL;
        JF_TRY(launch(call, step->grid, &arguments));
        arguments.accumulators = arguments.partials;
    }
    return JF_OK;
}

/* The caller's workspace may hold anything, so its ticket is cleared first. */
static jf_status enqueue_in(const rows_call *call, const jf_scratch *scratch, void *sink) {
    const jf_pass *pass = call->pass;
    const jf_schedule *schedule = &call->schedule;
    if (pass->workspace == NULL)
        return enqueue(call, scratch != NULL ? scratch->memory : NULL, sink);
    if (pass->workspace_size < schedule->workspace_size)
        return jf_fail(JF_ERROR_ARGUMENT, "the workspace has %zu bytes, but this job needs %zu",
                       pass->workspace_size, schedule->workspace_size);
    if (schedule->launches[schedule->launch_count - 1].handover != JF_HANDOVER_NONE)
        JF_TRY(jf_cuda_check(set_words(pass->workspace, 0, 1, pass->stream),
                             "clearing the workspace"));
    return enqueue(call, pass->workspace, sink);
}

/* The kernel writes straight to pinned host memory, which is quicker than a copy after it. */
static jf_status run_to_host(const rows_call *call, jf_scratch *scratch, size_t size) {
    if (scratch->pinned_result == NULL)
        JF_TRY(jf_cuda_check(alloc_pinned(&scratch->pinned_result, 2 * (size_t)JF_MAX_RECORD_SIZE),
                             "allocating pinned memory"));
    JF_TRY(enqueue_in(call, scratch, scratch->pinned_result));
    JF_TRY(jf_cuda_check(wait_stream(call->pass->stream), "waiting for the result"));
    memcpy(call->pass->sink, scratch->pinned_result, size);
    return JF_OK;
}

jf_status jf_cuda_run_rows(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass) {
    jf_cuda_device *gpu = (jf_cuda_device *)device;
    bool is_capturing = false;
    rows_call call;
    JF_TRY(jf_cuda_inspect_stream(gpu, pass->stream, &is_capturing));
    JF_TRY(set_up(device, kernels, pass, choose_kind(kernels, pass), &call));
    /* Older drivers can't put such a launch in a graph. */
    call.may_start_early = call.kernel->awaits_previous_launch && !is_capturing;
    const size_t size = pass->workspace == NULL ? call.schedule.workspace_size : 0;
    if (size == 0 && !pass->sink_is_on_host)
        return enqueue_in(&call, NULL, pass->sink);
    if (is_capturing)
        return jf_fail(JF_ERROR_ARGUMENT, "a job on a stream that is being captured needs %s",
                       pass->sink_is_on_host ? "its output in device memory"
                                             : "a workspace, of the size that jf_prepare gives");

    const jf_program *program = kernels->program;
    jf_scratch *scratch = NULL;
    JF_TRY(jf_scratch_acquire(&gpu->scratch, pass->stream, size, &scratch));
    const jf_status status =
        pass->sink_is_on_host
            ? run_to_host(&call, scratch,
                          pass->finishes ? program->result->size : program->acc_size)
            : enqueue_in(&call, scratch, pass->sink);
    jf_scratch_release(&gpu->scratch, scratch, pass->stream,
                       status == JF_OK && pass->sink_is_on_host);
    return status;
}
