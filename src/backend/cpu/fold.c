/* The work is shared out as on a GPU (templates/cuda/tiles.cuh). Segment s starts at its offset
 * plus s on a scale that is cut into windows, and is cut into pieces of a window's length. A task
 * is a bundle of strips of columns, for the pieces that start in one window. Long segments leave
 * partials, which are joined once the threads are done. */
#include "backend/cpu/fold.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/sink.h"
#include "base/numbers.h"
#include "base/threads.h"

enum {
    SCRATCH_ALIGNMENT = 64
};

typedef struct work {
    jf_cpu_step step;
    const jf_bindings *bindings;
    bool has_packed_segments;

    char *scratches;
    char *partials; /* a row of every column's accumulators in each slot */
    size_t slot_size;
    atomic_size_t next_scratch;
    atomic_int_fast64_t next_task;
} work;

/* The first that starts in the window, or after it. */
static int64_t first_segment(const work *all, int64_t window) {
    int64_t low = 0;
    for (int64_t high = all->step.problem->cut.segment_count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if ((jf_segment_start(&all->step.problem->cut, middle) + middle) /
                all->step.shape.piece_length <
            window)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A slot has the strips one after another, each as wide as the widest. */
static char *partials_of(const work *all, int64_t strip, int64_t start) {
    return all->partials + (size_t)(2 * (start / all->step.shape.piece_length)) * all->slot_size +
           (size_t)(strip * all->step.shape.strip_width) * all->step.acc_size;
}

static void fold_piece(const work *all, const jf_strip *strip, int64_t segment, int64_t piece,
                       char *scratch, jf_writer *writer) {
    const jf_problem *problem = all->step.problem;
    const int64_t start = jf_segment_start(&problem->cut, segment);
    const int64_t length = jf_segment_start(&problem->cut, segment + 1) - start;
    const int64_t done = piece * all->step.shape.piece_length;
    if (piece > 0 && done >= length)
        return;
    jf_fold_piece(&all->step, strip,
                  (jf_piece){segment, start + done, done,
                             JF_MIN(all->step.shape.piece_length, length - done)},
                  scratch);
    if (length <= all->step.shape.piece_length)
        jf_write_strip(writer, strip, segment, length, scratch);
    else
        memcpy(partials_of(all, strip->number, start) + (size_t)piece * all->slot_size, scratch,
               (size_t)strip->width * all->step.acc_size);
}

/* Whether each segment of one column is packed. Either all the positions are, or a segment is the
 * last axis. */
static bool has_packed_segments(const jf_problem *problem) {
    const jf_layout *positions = &problem->positions;
    const jf_cut *cut = &problem->cut;
    const size_t last = positions->ndim - 1;
    return cut->column_count == 1 && cut->permutation_size == 0 &&
           jf_layout_has_stretches(positions) &&
           (last == 0 || (cut->offset_size == 0 && cut->length > 0 &&
                          cut->every == positions->extents[last] && cut->first == 0));
}

/* Leaves to the kernel's own loop those from `first` that it can take, and returns the next. A call
 * takes those that are evenly spaced, along the last axis but one. */
static int64_t fold_short_segments(const work *all, int64_t first, int64_t end) {
    const jf_problem *problem = all->step.problem;
    const jf_layout *positions = &problem->positions;
    const size_t last = positions->ndim - 1;
    for (int64_t stop = first; all->has_packed_segments && first == stop && first < end;) {
        const void *inputs[JF_MAX_INPUTS];
        int64_t gaps[JF_MAX_INPUTS];
        const int64_t position = problem->cut.first + jf_segment_start(&problem->cut, first);
        for (size_t input = 0; input < positions->input_count; input++) {
            const jf_view *view = &positions->inputs[input];
            inputs[input] = (const void *)(view->origin +
                                           (uintptr_t)jf_layout_offset(positions, input, position));
            gaps[input] =
                last > 0 ? view->strides[last - 1] - positions->extents[last] * view->element_size
                         : 0;
        }
        stop = last > 0 ? JF_MIN(end, first - first % positions->extents[last - 1] +
                                          positions->extents[last - 1])
                        : end;
        first = all->step.module->fold_segments(all->step.params, inputs, gaps, &problem->cut,
                                                all->bindings->init, first, stop, problem->finishes,
                                                all->bindings->sink);
    }
    return first;
}

/* The segments from `first` up to `end` start in the window. */
static void fold_strip(const work *all, int64_t number, int64_t window, int64_t first, int64_t end,
                       char *scratch, jf_writer *writer) {
    const jf_strip strip = jf_strip_at(&all->step, number);
    if (first > 0) {
        const int64_t its_window =
            (jf_segment_start(&all->step.problem->cut, first - 1) + first - 1) /
            all->step.shape.piece_length;
        fold_piece(all, &strip, first - 1, window - its_window, scratch, writer);
    }
    for (int64_t segment = first; (segment = fold_short_segments(all, segment, end)) < end;
         segment++)
        fold_piece(all, &strip, segment, 0, scratch, writer);
}

static jf_writer writer_in(const work *all, char *scratch) {
    return (jf_writer){&all->step, all->bindings, .bundle = scratch + all->step.bundle_offset};
}

static void fold_bundle(const work *all, int64_t bundle, int64_t window, char *scratch,
                        jf_writer *writer) {
    const jf_cpu_arguments *shape = &all->step.shape;
    const int64_t first = first_segment(all, window);
    const int64_t end = first_segment(all, window + 1);
    const int64_t strip = bundle * shape->bundle_depth;
    for (int64_t k = strip; k < JF_MIN(strip + shape->bundle_depth, shape->strip_count); k++)
        fold_strip(all, k, window, first, end, scratch, writer);
}

/* A line has the windows that start in it. */
static int64_t first_window(const jf_cpu_arguments *shape, int64_t line) {
    return JF_MIN(jf_divide_up(line * shape->line_length, shape->piece_length),
                  shape->window_count);
}

/* A new thread inherits its maker's floating-point environment, which is the default one. */
static void take_tasks(void *opaque) {
    work *all = opaque;
    char *scratch = all->scratches + all->next_scratch++ * all->step.scratch_size;
    jf_writer writer = writer_in(all, scratch);
    const jf_cpu_arguments *shape = &all->step.shape;
    const int64_t bundles = jf_divide_up(shape->strip_count, shape->bundle_depth);
    const int64_t places = jf_divide_up(shape->line_length, shape->piece_length);
    const int64_t bands = jf_divide_up(shape->window_count * shape->piece_length,
                                       shape->band_lines * shape->line_length);
    for (int64_t task = all->next_task++; task < bands * places * bundles;
         task = all->next_task++) {
        const int64_t band = task / bundles / places, place = task / bundles % places;
        for (int64_t line = band * shape->band_lines; line < (band + 1) * shape->band_lines;
             line++) {
            const int64_t window = first_window(shape, line) + place;
            if (window < first_window(shape, line + 1))
                fold_bundle(all, task % bundles, window, scratch, &writer);
        }
    }
    jf_flush(&writer);
}

/* Only the last segment that starts in a window can be long. */
static void join_long_segments(const work *all, jf_writer *writer) {
    for (int64_t window = 0, first = 0; window < all->step.shape.window_count; window++) {
        const int64_t end = first_segment(all, window + 1);
        const int64_t start = end > first ? jf_segment_start(&all->step.problem->cut, end - 1) : 0;
        const int64_t length =
            end > first ? jf_segment_start(&all->step.problem->cut, end) - start : 0;
        for (int64_t k = 0;
             length > all->step.shape.piece_length && k < all->step.shape.strip_count; k++) {
            const jf_strip strip = jf_strip_at(&all->step, k);
            jf_fold_partials(&all->step, &strip, partials_of(all, k, start), all->slot_size,
                             jf_divide_up(length, all->step.shape.piece_length), all->scratches);
            jf_write_strip(writer, &strip, end - 1, length, all->scratches);
        }
        first = end;
    }
}

static void fold_accumulators(const work *all, jf_writer *writer) {
    const jf_problem *problem = all->step.problem;
    for (int64_t k = 0; k < all->step.shape.strip_count; k++) {
        const jf_strip strip = jf_strip_at(&all->step, k);
        const size_t acc_size = all->step.acc_size;
        const char *first =
            (const char *)all->bindings->accumulators + (size_t)strip.output * acc_size;
        jf_fold_partials(&all->step, &strip, first, (size_t)problem->cut.column_count * acc_size,
                         problem->accumulator_rows, all->scratches);
        jf_write_strip(writer, &strip, 0, problem->cut.length, all->scratches);
    }
}

static jf_status run_on_threads(work *all, size_t threads) {
    const size_t slots = jf_source_length(all->step.problem) > all->step.shape.piece_length
                             ? 2 * (size_t)all->step.shape.window_count
                             : 0;
    const size_t scratches_size = threads * all->step.scratch_size;
    all->slot_size =
        (size_t)(all->step.shape.strip_count * all->step.shape.strip_width) * all->step.acc_size;
    all->scratches = aligned_alloc(
        SCRATCH_ALIGNMENT, jf_round_up(scratches_size + slots * all->slot_size, SCRATCH_ALIGNMENT));
    if (all->scratches == NULL)
        return jf_out_of_memory();
    all->partials = all->scratches + scratches_size;

    jf_writer writer = writer_in(all, all->scratches);
    if (all->step.problem->has_accumulators) {
        fold_accumulators(all, &writer);
    } else {
        jf_run_on_threads(threads, take_tasks, all);
        join_long_segments(all, &writer);
    }
    jf_flush(&writer);
    free(all->scratches);
    return JF_OK;
}

jf_status jf_cpu_fold(const jf_cpu_call *call, const jf_problem *problem) {
    work all = {.step = {call->module, problem, call->params, call->step->arguments.of_cpu,
                         .acc_size = call->tuning->acc_size,
                         .result_size = call->tuning->result_size},
                .bindings = call->bindings,
                .has_packed_segments = has_packed_segments(problem)};
    jf_lay_out_scratch(&all.step);
    return run_on_threads(&all, (size_t)call->step->grid);
}
