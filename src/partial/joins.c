#include "partial/joins.h"

#include <string.h>

#include "run/transfer.h"
#include "spec/traits.h"

enum {
    ROW_DIVISOR = 128 /* of a chunk, so that two rows stay in a core's cache */
};

/* The next `count` items of a level, from item `done` of a join. */
typedef struct batch {
    const jf_join *join;
    int64_t done, count;
} batch;

/* Most joins are of one number, for which a call of memcpy would cost more than all the rest. */
static inline void copy_bytes(char *to, const char *from, size_t size) {
    if (size == sizeof(double))
        memcpy(to, from, sizeof(double));
    else if (size == sizeof(float))
        memcpy(to, from, sizeof(float));
    else
        memcpy(to, from, size);
}

/* Gathers the operands into two rows or, if it `scatters`, hands out the first. Returns the batch
 * that follows. */
static inline batch move_accumulators(batch now, size_t size, char *rows, bool scatters) {
    char *right = rows + (size_t)now.count * size;
    for (int64_t moved = 0; moved < now.count;) {
        const int64_t count = JF_MIN(now.join->width - now.done, now.count - moved);
        const size_t own = (size_t)now.done * size, at = (size_t)moved * size,
                     bytes = (size_t)count * size;
        if (scatters) {
            copy_bytes(now.join->to + own, rows + at, bytes);
        } else {
            copy_bytes(rows + at, now.join->left + own, bytes);
            copy_bytes(right + at, now.join->right + own, bytes);
        }
        moved += count;
        now.done += count;
        if (now.done == now.join->width)
            now = (batch){now.join + 1, 0, now.count};
    }
    return now;
}

/* ---- Tallies, whose elements came in any order ---- */

static uint64_t number_at(const char *bytes) {
    uint64_t number = 0;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* argmin and its kin give ties to the left, which must then be the lower index. */
static void order_by_index(const jf_program *program, char *left, char *right) {
    for (size_t k = 0; k < program->operator_count; k++) {
        const jf_operator *op = &program->operators[k];
        if (op->owner != k || jf_law_of(program, op) != JF_LAW_BY_INDEX)
            continue;
        const size_t index_at = jf_record_find(&op->acc, "at")->offset, size = op->acc.size;
        for (size_t at = op->offset; at < op->offset + op->copies * size; at += size) {
            char spare[2 * sizeof(int64_t)];
            if (number_at(left + at + index_at) < number_at(right + at + index_at))
                continue;
            memcpy(spare, left + at, size);
            memcpy(left + at, right + at, size);
            memcpy(right + at, spare, size);
        }
    }
}

static bool has_law(const jf_program *program, jf_law law) {
    bool has = false;
    for (size_t k = 0; k < program->operator_count; k++)
        has |= jf_law_of(program, &program->operators[k]) == law;
    return has;
}

static batch move_tallies(batch now, const jf_program *program, char *rows, bool scatters) {
    const size_t size = program->acc_size;
    const bool has_indices = has_law(program, JF_LAW_BY_INDEX);
    for (char *left = rows, *end = rows + (size_t)now.count * size, *right = end; left < end;
         left += size, right += size) {
        const size_t own = (size_t)now.done * jf_tally_size(program);
        const uint64_t counts[] = {number_at(now.join->left + own),
                                   number_at(now.join->right + own)};
        if (scatters) {
            memcpy(now.join->to + own, &(uint64_t){counts[0] + counts[1]}, sizeof *counts);
            memcpy(now.join->to + own + JF_TALLY_ACC_AT, left, size);
        } else {
            memcpy(left, now.join->left + own + JF_TALLY_ACC_AT, size);
            memcpy(right, now.join->right + own + JF_TALLY_ACC_AT, size);
        }
        /* Beside a `where`, an accumulator of no elements lets the other pass through whole. */
        if (!scatters && has_indices &&
            (program->kept_type == JF_TYPE_NONE || (counts[0] > 0 && counts[1] > 0)))
            order_by_index(program, left, right);
        if (++now.done == now.join->width)
            now = (batch){now.join + 1, 0, now.count};
    }
    return now;
}

/* ---- Running ---- */

static jf_status fold_batch(const jf_joins *joins, const jf_transfer *transfer, batch *now) {
    const jf_program *program = joins->task->kernels->program;
    jf_device *device = jf_device_of(joins->task);
    const size_t size = program->acc_size, row_size = (size_t)now->count * size;
    char *rows = transfer->staging->on_host[0] + transfer->results_at;
    void *stream = transfer->bindings.stream;
    if (joins->are_of_tallies)
        move_tallies(*now, program, rows, false);
    else
        move_accumulators(*now, size, rows, false);
    jf_stack stack = jf_transfer_stack(transfer, now->count, 0);
    JF_TRY(device->backend->copy(device, stack.rows, rows, 2 * row_size, stream));
    JF_TRY(jf_stack_push(&stack, 1));
    JF_TRY(jf_stack_push(&stack, 1));
    JF_TRY(device->backend->copy(device, rows, stack.rows, row_size, stream));
    *now = joins->are_of_tallies ? move_tallies(*now, program, rows, true)
                                 : move_accumulators(*now, size, rows, true);
    return JF_OK;
}

static jf_status fold_levels(const jf_joins *joins, const jf_transfer *transfer, int64_t most) {
    for (size_t level = 0; level < JF_JOIN_LEVELS; level++) {
        batch now = {.join = (const jf_join *)joins->levels[level].data};
        for (int64_t left = joins->widths[level]; left > 0; left -= now.count) {
            now.count = JF_MIN(left, most);
            JF_TRY(fold_batch(joins, transfer, &now));
        }
    }
    return JF_OK;
}

static jf_status run_noted(const jf_joins *joins) {
    jf_task task = *joins->task;
    const size_t size = task.kernels->program->acc_size;
    int64_t most = 0;
    for (size_t level = 0; level < JF_JOIN_LEVELS; level++) {
        JF_TRY(jf_text_status(&joins->levels[level]));
        most = JF_MAX(most, joins->widths[level]);
    }
    if (most == 0)
        return JF_OK;
    most = JF_MIN(most, (int64_t)(jf_device_of(&task)->chunk_size / ROW_DIVISOR / size) + 1);
    task.problem.finishes = false;
    task.output_site = JF_SITE_PAGEABLE;
    jf_transfer transfer;
    JF_TRY(jf_transfer_open(
        &transfer, &task, &(jf_room){.results = 2 * most, .stack_size = 2 * (size_t)most * size}));
    return jf_transfer_close(&transfer, fold_levels(joins, &transfer, most));
}

void jf_forget_joins(jf_joins *joins) {
    for (size_t level = 0; level < JF_JOIN_LEVELS; level++) {
        jf_text_free(&joins->levels[level]);
        joins->widths[level] = 0;
    }
}

jf_status jf_run_joins(jf_joins *joins) {
    const jf_status status = run_noted(joins);
    jf_forget_joins(joins);
    return status;
}
