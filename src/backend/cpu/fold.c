#include "backend/cpu/fold.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/module.h"
#include "base/numbers.h"
#include "base/threads.h"

enum {
    /* Starting a thread costs about as much as folding a quarter of this. */
    LEAST_BYTES_FOR_A_THREAD = 2 << 20,
    /* Enough that a slow core holds nobody up for long. */
    PIECES_PER_THREAD = 16,
    /* Two threads never write to one cache line. */
    LINE_SIZE = 64,
    /* Subtrees that can be open at once, among 2^62 elements. */
    MOST_LEVELS = 64
};

/* A pass, cut into aligned power-of-two pieces that threads take one at a time. */
typedef struct work {
    const jf_cpu_module *module;
    const jf_pass *pass;
    size_t acc_stride;
    int64_t tile_length, piece_length, piece_count;
    size_t threads;

    char *piece_accs;
    char *benches; /* for each thread: a stack of accumulators, then a tile of each input */
    size_t bench_size;
    atomic_size_t next_bench;
    atomic_int_fast64_t next_piece;
} work;

static size_t gathered_size(const work *all, size_t input) {
    const jf_layout *layout = all->pass->layout;
    if (jf_layout_is_packed(layout, input))
        return 0;
    return jf_round_up((size_t)(all->tile_length * layout->inputs[input].element_size), LINE_SIZE);
}

static void fold_tile(const work *all, char *bench, int64_t first, int64_t length, void *acc) {
    const jf_layout *layout = all->pass->layout;
    const void *inputs[JF_MAX_INPUTS];
    char *room = bench + MOST_LEVELS * all->acc_stride;
    for (size_t input = 0; input < layout->input_count; input++) {
        const size_t size = gathered_size(all, input);
        inputs[input] = size > 0 ? room : jf_view_element(&layout->inputs[input], first);
        if (size > 0)
            jf_layout_gather(layout, input, first, length, room);
        room += size;
    }
    all->module->fold(all->pass->params, inputs, first, length, acc);
}

/* `stack` holds the open subtrees of items 0 to k, item k on top. This closes those that item k
 * completes, or all if it is the last, and returns the new height. */
static size_t close_subtrees(const work *all, char *stack, size_t height, int64_t k, bool is_last) {
    for (; height > 1 && (is_last || k % 2 == 1); k /= 2, height--)
        all->module->join(all->pass->params, stack + (height - 2) * all->acc_stride,
                          stack + (height - 1) * all->acc_stride);
    return height;
}

static void fold_piece(const work *all, char *bench, int64_t piece) {
    const int64_t start = piece * all->piece_length;
    const int64_t length = JF_MIN(all->piece_length, all->pass->length - start);
    size_t height = 0;
    for (int64_t tile = 0, done = 0; done < length; tile++, done += all->tile_length) {
        fold_tile(all, bench, all->pass->first + start + done,
                  JF_MIN(all->tile_length, length - done), bench + height * all->acc_stride);
        height = close_subtrees(all, bench, height + 1, tile, done + all->tile_length >= length);
    }
    memcpy(all->piece_accs + (size_t)piece * all->acc_stride, bench, all->acc_stride);
}

/* A new thread inherits its maker's floating-point environment, which is the default one. */
static void take_pieces(void *opaque) {
    work *all = opaque;
    char *bench = all->benches + all->next_bench++ * all->bench_size;
    for (int64_t piece = all->next_piece++; piece < all->piece_count; piece = all->next_piece++)
        fold_piece(all, bench, piece);
}

/* Leaves the fold of `count` accumulators, `stride` bytes apart, at the bottom of `stack`. */
static void fold_accumulators(const work *all, const char *accs, size_t stride, size_t size,
                              int64_t count, char *stack) {
    if (count == 0)
        all->module->identity(all->pass->params, stack);
    size_t height = 0;
    for (int64_t k = 0; k < count; k++) {
        memcpy(stack + height * all->acc_stride, accs + (size_t)k * stride, size);
        height = close_subtrees(all, stack, height + 1, k, k + 1 == count);
    }
}

static void write_sink(const work *all, const jf_program *program, void *acc) {
    const jf_pass *pass = all->pass;
    if (!pass->finishes) {
        memcpy(pass->sink, acc, program->acc_size);
        return;
    }
    /* The caller's buffer need not be aligned. */
    max_align_t result[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    all->module->conclude(pass->params, acc, pass->init, pass->group_length, result);
    memcpy(pass->sink, result, program->result->size);
}

static jf_status divide_work(const jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                             work *all) {
    void *module = NULL;
    JF_TRY(jf_get_kernel(kernels, (jf_variant){JF_KERNEL_TILES, 0}, &module));
    const jf_program *program = kernels->program;
    const int64_t weight = (int64_t)JF_MAX(program->inputs.size, program->acc_size);
    const int64_t worthwhile = pass->length / (LEAST_BYTES_FOR_A_THREAD / weight);
    const int64_t threads = JF_MAX(JF_MIN(worthwhile, (int64_t)device->info.processors), 1);

    *all = (work){.module = module,
                  .pass = pass,
                  .acc_stride = jf_round_up(program->acc_size, LINE_SIZE),
                  .tile_length = kernels->tuning.cpu_tile_length,
                  .threads = (size_t)threads};
    const int64_t share = jf_divide_up(pass->length, threads > 1 ? threads * PIECES_PER_THREAD : 1);
    all->piece_length = JF_MAX(jf_power_of_two_at_least(share), all->tile_length);
    all->piece_count =
        pass->accumulators != NULL ? 0 : jf_divide_up(pass->length, all->piece_length);
    return JF_OK;
}

jf_status jf_cpu_prepare(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                         jf_plan *plan) {
    work all;
    JF_TRY(divide_work(device, kernels, pass, &all));
    *plan = (jf_plan){.kernel = jf_kernel_names[JF_KERNEL_TILES],
                      .block_size = 1,
                      .grid_size = all.threads,
                      .piece_length = all.piece_length,
                      .strategy = pass->strategy};
    return JF_OK;
}

jf_status jf_cpu_run(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass) {
    work all;
    JF_TRY(divide_work(device, kernels, pass, &all));
    all.bench_size = MOST_LEVELS * all.acc_stride;
    for (size_t input = 0; input < pass->layout->input_count; input++)
        all.bench_size += gathered_size(&all, input);
    const size_t benches_size = all.threads * all.bench_size;
    all.benches = aligned_alloc(LINE_SIZE, benches_size + (size_t)all.piece_count * all.acc_stride);
    if (all.benches == NULL)
        return jf_out_of_memory();
    all.piece_accs = all.benches + benches_size;

    /* The caller's rounding mode, or its flushing of subnormals, would change the bits. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const size_t acc_size = kernels->program->acc_size;
    if (pass->accumulators != NULL) {
        fold_accumulators(&all, pass->accumulators, acc_size, acc_size, pass->length, all.benches);
    } else {
        jf_run_on_threads(all.threads, take_pieces, &all);
        fold_accumulators(&all, all.piece_accs, all.acc_stride, acc_size, all.piece_count,
                          all.benches);
    }
    write_sink(&all, kernels->program, all.benches);
    fesetenv(&callers);
    free(all.benches);
    return JF_OK;
}
