#include "backend/cuda/sort.h"

#include "base/numbers.h"
#include "cuda/sort_arguments.h"

static jf_status launch(const jf_sort_call *call, jf_sort_arguments *arguments, jf_sort_step step,
                        int64_t grid) {
    const jf_cuda_launch shape = {
        {(unsigned)grid, 1, 1}, {JF_SORT_BLOCK_SIZE, 1, 1}, .stream = call->stream};
    arguments->step = step;
    return jf_cuda_launch_kernel(call->kernel, shape, call->is_capturing,
                                 (const void *[]){arguments});
}

/* Rounds write to the spare arrays and the final ones in turn, and end with the final ones. The
 * widest digit comes last, since its top bit is often set only in keys that are in no group, and a
 * round is quicker the fewer digits it meets. */
jf_status jf_cuda_enqueue_sort(const jf_sort *sort, const jf_sort_call *call) {
    const jf_sort_shape shape = jf_shape_sort(sort);
    jf_sort_arguments arguments = {.count = sort->count,
                                   .group_count = sort->group_count,
                                   .keys = sort->keys,
                                   .order = sort->values,
                                   .key_size = sort->key_size,
                                   .key_is_signed = sort->key_is_signed,
                                   .order_size = sort->order_size,
                                   .counts = (unsigned long long *)(call->room + shape.counts_at),
                                   .blocks = (unsigned)shape.counting_blocks,
                                   .count_shift = shape.count_shift,
                                   .counts_before =
                                       (unsigned short *)(call->room + shape.counts_before_at),
                                   .tiles = shape.tiles,
                                   .offsets = (long long *)sort->offsets,
                                   .stray = call->stray,
                                   .key_fault = call->key_fault};
    for (int left = shape.rounds; left > 0 && sort->count > 0; left--) {
        const bool is_spare = left % 2 == 0;
        arguments.digit_bits = (shape.key_bits - arguments.digit_shift) / left;
        arguments.sorted_keys = (unsigned *)(call->room + (is_spare ? shape.spare_keys_at : 0));
        arguments.sorted_order = is_spare ? call->room + shape.spare_order_at : sort->order;
        JF_TRY(launch(call, &arguments, JF_SORT_COUNT, shape.counting_blocks));
        JF_TRY(launch(call, &arguments, JF_SORT_SCAN, JF_SORT_DIGITS));
        JF_TRY(launch(call, &arguments, JF_SORT_SCATTER, shape.tiles));
        arguments.keys = arguments.sorted_keys;
        arguments.order = arguments.sorted_order;
        arguments.key_size = sizeof *arguments.sorted_keys;
        arguments.key_is_signed = false;
        arguments.stray = NULL;
        arguments.digit_shift += arguments.digit_bits;
    }
    return launch(
        call, &arguments, JF_SORT_FIND_OFFSETS,
        jf_divide_up(sort->group_count + 1, (int64_t)JF_SORT_SEARCHES * JF_SORT_BLOCK_SIZE));
}

static jf_status sort_and_wait(const jf_sort *sort, const jf_sort_call *call, int64_t *stray) {
    if (stray != NULL)
        JF_TRY(jf_cuda_check(set_words(call->stray, 0, 2, call->stream), "sorting keys"));
    JF_TRY(jf_cuda_enqueue_sort(sort, call));
    if (stray != NULL)
        JF_TRY(
            jf_cuda_check(copy(stray, call->stray, sizeof *stray, call->stream), "sorting keys"));
    return jf_cuda_check(wait_stream(call->stream), "waiting for the keys to be sorted");
}

jf_status jf_cuda_sort(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort, void *stream,
                       int64_t *stray) {
    const size_t size = jf_round_up(jf_shape_sort(sort).size, sizeof(jf_fault));
    void *kernel = NULL;
    void *room = NULL;
    JF_TRY(jf_get_kernel(kernels, (jf_variant){JF_KERNEL_SORT, JF_SORT_BLOCK_SIZE}, &kernel));
    JF_TRY(device->backend->alloc(device, size + sizeof(jf_fault), &room));
    const jf_sort_call call = {kernel, room, stream,
                               .stray = stray != NULL ? (jf_fault *)((char *)room + size) : NULL};
    const jf_status status = sort_and_wait(sort, &call, stray);
    if (status != JF_OK)
        jf_cuda.wait_stream(stream);
    return device->backend->free(device, room, status);
}
