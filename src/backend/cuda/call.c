#include "backend/cuda/call.h"

#include "base/numbers.h"

_Static_assert(JF_KERNEL_MAX_INPUTS == JF_MAX_INPUTS && JF_KERNEL_MAX_DIMS == JF_MAX_DIMS,
               "the kernel's limits are the header's");

enum {
    WORKSPACE_ALIGNMENT = 256,
    LARGEST_GRID = INT32_MAX
};

/* A size that no device has, and that can be added to without wrapping. */
#define TOO_MANY_BYTES ((size_t)1 << 58)

void *jf_call_reserve(jf_cuda_call *call, int64_t count, size_t size) {
    const size_t offset = JF_MAX(call->plan.workspace_size, WORKSPACE_ALIGNMENT);
    const size_t bytes =
        (size_t)count < TOO_MANY_BYTES / size ? (size_t)count * size : TOO_MANY_BYTES;
    call->plan.workspace_size = offset + jf_round_up(bytes, WORKSPACE_ALIGNMENT);
    return call->is_rehearsal ? NULL : call->workspace + offset;
}

jf_kernel_job jf_call_job(const jf_cuda_call *call) {
    const jf_pass *pass = call->pass;
    jf_kernel_job job = {.cut = pass->cut,
                         .sink = call->sink,
                         .finishes = pass->finishes,
                         .has_init = pass->init != NULL};
    for (size_t input = 0; input < pass->layout->input_count; input++)
        job.inputs[input] = (const char *)pass->layout->inputs[input].origin;
    return job;
}

/* Granlund and Montgomery's rounded-up reciprocal, exact for dividends under 2^62. */
jf_divisor jf_divisor_of(int64_t value) {
    __extension__ typedef unsigned __int128 wide;
    const int shift = jf_log2_up(value);
    return (jf_divisor){
        value, (uint64_t)(((wide)1 << (62 + shift)) / (uint64_t)JF_MAX(value, 1)) + 1, shift};
}

jf_runs jf_first_runs(const jf_pass *pass) {
    return (jf_runs){.accumulators = pass->accumulators,
                     .length = pass->length,
                     .every = pass->cut.segment_count > 1 ? pass->cut.every : pass->length};
}

jf_runs jf_runs_of_partials(const jf_runs *runs, int64_t segment_count, int64_t piece_length) {
    const int64_t last = runs->length - (segment_count - 1) * runs->every;
    return (jf_runs){.accumulators = runs->partials,
                     .length = (segment_count - 1) * runs->pieces.value +
                               jf_divide_up(last, piece_length),
                     .every = runs->pieces.value};
}

static void describe_layout(const jf_layout *layout, jf_kernel_layout *described) {
    *described = (jf_kernel_layout){.ndim = (int)layout->ndim};
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        jf_kernel_axis *to = &described->axes[layout->ndim - 1 - axis];
        to->extent = jf_divisor_of(layout->extents[axis]);
        for (size_t input = 0; input < layout->input_count; input++)
            to->strides[input] = layout->inputs[input].strides[axis];
    }
}

/* A kernel takes as many of the five values as it declares. */
jf_status jf_call_launch(jf_cuda_call *call, const jf_cuda_kernel *kernel, int64_t grid,
                         int block_size, const void *arguments) {
    static const max_align_t nothing[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    const jf_pass *pass = call->pass;
    if (grid > LARGEST_GRID)
        return jf_refuse_argument("this job needs more blocks than one launch can have");
    call->plan.launches++;
    if (kernel == call->kernel && call->plan.grid_size == 0) {
        call->plan.grid_size = (size_t)grid;
        call->plan.block_size = (size_t)block_size;
    }
    if (call->is_rehearsal)
        return JF_OK;

    jf_kernel_params room;
    const void *params =
        jf_params_for_kernel(call->kernels->program, pass->params, call->fault, &room);
    const void *values[] = {arguments, params, pass->init != NULL ? pass->init : nothing, nothing,
                            nothing};
    jf_kernel_layout positions;
    jf_kernel_layout columns;
    if (jf_is_strided(call->kind) || pass->columns != NULL) {
        describe_layout(pass->layout, &positions);
        values[3] = &positions;
    }
    if (pass->columns != NULL) {
        describe_layout(pass->columns, &columns);
        values[4] = &columns;
    }
    const jf_cuda_launch launch = {
        {(unsigned)grid, 1, 1}, {(unsigned)block_size, 1, 1}, .stream = pass->stream};
    return jf_cuda_launch_kernel(kernel, launch, call->is_capturing, values);
}
