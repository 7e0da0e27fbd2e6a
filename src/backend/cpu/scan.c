/* The positions are cut into windows as long as a piece. A task is one window of a few strips, and
 * owns the pieces that start there, each aligned in its own segment.
 *
 * If there are several windows, the threads first fold every piece that another follows. A window
 * has at most one such piece, and those of a segment lie in neighbouring windows. Their totals
 * become the Fenwick tree of templates/cuda/scan_lefts.cuh, from which any piece can take its
 * stack. */
#include "backend/cpu/scan.h"

#include <stdlib.h>
#include <string.h>

#include "backend/cpu/scan_piece.h"
#include "base/numbers.h"
#include "base/threads.h"

typedef struct scan {
    const jf_cpu_call *call;
    const jf_problem *problem;
    const jf_cpu_arguments *shape;
    char *nodes; /* a row of accumulators for each window */
    bool only_totals;
    atomic_int_fast64_t taken;
} scan;

static char *row_at(const scan *work, const void *rows, int64_t row, int64_t column) {
    return (char *)(uintptr_t)rows +
           (size_t)(row * work->problem->cut.column_count + column) * work->call->tuning->acc_size;
}

static size_t strip_size(const jf_scanner *scanner) {
    return (size_t)scanner->width * scanner->call->tuning->acc_size;
}

/* ---- Pieces ---- */

