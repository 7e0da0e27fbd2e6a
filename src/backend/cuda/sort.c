#include "backend/cuda/sort.h"

#include "backend/cuda/device.h"
#include "base/numbers.h"
#include "cuda/sort_arguments.h"

enum {
    ALIGNMENT = 256
};

/* Rounds write to the two of each pair in turn, so that the last writes to the first. */
typedef struct sorting {
    const jf_sort *sort;
    const jf_cuda_kernel *kernel;
    int key_bits, rounds;
    unsigned *keys[2];
    void *orders[2];
    jf_sort_arguments arguments;
} sorting;

static jf_status launch(sorting *work, jf_sort_step step, int64_t grid) {
    const jf_cuda_launch shape = {
        {(unsigned)grid, 1, 1}, {JF_SORT_BLOCK_SIZE, 1, 1}, .stream = work->sort->stream};
    work->arguments.step = step;
    return jf_cuda_launch_kernel(work->kernel, shape, false, (const void *[]){&work->arguments});
}

static jf_status enqueue(sorting *work) {
    jf_sort_arguments *arguments = &work->arguments;
    long long *stray = arguments->stray;
    if (stray != NULL)
        JF_TRY(jf_cuda_check(set_words(stray, 0, 2, work->sort->stream), "sorting keys"));
    for (int left = work->rounds; left > 0 && arguments->count > 0; left--) {
        arguments->digit_bits = (int)jf_divide_up(work->key_bits - arguments->digit_shift, left);
        arguments->sorted_keys = work->keys[(left - 1) % 2];
        arguments->sorted_order = work->orders[(left - 1) % 2];
        JF_TRY(launch(work, JF_SORT_COUNT, arguments->blocks));
        JF_TRY(launch(work, JF_SORT_SCAN, JF_SORT_DIGITS));
        JF_TRY(launch(work, JF_SORT_SCATTER, arguments->tiles));
        arguments->keys = arguments->sorted_keys;
        arguments->order = arguments->sorted_order;
        arguments->key_size = sizeof *arguments->sorted_keys;
        arguments->key_is_signed = false;
        arguments->stray = NULL;
        arguments->digit_shift += arguments->digit_bits;
    }
    JF_TRY(launch(work, JF_SORT_FIND_OFFSETS,
                  jf_divide_up(arguments->group_count + 1, JF_SORT_BLOCK_SIZE)));
    if (stray != NULL)
        JF_TRY(jf_cuda_check(copy(work->sort->stray, stray, sizeof *stray, work->sort->stream),
                             "sorting keys"));
    return jf_cuda_check(wait_stream(work->sort->stream), "waiting for the keys to be sorted");
}

static jf_status enqueue_with_room(jf_device *device, sorting *work) {
    const jf_sort *sort = work->sort;
    const size_t spares = work->rounds > 1;
    const size_t keys_size = jf_round_up((size_t)sort->count * sizeof(unsigned), ALIGNMENT);
    const size_t order_size =
        jf_round_up((size_t)sort->count * (size_t)sort->order_size, ALIGNMENT);
    const size_t stray_offset = keys_size + spares * (keys_size + order_size);
    const size_t counts_offset = stray_offset + ALIGNMENT;
    const size_t counts_size =
        JF_SORT_DIGITS * (work->arguments.blocks + (size_t)1) * sizeof(uint64_t);
    void *room = NULL;
    JF_TRY(device->backend->alloc(device,
                                  counts_offset + counts_size +
                                      (size_t)work->arguments.tiles * JF_SORT_DIGITS *
                                          sizeof(uint16_t),
                                  &room));
    work->keys[0] = room;
    work->keys[1] = (unsigned *)((char *)room + keys_size);
    work->orders[0] = sort->order;
    work->orders[1] = (char *)room + (1 + spares) * keys_size;
    work->arguments.stray = sort->stray != NULL ? (long long *)((char *)room + stray_offset) : NULL;
    work->arguments.counts = (unsigned long long *)((char *)room + counts_offset);
    work->arguments.counts_before = (unsigned short *)((char *)room + counts_offset + counts_size);
    const jf_status status = enqueue(work);
    if (status != JF_OK)
        jf_cuda.wait_stream(sort->stream);
    const jf_status freed = device->backend->free(device, room);
    return status != JF_OK ? status : freed;
}

jf_status jf_cuda_sort(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort) {
    void *kernel = NULL;
    JF_TRY(jf_get_kernel(kernels, (jf_variant){JF_KERNEL_SORT, JF_SORT_BLOCK_SIZE}, &kernel));
    /* The keys that are skipped make one more group. */
    sorting work = {sort, kernel, .key_bits = jf_log2((uint64_t)sort->group_count) + 1};
    work.rounds = (int)jf_divide_up(work.key_bits, JF_SORT_DIGIT_BITS);

    const int64_t tiles = jf_divide_up(sort->count, JF_SORT_TILE_LENGTH);
    work.arguments =
        (jf_sort_arguments){.count = sort->count,
                            .group_count = sort->group_count,
                            .keys = sort->keys,
                            .key_size = (int)jf_type_size(sort->key_type),
                            .key_is_signed = jf_type_is_signed(sort->key_type),
                            .order_size = sort->order_size,
                            .blocks = (unsigned)jf_divide_up(tiles, JF_SORT_TILES_PER_COUNT),
                            .tiles = tiles,
                            .offsets = (long long *)sort->offsets};
    return enqueue_with_room(device, &work);
}
