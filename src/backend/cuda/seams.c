/* Launches templates/cuda/seams.cu, before and after the fold of a cut by offsets. */
#include "backend/cuda/call.h"
#include "base/numbers.h"

/* So that a run of partials covers more than a tile, and at most one starts in each. */
enum {
    SMALLEST_FAN_SHIFT = 5
};

static jf_status launch_seams(jf_cuda_call *call, const jf_seams_arguments *launch,
                              int64_t threads) {
    const int block_size = call->kernels->tuning.of[JF_KERNEL_SEAMS].block_size;
    void *kernel = NULL;
    JF_TRY(jf_get_kernel(call->kernels, (jf_variant){JF_KERNEL_SEAMS, block_size}, &kernel));
    return jf_call_launch(call, kernel, jf_divide_up(threads, block_size), block_size, launch);
}

jf_status jf_enqueue_survey(jf_cuda_call *call, jf_tiling *tiling) {
    const jf_cut *cut = &call->pass->cut;
    const int64_t slots = 2 * (cut->length >> tiling->piece_shift) + 1;
    tiling->count =
        jf_divide_up(cut->length + cut->segment_count, (int64_t)1 << tiling->tile_shift);
    tiling->tiles = jf_call_reserve(call, tiling->count + 1, sizeof(jf_tile));
    tiling->has_fault = jf_call_reserve(call, 1, sizeof *tiling->has_fault);
    /* Where no segment can be long, the columns might far outnumber the elements. */
    tiling->partials = jf_call_reserve(call, slots > 1 ? slots * cut->column_count : 0,
                                       call->kernels->tuning.acc_size);
    tiling->fault = call->fault;
    const jf_seams_arguments launch = {.job = jf_call_job(call), .tiling = *tiling};
    return launch_seams(call, &launch, tiling->count + 1);
}

/* The host does not know the longest segment, so there are rounds enough for the whole input. */
jf_status jf_enqueue_joins(jf_cuda_call *call, const jf_tiling *tiling) {
    const jf_cut *cut = &call->pass->cut;
    const int depth = jf_log2_up(cut->length) - tiling->piece_shift;
    if (depth <= 0)
        return JF_OK;
    const int64_t rounds = jf_divide_up(depth, JF_LARGEST_FAN_SHIFT);
    const int64_t jobs_per_tile = (1 << (tiling->tile_shift - tiling->piece_shift)) + 1;
    jf_seams_arguments launch = {.job = jf_call_job(call),
                                 .tiling = *tiling,
                                 .columns = jf_divisor_of(cut->column_count),
                                 .jobs_per_tile = jf_divisor_of(jobs_per_tile),
                                 .fan_shift =
                                     (int)JF_MAX(jf_divide_up(depth, rounds), SMALLEST_FAN_SHIFT)};
    for (; launch.stride_shift < depth; launch.stride_shift += launch.fan_shift)
        JF_TRY(launch_seams(call, &launch, tiling->count * jobs_per_tile * cut->column_count));
    return JF_OK;
}
