/* Checks that a partial lacks nothing, folds each output's subtrees into one, and concludes
 * them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "partial/joins.h"
#include "partial/partial.h"
#include "run/transfer.h"

enum {
    RESULTS_DIVISOR = 4 /* of a chunk */
};

/* ---- Gaps ---- */

/* What some outputs or columns should have: all the positions up to a length. */
typedef struct demand {
    const char *noun; /* for a message; NULL if there is only one */
    int64_t count;
    int64_t length;    /* JF_ANY_COUNT lets each end where it does */
    const jf_cut *cut; /* if not NULL, each is as long as its segment instead */
} demand;

static int64_t length_of(const demand *wanted, int64_t output) {
    if (wanted->cut == NULL)
        return wanted->length;
    const int64_t segment = output / wanted->cut->column_count;
    return jf_segment_start(wanted->cut, segment + 1) - jf_segment_start(wanted->cut, segment);
}

static jf_status check_ranges(const demand *wanted, int64_t output, const jf_range *ranges,
                              size_t count) {
    const int64_t length = length_of(wanted, output);
    const size_t from_zero = count > 0 && ranges->first == 0;
    const int64_t gap_first = from_zero ? ranges->end : 0,
                  gap_end = count > from_zero ? ranges[from_zero].first : length;
    const int64_t end = count > 0 ? ranges[count - 1].end : 0;
    const bool has_more = length != JF_ANY_COUNT && end > length;
    if (!has_more && gap_end <= gap_first)
        return JF_OK;
    char whose[64] = "";
    if (wanted->noun != NULL)
        snprintf(whose, sizeof whose, " of %s %" PRId64, wanted->noun, output);
    if (has_more)
        return jf_fail(JF_ERROR_PARTIAL,
                       "the partial holds position %" PRId64 "%s, but the count is %" PRId64,
                       end - 1, whose, length);
    return jf_fail(JF_ERROR_PARTIAL,
                   "the partial has a gap: it lacks positions %" PRId64 " to %" PRId64 "%s",
                   gap_first, gap_end - 1, whose);
}

/* Neighbours that hold the same, and should hold the same, are checked once. */
static jf_status check_outputs(const demand *wanted, int64_t first, int64_t end,
                               const jf_range *ranges, size_t count) {
    const int64_t alike = wanted->cut != NULL ? wanted->cut->column_count : wanted->count;
    for (int64_t output = first; output < end; output += alike - output % alike)
        JF_TRY(check_ranges(wanted, output, ranges, count));
    return JF_OK;
}

static jf_status check_layer(const jf_layer *layer, demand wanted) {
    int64_t output = 0;
    for (size_t k = 0; k < jf_span_count(layer); k++) {
        const jf_span *span = &jf_spans_of(layer)[k];
        JF_TRY(check_outputs(&wanted, output, span->first_output, NULL, 0));
        output = span->first_output + span->width;
        JF_TRY(check_outputs(&wanted, span->first_output, output, jf_ranges_of(layer, span),
                             span->range_count));
    }
    return check_outputs(&wanted, output, wanted.count, NULL, 0);
}

static jf_status check_whole(const jf_frame *frame, const jf_holding *whole, int64_t count) {
    const jf_cut *cut = &frame->cut;
    const char *noun = jf_frame_is_grouped(frame) ? "output" : NULL;
    if (count < JF_ANY_COUNT ||
        (frame->has_shape && count != JF_ANY_COUNT && count != cut->length * cut->column_count))
        return jf_refuse_argument("the count is %" PRId64 "%s", count,
                                  frame->has_shape ? ", which is not that of the partial's shape"
                                                   : "");
    if (!frame->has_shape)
        return check_layer(&whole->folds, (demand){NULL, 1, count, NULL});
    if (!jf_frame_has_keys(frame))
        return check_layer(&whole->folds, (demand){noun, jf_frame_outputs(frame), 0, cut});
    JF_TRY(check_layer(&whole->fed, (demand){cut->column_count > 1 ? "column" : NULL,
                                             cut->column_count, cut->length, NULL}));
    const jf_status status =
        check_layer(&whole->folds, (demand){noun, jf_frame_outputs(frame), JF_ANY_COUNT, NULL});
    return status == JF_OK
               ? JF_OK
               : jf_fail(status, "%s, so some earlier counts are wrong", jf_last_error());
}

/* ---- Results ---- */

/* An accumulator and a length for each output. Both start zeroed, as for no elements. */
typedef struct totals {
    char *accs;
    long long *lengths;
    size_t acc_size;
} totals;

/* The subtrees of a whole group nest to the right. */
static void total_subtrees(const jf_layer *layer, const jf_span *span, const totals *all,
                           jf_joins *joins) {
    const int64_t length = jf_ranges_of(layer, span)->end;
    const size_t row_size = (size_t)span->width * all->acc_size, rows = jf_subtree_count(0, length);
    const char *first = layer->items.data + span->first_item * all->acc_size;
    char *to = all->accs + (size_t)span->first_output * all->acc_size;
    memcpy(to, first + (rows - 1) * row_size, row_size);
    for (size_t row = rows - 1; row-- > 0;)
        jf_note_join(joins, (int)(rows - row),
                     (jf_join){first + row * row_size, to, to, span->width});
    for (int64_t k = 0; k < span->width; k++)
        all->lengths[span->first_output + k] = length;
}

