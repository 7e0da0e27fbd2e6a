/* Launches templates/cuda/ragged.cu, for a cut by offsets or for short runs. */
#include "backend/cuda/call.h"
#include "base/numbers.h"

/* As many runs as a tile holds and, where that is more than the block folds at once, whole rounds.
 */
static jf_status enqueue_even(jf_cuda_call *call, jf_ragged_arguments *launch,
                              int64_t piece_length) {
    const jf_cut *cut = &call->pass->cut;
    const int64_t team =
        jf_power_of_two_at_least(jf_divide_up(cut->every, call->kernels->tuning.chunk));
    const int64_t at_once = call->occupancy.block_size / team;
    const int64_t most = JF_MOST_PIECES_PER_TILE * piece_length / JF_MAX(cut->every, 1);
    launch->team_shift = jf_log2((uint64_t)team);
    launch->segments_per_tile = (int)(most > at_once ? most - most % at_once : most);
    call->plan.piece_length = launch->segments_per_tile * cut->every;
    return jf_call_launch(call, call->kernel,
                          jf_divide_up(cut->segment_count, launch->segments_per_tile),
                          call->occupancy.block_size, launch);
}

jf_status jf_enqueue_ragged(jf_cuda_call *call) {
    const int64_t piece_length = (int64_t)JF_WARP_SIZE * call->kernels->tuning.chunk;
    jf_ragged_arguments launch = {.job = jf_call_job(call), .team_shift = jf_log2(JF_WARP_SIZE)};
    if (call->pass->cut.offset_size == 0)
        return enqueue_even(call, &launch, piece_length);

    call->plan.piece_length = JF_MOST_PIECES_PER_TILE * piece_length;
    launch.tiling.piece_shift = jf_log2((uint64_t)piece_length);
    launch.tiling.tile_shift = jf_log2((uint64_t)call->plan.piece_length);
    JF_TRY(jf_enqueue_survey(call, &launch.tiling));
    JF_TRY(jf_call_launch(call, call->kernel, launch.tiling.count, call->occupancy.block_size,
                          &launch));
    return jf_enqueue_joins(call, &launch.tiling);
}