static int64_t segment_with(const jf_cut *cut, int64_t position) {
    int64_t low = -1;
    for (int64_t high = position > 0 ? cut->segment_count : low; low < high;) {
        const int64_t middle = high - (high - low) / 2;
        if (jf_scanned_start(cut, middle) <= position)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* The segment's piece that starts in a window. Its length is not positive if there is none. */
static jf_scan_piece piece_in(const scan *work, int64_t window, int64_t segment) {
    const jf_cut *cut = &work->problem->cut;
    const int64_t longest = work->shape->piece_length;
    jf_scan_piece piece = {segment, jf_scanned_start(cut, segment),
                           jf_scanned_start(cut, segment + 1), 0, 0};
    if (piece.start < window * longest)
        piece.j = jf_divide_up(window * longest - piece.start, longest) * longest;
    piece.length = JF_MIN(piece.end - piece.start - piece.j, longest);
    return piece;
}

/* False unless a piece of a group starts in the window, and another follows it. */
static bool find_followed_piece(const scan *work, int64_t window, jf_scan_piece *piece) {
    const jf_cut *cut = &work->problem->cut;
    const int64_t last = JF_MIN((window + 1) * work->shape->piece_length, cut->length) - 1;
    *piece = piece_in(work, window, segment_with(cut, last));
    return piece->segment >= 0 && piece->segment < cut->segment_count &&
           piece->start + piece->j + piece->length < piece->end;
}

/* ---- Totals ---- */

static void total_window(const scan *work, const jf_scanner *scanner, int64_t window) {
    jf_scan_piece piece;
    if (!find_followed_piece(work, window, &piece))
        return;
    jf_total_piece(scanner, &piece);
    memcpy(row_at(work, work->nodes, window, scanner->column),
           jf_scanner_level(scanner, jf_log2((uint64_t)piece.length)), strip_size(scanner));
}

static void build_trees(const scan *work) {
    const jf_cpu_call *call = work->call;
    for (int64_t window = 0; window < work->shape->window_count; window++) {
        jf_scan_piece piece;
        const int64_t number =
            find_followed_piece(work, window, &piece) ? piece.j / piece.length : 0;
        for (int64_t span = 1; (number & span) != 0; span *= 2)
            call->module->prepend(call->params, row_at(work, work->nodes, window - span, 0),
                                  row_at(work, work->nodes, window, 0),
                                  work->problem->cut.column_count);
    }
}

/* ---- Results ---- */

static void fill_stack(const scan *work, const jf_scanner *scanner, int64_t window, int64_t j) {
    const void *carries = work->call->bindings->accumulators;
    for (int64_t bits = work->problem->cut.first_j; bits != 0; bits &= bits - 1) {
        const int level = jf_log2((uint64_t)(bits & -bits));
        memcpy(jf_scanner_level(scanner, level), row_at(work, carries, level, scanner->column),
               strip_size(scanner));
    }
    for (int64_t bits = j; bits != 0; bits &= bits - 1) {
        const int64_t row = window - (j - bits) / work->shape->piece_length - 1;
        memcpy(jf_scanner_level(scanner, jf_log2((uint64_t)(bits & -bits))),
               row_at(work, work->nodes, row, scanner->column), strip_size(scanner));
    }
}

static void leave_carry(const scan *work, const jf_scanner *scanner) {
    const int64_t end = work->problem->cut.first_j + work->problem->cut.length;
    const int level = jf_log2((uint64_t)(end & -end));
    memcpy(row_at(work, work->call->bindings->accumulators, level, scanner->column),
           jf_scanner_level(scanner, level), strip_size(scanner));
}

static void scan_window(const scan *work, const jf_scanner *scanner, int64_t window) {
    const jf_cut *cut = &work->problem->cut;
    const int64_t start = window * work->shape->piece_length;
    const int64_t end = JF_MIN(start + work->shape->piece_length, cut->length);
    for (int64_t segment = segment_with(cut, start); jf_scanned_start(cut, segment) < end;
         segment = jf_scan_short_segments(scanner, segment + 1, end)) {
        const jf_scan_piece piece = piece_in(work, window, segment);
        if (piece.length <= 0)
            continue;
        if (segment >= 0 && segment < cut->segment_count)
            fill_stack(work, scanner, window, piece.j);
        jf_scan_piece_of(scanner, &piece);
    }
    if (work->problem->scanning.leaves_carry && end == cut->length)
        leave_carry(work, scanner);
}

/* ---- Threads ---- */

static int64_t count_tasks(const scan *work) {
    return work->shape->window_count *
           jf_divide_up(work->shape->strip_count, work->shape->bundle_depth);
}

/* A thread with no memory takes no task. */
static void take_tasks(void *opaque) {
    scan *work = opaque;
    const jf_cpu_arguments *shape = work->shape;
    jf_scanner scanner;
    if (!jf_scanner_open(&scanner, work->call, work->problem))
        return;
    for (int64_t task = 0; (task = work->taken++) < count_tasks(work);) {
        const int64_t first = task / shape->window_count * shape->bundle_depth;
        for (int64_t strip = first; strip < JF_MIN(first + shape->bundle_depth, shape->strip_count);
             strip++) {
            jf_scanner_take_strip(&scanner, strip);
            (work->only_totals ? total_window : scan_window)(work, &scanner,
                                                             task % shape->window_count);
        }
    }
    jf_scanner_close(&scanner);
}

static jf_status run_pass(scan *work, bool only_totals) {
    work->only_totals = only_totals;
    work->taken = 0;
    jf_run_on_threads((size_t)work->call->step->grid, take_tasks, work);
    return work->taken > 0 ? JF_OK : jf_out_of_memory();
}

static jf_status run_passes(scan *work) {
    if (work->nodes != NULL) {
        JF_TRY(run_pass(work, true));
        build_trees(work);
    }
    return run_pass(work, false);
}

jf_status jf_cpu_scan(const jf_cpu_call *call, const jf_problem *problem) {
    const jf_cut *cut = &problem->cut;
    scan work = {call, problem, &call->step->arguments.of_cpu, .nodes = NULL};
    if (jf_segment_start(cut, 0) > 0 || jf_segment_start(cut, cut->segment_count) < cut->length)
        JF_TRY(jf_report_fault(NULL, problem->scanning.ungrouped_fault));
    if (work.shape->window_count > 1 &&
        (work.nodes = calloc((size_t)(work.shape->window_count * cut->column_count),
                             call->tuning->acc_size)) == NULL)
        return jf_out_of_memory();
    const jf_status status = run_passes(&work);
    free(work.nodes);
    return status;
}