static void total_tallies(const jf_layer *layer, const jf_span *span, const totals *all,
                          size_t tally_size) {
    for (size_t k = 0, output = (size_t)span->first_output; k < (size_t)span->width;
         k++, output++) {
        const char *tally = layer->items.data + (span->first_item + k) * tally_size;
        memcpy(&all->lengths[output], tally, sizeof *all->lengths);
        memcpy(all->accs + output * all->acc_size, tally + JF_TALLY_ACC_AT, all->acc_size);
    }
}

static jf_status conclude_chunk(jf_transfer *transfer, const totals *all, int64_t first,
                                int64_t count) {
    jf_device *device = jf_device_of(transfer->task);
    const long long *lengths = all->lengths + first;
    const size_t lengths_size = (size_t)count * sizeof *lengths;
    const bool are_alike = memcmp(lengths, lengths + 1, lengths_size - sizeof *lengths) == 0;
    char *memory = transfer->staging->stack_memory,
         *accs = memory + jf_round_up(lengths_size, JF_BUFFER_ALIGNMENT);
    void *stream = transfer->bindings.stream;
    jf_problem problem;
    jf_problem_of_accumulators(!are_alike || *lengths > 0, count, are_alike ? *lengths : 1,
                               &problem);
    problem.cut.first_g = first;
    problem.cut.lengths = are_alike ? NULL : (const long long *)memory;
    transfer->bindings.accumulators = accs;
    JF_TRY(jf_transfer_take_buffer(transfer));
    JF_TRY(are_alike ? JF_OK
                     : device->backend->copy(device, memory, lengths, lengths_size, stream));
    JF_TRY(device->backend->copy(device, accs, all->accs + (size_t)first * all->acc_size,
                                 (size_t)count * all->acc_size, stream));
    void *results = jf_transfer_sink(transfer);
    JF_TRY(jf_transfer_run(transfer, &problem, results));
    return jf_transfer_dispatch(transfer, results, count);
}

static jf_status conclude(jf_task *task, const totals *all, int64_t outputs) {
    const size_t each = sizeof *all->lengths + all->acc_size;
    const size_t chunk_size = jf_device_of(task)->chunk_size / RESULTS_DIVISOR;
    const int64_t most = JF_MIN(
        outputs, (int64_t)(chunk_size / JF_MAX(each, task->kernels->program->result->size)) + 1);
    jf_transfer transfer;
    jf_problem_of_accumulators(1, outputs, 1, &task->problem);
    JF_TRY(jf_transfer_open(
        &transfer, task,
        &(jf_room){.results = most, .stack_size = (size_t)most * each + JF_BUFFER_ALIGNMENT}));
    jf_status status = JF_OK;
    for (int64_t first = 0; status == JF_OK && first < outputs; first += most)
        status = conclude_chunk(&transfer, all, first, JF_MIN(most, outputs - first));
    return jf_transfer_close(&transfer, status);
}

static jf_status total_and_conclude(const jf_partial *partial, const jf_layer *layer,
                                    const totals *all, jf_task *task) {
    const jf_task stored = jf_task_of_stored(partial);
    jf_joins joins = {.task = &stored};
    for (size_t k = 0; k < jf_span_count(layer); k++) {
        if (jf_items_of(&partial->frame) == JF_TALLIES)
            total_tallies(layer, &jf_spans_of(layer)[k], all,
                          jf_tally_size(partial->kernels->program));
        else
            total_subtrees(layer, &jf_spans_of(layer)[k], all, &joins);
    }
    JF_TRY(jf_run_joins(&joins));
    return conclude(task, all, jf_frame_outputs(&partial->frame));
}

jf_status jf_partial_write_results(const jf_partial *partial, const jf_holding *whole,
                                   int64_t count, jf_task *task) {
    const size_t outputs = (size_t)jf_frame_outputs(&partial->frame),
                 acc_size = partial->kernels->program->acc_size;
    JF_TRY(check_whole(&partial->frame, whole, count));
    if (outputs == 0)
        return JF_OK;
    const totals all = {calloc(outputs, acc_size), calloc(outputs, sizeof *all.lengths), acc_size};
    const jf_status status = all.accs != NULL && all.lengths != NULL
                                 ? total_and_conclude(partial, &whole->folds, &all, task)
                                 : jf_out_of_memory();
    free(all.accs);
    free(all.lengths);
    return status;
}

jf_status jf_partial_carries(const jf_partial *partial, int64_t *length, const char **rows) {
    const jf_holding *whole = NULL;
    const int64_t outputs = jf_frame_outputs(&partial->frame);
    if (partial->frame.grouping > JF_GROUPING_AXES || partial->frame.table_length != 0)
        return jf_fail(JF_ERROR_PARTIAL, "a scan comes only after a partial of a whole array or "
                                         "along axes, with no other grouping or keys");
    JF_TRY(jf_partial_settle(partial, &whole));
    const jf_layer *layer = &whole->folds;
    JF_TRY(
        check_layer(layer, (demand){outputs > 1 ? "output" : NULL, outputs, JF_ANY_COUNT, NULL}));
    const bool is_empty = jf_span_count(layer) == 0;
    if (!is_empty && jf_spans_of(layer)->width < outputs)
        return jf_fail(
            JF_ERROR_PARTIAL,
            "a scan comes only after a partial whose blocks were whole along the kept axes");
    *length = is_empty ? 0 : jf_ranges_of(layer, jf_spans_of(layer))->end;
    *rows = layer->items.data;
    return JF_OK;
}
