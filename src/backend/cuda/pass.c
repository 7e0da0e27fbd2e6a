#include "backend/cuda/pass.h"

#include <string.h>

#include "backend/cuda/call.h"
#include "base/numbers.h"
#include "base/system.h"

static const double LONGEST_SPIN_MILLISECONDS = 0.05;

static jf_kernel_kind choose_family(const jf_tuning *tuning, const jf_pass *pass) {
    const jf_cut *cut = &pass->cut;
    if (pass->columns != NULL)
        return JF_KERNEL_COLUMNS;
    const bool are_short = cut->segment_count > 1 && cut->every <= JF_WARP_SIZE * tuning->chunk;
    return cut->offset_size != 0 || are_short ? JF_KERNEL_RAGGED : JF_KERNEL_ROWS;
}

/* Whether steps along the first `axes` keep an input aligned. */
static bool steps_aligned(const jf_layout *layout, size_t axes, size_t input, int64_t alignment) {
    for (size_t axis = 0; axis < axes; axis++)
        if (layout->inputs[input].strides[axis] % alignment != 0)
            return false;
    return true;
}

static bool has_vectors(const jf_kernel_set *kernels, const jf_pass *pass, jf_kernel_kind family,
                        size_t input) {
    const jf_view *view = &pass->layout->inputs[input];
    const int64_t alignment = (int64_t)jf_vector_alignment(
        &kernels->tuning, family, &kernels->program->inputs.members[input]);
    const int64_t first = family == JF_KERNEL_COLUMNS ? 0 : pass->cut.first;
    if ((uintptr_t)jf_view_element(view, first) % (uintptr_t)alignment != 0)
        return false;
    if (family == JF_KERNEL_COLUMNS) {
        const size_t last = pass->columns->ndim - 1;
        return pass->columns->inputs[input].strides[last] == view->element_size &&
               steps_aligned(pass->columns, last, input, alignment) &&
               steps_aligned(pass->layout, pass->layout->ndim, input, alignment);
    }
    const bool starts_at_runs = family == JF_KERNEL_ROWS && pass->cut.segment_count > 1;
    return jf_layout_is_packed(pass->layout, input) &&
           (!starts_at_runs || pass->cut.every % alignment * view->element_size % alignment == 0);
}

static jf_kernel_kind choose_kind(const jf_kernel_set *kernels, const jf_pass *pass) {
    const jf_kernel_kind family = choose_family(&kernels->tuning, pass);
    const jf_layout *columns = pass->columns;
    bool is_strided =
        columns != NULL
            ? columns->extents[columns->ndim - 1] % kernels->tuning.of[family].vector != 0
            : pass->cut.order_size != 0;
    for (size_t input = 0; pass->accumulators == NULL && input < pass->layout->input_count; input++)
        is_strided |= !has_vectors(kernels, pass, family, input);
    return (jf_kernel_kind)(family + is_strided);
}

static jf_status load_kernel(jf_kernel_set *kernels, const jf_pass *pass, jf_kernel_kind kind,
                             void **kernel) {
    return jf_get_kernel(kernels, jf_variant_for(&kernels->tuning, kind, pass->block_size), kernel);
}

static jf_status enqueue(jf_cuda_call *call) {
    const jf_kernel_kind family = jf_family_of(call->kind);
    call->plan = (jf_plan){0};
    return family == JF_KERNEL_ROWS     ? jf_enqueue_rows(call)
           : family == JF_KERNEL_RAGGED ? jf_enqueue_ragged(call)
                                        : jf_enqueue_columns(call);
}

/* Only the rows kernel can run in narrower blocks than it was compiled for. */
static jf_status rehearse(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                          jf_kernel_kind kind, jf_cuda_call *call) {
    void *loaded = NULL;
    JF_TRY(load_kernel(kernels, pass, kind, &loaded));
    const jf_cuda_kernel *kernel = loaded;
    const bool may_narrow = pass->block_size == 0 && jf_family_of(kind) == JF_KERNEL_ROWS;
    *call = (jf_cuda_call){.gpu = (jf_cuda_device *)device,
                           .kernels = kernels,
                           .pass = pass,
                           .kind = kind,
                           .geometry = &kernels->tuning.of[kind],
                           .kernel = kernel,
                           .occupancy = may_narrow ? kernel->best : kernel->as_compiled,
                           .is_rehearsal = true,
                           .fault = pass->fault};
    return enqueue(call);
}

static bool may_need(jf_grouping grouping, jf_kernel_kind kind) {
    const bool has_offsets = grouping == JF_GROUPING_OFFSETS || grouping == JF_GROUPING_GROUPS;
    switch (jf_family_of(kind)) {
    case JF_KERNEL_ROWS:
        return grouping != JF_GROUPING_GROUPS; /* a long segment of host data comes in pieces */
    case JF_KERNEL_RAGGED:
        return grouping != JF_GROUPING_ALL &&
               (jf_is_strided(kind) || grouping != JF_GROUPING_GROUPS);
    case JF_KERNEL_COLUMNS:
        return grouping != JF_GROUPING_ALL;
    default:
        return kind == JF_KERNEL_SEAMS && has_offsets;
    }
}

static jf_status load_all(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                          jf_grouping grouping) {
    for (jf_kernel_kind kind = JF_KERNEL_ROWS; kind < JF_KERNEL_KIND_COUNT; kind++) {
        void *kernel = NULL;
        if (may_need(grouping, kind))
            JF_TRY(load_kernel(kernels, pass, kind, &kernel));
    }
    const bool may_fault = kernels->program->may_fault || may_need(grouping, JF_KERNEL_SEAMS);
    return may_fault ? jf_faults_open(&((jf_cuda_device *)device)->faults) : JF_OK;
}

