/* The work is shared out as on a GPU (templates/cuda/tiles.cuh). Segment s starts at its offset
 * plus s on a line that is cut into windows, and is cut into pieces of a window's length. A task is
 * one strip of columns, for the pieces that start in one window. Long segments leave partials,
 * which are joined once the threads are done. */
#include "backend/cpu/fold.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/piece.h"
#include "base/numbers.h"
#include "base/threads.h"

enum {
    /* Starting a thread costs about as much as folding a quarter of this. */
    LEAST_BYTES_FOR_A_THREAD = 2 << 20,
    /* Enough that a slow core holds nobody up for long. */
    TASKS_PER_THREAD = 16,
    BENCH_ALIGNMENT = 64
};

typedef struct work {
    jf_folder folder;
    const jf_pass *pass;
    int64_t piece_length, window_count;
    size_t threads, result_size;

    char *benches;
    char *partials; /* a row of every column's accumulators in each slot */
    size_t slot_size;
    atomic_size_t next_bench;
    atomic_int_fast64_t next_task;
} work;

/* The first that starts in the window, or after it. */
static int64_t first_segment(const work *all, int64_t window) {
    int64_t low = 0;
    for (int64_t high = all->pass->cut.segment_count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if ((jf_segment_start(&all->pass->cut, middle) + middle) / all->piece_length < window)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static char *partials_of(const work *all, const jf_strip *strip, int64_t start) {
    return all->partials + (size_t)(2 * (start / all->piece_length)) * all->slot_size +
           (size_t)strip->first_column * all->folder.acc_size;
}

static void write_sink(const work *all, const jf_strip *strip, int64_t segment, int64_t length,
                       char *accs) {
    const jf_pass *pass = all->pass;
    const size_t acc_size = all->folder.acc_size;
    const int64_t output = segment * pass->cut.column_count + strip->output;
    if (pass->finishes)
        all->folder.module->conclude(pass->params, accs, pass->init, length,
                                     pass->cut.first_g + output, strip->output_stride, strip->width,
                                     (char *)pass->sink + (size_t)output * all->result_size);
    else
        memcpy((char *)pass->sink + (size_t)strip->first_column * acc_size, accs,
               (size_t)strip->width * acc_size);
}

static void fold_piece(const work *all, const jf_strip *strip, int64_t segment, int64_t piece,
                       char *bench) {
    const jf_pass *pass = all->pass;
    const int64_t start = jf_segment_start(&pass->cut, segment);
    const int64_t length = jf_segment_start(&pass->cut, segment + 1) - start;
    const int64_t done = piece * all->piece_length;
    if (piece > 0 && done >= length)
        return;
    jf_fold_piece(&all->folder, strip,
                  (jf_piece){segment, start + done, done, JF_MIN(all->piece_length, length - done)},
                  bench);
    if (length <= all->piece_length)
        write_sink(all, strip, segment, length, bench);
    else
        memcpy(partials_of(all, strip, start) + (size_t)piece * all->slot_size, bench,
               (size_t)strip->width * all->folder.acc_size);
}

static void do_task(const work *all, int64_t task, char *bench) {
    const int64_t window = task / all->folder.strip_count;
    const jf_strip strip = jf_strip_at(&all->folder, task % all->folder.strip_count);
    const int64_t first = first_segment(all, window);
    const int64_t end = first_segment(all, window + 1);
    if (first > 0) {
        const int64_t its_window =
            (jf_segment_start(&all->pass->cut, first - 1) + first - 1) / all->piece_length;
        fold_piece(all, &strip, first - 1, window - its_window, bench);
    }
    for (int64_t segment = first; segment < end; segment++)
        fold_piece(all, &strip, segment, 0, bench);
}

/* A new thread inherits its maker's floating-point environment, which is the default one. */
static void take_tasks(void *opaque) {
    work *all = opaque;
    char *bench = all->benches + all->next_bench++ * all->folder.bench_size;
    const int64_t tasks = all->window_count * all->folder.strip_count;
    for (int64_t task = all->next_task++; task < tasks; task = all->next_task++)
        do_task(all, task, bench);
}

/* Only the last segment that starts in a window can be long. */
static void join_long_segments(const work *all) {
    for (int64_t window = 0, first = 0; window < all->window_count; window++) {
        const int64_t end = first_segment(all, window + 1);
        const int64_t start = end > first ? jf_segment_start(&all->pass->cut, end - 1) : 0;
        const int64_t length = end > first ? jf_segment_start(&all->pass->cut, end) - start : 0;
        for (int64_t k = 0; length > all->piece_length && k < all->folder.strip_count; k++) {
            const jf_strip strip = jf_strip_at(&all->folder, k);
            jf_fold_partials(&all->folder, &strip, partials_of(all, &strip, start), all->slot_size,
                             jf_divide_up(length, all->piece_length), all->benches);
            write_sink(all, &strip, end - 1, length, all->benches);
        }
        first = end;
    }
}

static void fold_accumulators(const work *all) {
    const jf_pass *pass = all->pass;
    for (int64_t k = 0; k < all->folder.strip_count; k++) {
        const jf_strip strip = jf_strip_at(&all->folder, k);
        const char *first =
            (const char *)pass->accumulators + (size_t)strip.first_column * all->folder.acc_size;
        jf_fold_partials(&all->folder, &strip, first, all->slot_size, pass->length, all->benches);
        write_sink(all, &strip, 0, pass->cut.length, all->benches);
    }
}

static jf_status divide_work(const jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                             work *all) {
    void *module = NULL;
    JF_TRY(jf_get_kernel(kernels, (jf_variant){JF_KERNEL_TILES, 0}, &module));
    *all = (work){.folder = jf_folder_for(module, kernels, pass), .pass = pass};
    const int64_t line = pass->length + pass->cut.segment_count - 1;
    const double bytes = (double)line * (double)pass->cut.column_count *
                         (double)JF_MAX(kernels->tuning.element_size, kernels->tuning.acc_size);
    const int64_t threads =
        (int64_t)JF_MAX(JF_MIN(bytes / LEAST_BYTES_FOR_A_THREAD, (double)device->threads), 1);
    const int64_t windows = jf_divide_up(threads > 1 ? threads * TASKS_PER_THREAD : 1,
                                         JF_MAX(all->folder.strip_count, 1));

    all->threads = (size_t)threads;
    all->result_size = kernels->program->result->size;
    all->piece_length =
        jf_power_of_two_at_least(JF_MIN(jf_divide_up(line, windows), JF_MOST_ELEMENTS));
    if (!all->folder.goes_by_rows)
        all->piece_length = JF_MAX(all->piece_length, all->folder.tile_length);
    all->window_count = line / all->piece_length + 1;
    all->slot_size = (size_t)pass->cut.column_count * all->folder.acc_size;
    return JF_OK;
}

jf_status jf_cpu_prepare(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                         jf_grouping grouping, jf_plan *plan) {
    (void)grouping;
    work all;
    JF_TRY(divide_work(device, kernels, pass, &all));
    *plan = (jf_plan){.kernel = jf_kernel_names[JF_KERNEL_TILES],
                      .block_size = 1,
                      .grid_size = all.threads,
                      .piece_length = all.piece_length};
    return JF_OK;
}

static jf_status run(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass) {
    work all;
    JF_TRY(divide_work(device, kernels, pass, &all));
    const size_t slots = pass->length > all.piece_length ? 2 * (size_t)all.window_count : 0;
    const size_t benches_size = all.threads * all.folder.bench_size;
    all.benches = aligned_alloc(BENCH_ALIGNMENT,
                                jf_round_up(benches_size + slots * all.slot_size, BENCH_ALIGNMENT));
    if (all.benches == NULL)
        return jf_out_of_memory();
    all.partials = all.benches + benches_size;

    /* The caller's rounding mode, or its flushing of subnormals, would change the bits. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    if (pass->accumulators != NULL) {
        fold_accumulators(&all);
    } else {
        jf_run_on_threads(all.threads, take_tasks, &all);
        join_long_segments(&all);
    }
    fesetenv(&callers);
    free(all.benches);
    return JF_OK;
}

jf_status jf_cpu_run(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass) {
    jf_fault fault = 0;
    jf_kernel_params room;
    jf_pass own = *pass;
    own.params = jf_params_for_kernel(kernels->program, pass->params, &fault, &room);
    JF_TRY(run(device, kernels, &own));
    return jf_report_fault(kernels->program, fault);
}
