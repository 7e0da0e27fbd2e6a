#include "run/table_chunks.h"

#include "base/numbers.h"
#include "plan/rewrite.h"
#include "run/transfer.h"

enum {
    RESULTS_DIVISOR = 4, /* of a chunk */
    /* Of columns that lie side by side, a chunk has at least this many positions. */
    FEWEST_POSITIONS = 64
};

typedef struct feed {
    jf_transfer transfer;
    int64_t most_columns, most_positions, most_results;
    size_t entry_size;
    char *table;
} feed;

static void measure(feed *all, const jf_task *task, jf_room *room) {
    const jf_problem *problem = &task->problem;
    const int64_t chunk_size = (int64_t)jf_device_of(task)->chunk_size;
    const int64_t length = JF_MAX(problem->cut.length, 1), groups = problem->keying.group_count;
    const int64_t sent_size = jf_sent_element_size(task);
    const int64_t elements = sent_size > 0 ? JF_MAX(chunk_size / sent_size, 1) : JF_MOST_ELEMENTS;
    const int64_t positions =
        jf_columns_lie_side_by_side(problem) ? JF_MIN(length, FEWEST_POSITIONS) : length;

    all->entry_size = task->kernels->tuning.entry.words * sizeof(uint32_t);
    all->most_columns =
        JF_MIN(elements / positions, chunk_size / groups / (int64_t)all->entry_size);
    all->most_columns = JF_MAX(JF_MIN(all->most_columns, problem->cut.column_count), 1);
    all->most_positions = JF_MIN(elements / all->most_columns, length);
    all->most_results = chunk_size / RESULTS_DIVISOR / (int64_t)jf_output_size(task);
    room->results = all->most_results = JF_MIN(all->most_results, all->most_columns * groups);
    for (size_t input = 0; input < problem->positions.input_count; input++)
        if (task->input_sites[input] != JF_SITE_DEVICE)
            room->elements[input] = all->most_columns * all->most_positions;
}

/* Clears or finishes `count` entries from `first`. */
static jf_status sweep(feed *all, jf_table_use use, int64_t first, int64_t count, void *sink) {
    jf_problem entries;
    jf_problem_of_axes(&(jf_layout){.ndim = 1, .extents = {count}}, 0, &entries);
    entries.keying.group_count = 1;
    entries.table_use = use;
    entries.finishes = all->transfer.task->problem.finishes;
    entries.cut.first_g = all->transfer.results_dispatched;
    all->transfer.bindings.accumulators = all->table + (size_t)first * all->entry_size;
    return jf_transfer_run(&all->transfer, &entries, sink);
}

/* Sends a box of the block's positions from `first`, and says how many. A partial's block
 * may be several lines of `every` positions, each with a shift. */
static jf_status fill(feed *all, const jf_problem *block, int64_t first, int64_t *taken) {
    jf_transfer *transfer = &all->transfer;
    jf_problem chunk = *block;
    const int64_t line = block->cut.every;
    const int64_t shift = jf_shift_of(&block->cut, first / line).i;
    *taken = jf_layout_take_box(&chunk.positions, UINT64_MAX, first,
                                JF_MIN(all->most_positions, line - first % line));
    chunk.cut.shifts = NULL;
    chunk.cut.length = chunk.cut.every = *taken;
    chunk.cut.first_i = chunk.cut.first_j = first + shift;
    JF_TRY(jf_transfer_take_buffer(transfer));
    JF_TRY(jf_transfer_send_box(transfer, &chunk));
    jf_layout_simplify(&chunk.positions);
    jf_layout_simplify(&chunk.columns);
    transfer->bindings.accumulators = all->table;
    JF_TRY(jf_transfer_run(transfer, &chunk, NULL));
    return jf_transfer_dispatch(transfer, NULL, 0);
}

static jf_status fold_block(feed *all, const jf_problem *block) {
    const int64_t entries = jf_output_count(block);
    JF_TRY(sweep(all, JF_ONLY_CLEARS, 0, entries, NULL));
    for (int64_t done = 0, taken = 0; done < block->cut.length; done += taken)
        JF_TRY(fill(all, block, done, &taken));
    for (int64_t done = 0; done < entries; done += all->most_results) {
        const int64_t count = JF_MIN(all->most_results, entries - done);
        JF_TRY(jf_transfer_take_buffer(&all->transfer));
        void *results = jf_transfer_sink(&all->transfer);
        JF_TRY(sweep(all, JF_ONLY_FINISHES, done, count, results));
        JF_TRY(jf_transfer_dispatch(&all->transfer, results, count));
    }
    return JF_OK;
}

static jf_status fold_blocks(feed *all, const jf_problem *whole) {
    jf_problem block;
    for (int64_t done = 0; done < whole->cut.column_count; done += block.cut.column_count) {
        block = *whole;
        jf_take_columns(&block, done, all->most_columns);
        block.table_use = JF_ONLY_FILLS;
        block.keying.first_column += done;
        block.cut.first_g += all->transfer.results_dispatched;
        JF_TRY(fold_block(all, &block));
    }
    return JF_OK;
}

/* A staging outlives the job, so a large table is no part of it. */
jf_status jf_run_through_table(jf_task *task) {
    jf_device *device = jf_device_of(task);
    const int64_t groups = task->problem.keying.group_count;
    jf_room room = {0};
    feed all;
    void *own = NULL;
    if (task->kernels->tuning.is_exact)
        jf_order_positions(&task->problem);
    measure(&all, task, &room);
    const size_t size = (size_t)(all.most_columns * groups) * all.entry_size;
    room.stack_size = size <= device->chunk_size ? size : 0;
    JF_TRY(jf_transfer_open(&all.transfer, task, &room));
    jf_status status = room.stack_size > 0 ? JF_OK : device->backend->alloc(device, size, &own);
    if (status != JF_OK)
        return jf_transfer_close(&all.transfer,
                                 jf_fail(status, "the table of %lld groups does not fit: %s",
                                         (long long)groups, jf_last_error()));
    all.table = own != NULL ? own : all.transfer.staging->stack_memory;
    status = jf_transfer_close(&all.transfer, fold_blocks(&all, &task->problem));
    return own != NULL ? device->backend->free(device, own, status) : status;
}