jf_status jf_cuda_prepare(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                          jf_grouping grouping, jf_plan *plan) {
    const jf_kernel_kind kind = choose_kind(kernels, pass);
    jf_cuda_call call;
    JF_TRY(load_all(device, kernels, pass, grouping));
    *plan = (jf_plan){.kernel = jf_kernel_names[kind]};
    if (jf_output_count(pass) == 0)
        return JF_OK;
    JF_TRY(rehearse(device, kernels, pass, kind, &call));
    const jf_occupancy occupancy = call.occupancy;
    *plan = call.plan;
    plan->kernel = jf_kernel_names[kind];
    plan->registers = (size_t)call.kernel->registers;
    plan->occupancy = (double)(occupancy.block_size * occupancy.blocks_per_multiprocessor) /
                      call.gpu->threads_per_multiprocessor;

    /* Other addresses may call for the twin, unless the shape rules vectors out. */
    const jf_kernel_kind twin = jf_is_strided(kind) ? kind - 1 : kind + 1;
    if (!may_need(grouping, twin) ||
        pass->cut.column_count < kernels->tuning.of[twin].vector * (pass->columns != NULL))
        return JF_OK;
    JF_TRY(rehearse(device, kernels, pass, twin, &call));
    plan->workspace_size = JF_MAX(plan->workspace_size, call.plan.workspace_size);
    return JF_OK;
}

static jf_status perform(jf_cuda_call *call, const jf_scratch *scratch, void *sink) {
    const jf_pass *pass = call->pass;
    if (call->fault == NULL && (pass->cut.offset_size != 0 || call->kernels->program->may_fault))
        JF_TRY(jf_fault_word(&call->gpu->faults, pass->stream, call->is_capturing, &call->fault));
    call->is_rehearsal = false;
    call->workspace = pass->workspace != NULL ? pass->workspace
                      : scratch != NULL       ? scratch->memory
                                              : NULL;
    call->sink = sink;
    return enqueue(call);
}

/* A short fold's result arrives microseconds before the driver would say that its launch has ended.
 * By then every input has been read. */
static jf_status await_results(const jf_cuda_call *call) {
    const double deadline = jf_milliseconds() + LONGEST_SPIN_MILLISECONDS;
    while (call->arrival != NULL && jf_milliseconds() < deadline)
        if (__atomic_load_n(call->arrival, __ATOMIC_ACQUIRE) != 0)
            return JF_OK;
    return jf_cuda_check(wait_stream(call->pass->stream), "waiting for the result");
}

/* What a kernel writes for a caller that waits. That is quicker than a copy after it. */
typedef struct pinned_results {
    char results[JF_LARGEST_HOST_SINK];
    jf_fault fault;
    unsigned arrival;
} pinned_results;

/* Only the driver's wait will do where another block's report may still be on its way, or where the
 * host can't touch managed memory until the driver has seen the launch end. */
static jf_status perform_and_wait(jf_cuda_call *call, jf_scratch *scratch) {
    const jf_pass *pass = call->pass;
    const jf_program *program = call->kernels->program;
    if (scratch->pinned_result == NULL)
        JF_TRY(jf_cuda_check(alloc_pinned(&scratch->pinned_result, sizeof(pinned_results)),
                             "allocating pinned memory"));
    pinned_results *pinned = scratch->pinned_result;
    pinned->fault = pinned->arrival = 0;
    call->fault = &pinned->fault;
    if (pass->sink_is_on_host && jf_output_count(pass) == 1 && !program->may_fault &&
        jf_family_of(call->kind) == JF_KERNEL_ROWS && call->gpu->shares_managed_memory)
        call->arrival = &pinned->arrival;
    JF_TRY(perform(call, scratch, pass->sink_is_on_host ? pinned->results : pass->sink));
    JF_TRY(await_results(call));
    JF_TRY(jf_report_fault(program, pinned->fault));
    if (pass->sink_is_on_host)
        memcpy(pass->sink, pinned->results, (size_t)jf_output_count(pass) * program->result->size);
    return JF_OK;
}

jf_status jf_cuda_run(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass) {
    jf_cuda_device *gpu = (jf_cuda_device *)device;
    jf_cuda_call call;
    JF_TRY(rehearse(device, kernels, pass, choose_kind(kernels, pass), &call));
    JF_TRY(jf_cuda_inspect_stream(gpu, pass->stream, &call.is_capturing));
    if (pass->workspace != NULL && pass->workspace_size < call.plan.workspace_size)
        return jf_refuse_argument("the workspace has %zu bytes, but this job needs %zu",
                                  pass->workspace_size, call.plan.workspace_size);
    const size_t size = pass->workspace == NULL ? call.plan.workspace_size : 0;
    if (call.is_capturing)
        kernels->is_in_graph = true;
    if (size == 0 && !pass->waits)
        return perform(&call, NULL, pass->sink);
    if (call.is_capturing)
        return jf_refuse_argument("a job on a stream that is being captured needs %s",
                                  pass->waits ? "its output in device memory"
                                              : "a workspace, of the size that jf_prepare gives");

    jf_scratch *scratch = NULL;
    JF_TRY(jf_scratch_acquire(&gpu->scratch, pass->stream, size, &scratch));
    const jf_status status =
        pass->waits ? perform_and_wait(&call, scratch) : perform(&call, scratch, pass->sink);
    jf_scratch_release(&gpu->scratch, scratch, pass->stream, status == JF_OK && pass->waits);
    return status;
}
