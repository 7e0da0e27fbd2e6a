/* A task is a strip of columns, or a piece of one, and its thread fills a table of its own. Pieces
 * are merged into the job's table. A whole strip needs none, and is finished at once; or, where the
 * job brings its table, is filled there. */
#include "backend/cpu/tables.h"

#include <stdlib.h>

#include "backend/cpu/keys.h"
#include "base/numbers.h"
#include "base/threads.h"

enum {
    ALIGNMENT = 64
};

typedef struct work {
    const jf_cpu_call *call;
    const jf_problem *problem;
    const jf_cpu_arguments *shape;
    size_t column_size; /* of a table */
    char *table;        /* the job's, or NULL */
    pthread_mutex_t lock;

    /* A thread's scratch: a tile's groups, room to gather it, and then any table. */
    char *scratches;
    size_t room_at, table_at, scratch_size;
    atomic_size_t next_scratch;
    atomic_int_fast64_t next_task;
} work;

static void finish(const work *all, const char *table, int64_t first, int64_t count) {
    const jf_cpu_call *call = all->call;
    call->module->finish_table(
        call->params, table, call->bindings->init, all->problem->cut.first_g + first, count,
        (char *)call->bindings->sink + (size_t)first * call->tuning->result_size);
}

/* The columns take turns tile by tile, while their cache lines are there. */
static void fill(const work *all, int64_t column, int64_t width, int64_t piece, char *scratch,
                 char *table) {
    const jf_problem *problem = all->problem;
    const jf_cut *cut = &problem->cut;
    const int64_t start = piece * all->shape->piece_length;
    const int64_t end = JF_MIN(start + all->shape->piece_length, cut->length);
    uint32_t *groups = (uint32_t *)scratch;
    for (int64_t position = start; position < end; position += all->shape->part_length) {
        for (int64_t k = 0; k < width; k++) {
            jf_keyed_tile tile = {
                column + k, position, JF_MIN(all->shape->part_length, end - position), {0}};
            const jf_cpu_indices first = {cut->first_i + position, cut->first_i + position,
                                          cut->first_g + tile.column * problem->keying.group_count};
            jf_find_groups(all->call, problem, &tile, scratch + all->room_at, groups);
            all->call->module->fill_table(all->call->params, tile.inputs, &first, groups,
                                          tile.length, table + (size_t)k * all->column_size);
        }
    }
}

static bool fills_in_place(const work *all) {
    return all->problem->table_use == JF_ONLY_FILLS && all->shape->window_count == 1;
}

static void run_task(work *all, int64_t strip, int64_t piece, char *scratch) {
    const jf_cpu_call *call = all->call;
    const int64_t groups = all->problem->keying.group_count;
    const int64_t column = strip * all->shape->strip_width;
    const int64_t width = JF_MIN(all->shape->strip_width, all->problem->cut.column_count - column);
    if (fills_in_place(all)) {
        fill(all, column, width, piece, scratch, all->table + (size_t)column * all->column_size);
        return;
    }
    char *own = scratch + all->table_at;
    call->module->clear_table(call->params, own, width * groups);
    fill(all, column, width, piece, scratch, own);
    if (all->table == NULL) {
        finish(all, own, column * groups, width * groups);
        return;
    }
    pthread_mutex_lock(&all->lock);
    call->module->merge_tables(call->params, all->table + (size_t)column * all->column_size, own,
                               width * groups);
    pthread_mutex_unlock(&all->lock);
}

static void take_tasks(void *opaque) {
    work *all = opaque;
    char *scratch = all->scratches + all->next_scratch++ * all->scratch_size;
    const int64_t pieces = all->shape->window_count;
    for (int64_t task = all->next_task++; task < all->shape->strip_count * pieces;
         task = all->next_task++)
        run_task(all, task / pieces, task % pieces, scratch);
}

static jf_status run_on_threads(work *all) {
    const jf_cpu_call *call = all->call;
    const int64_t entries = jf_output_count(all->problem);
    const size_t threads = (size_t)call->step->grid;
    const size_t own_size =
        fills_in_place(all) ? 0 : (size_t)all->shape->strip_width * all->column_size;
    const bool has_own = all->problem->table_use == JF_OWN_TABLE && all->shape->window_count > 1;
    all->room_at = (size_t)all->shape->part_length * sizeof(uint32_t);
    all->table_at = all->room_at + jf_tile_room(all->problem, all->shape->part_length);
    all->scratch_size = all->table_at + jf_round_up(own_size, ALIGNMENT);
    const size_t size = threads * all->scratch_size +
                        (has_own ? (size_t)all->problem->cut.column_count * all->column_size : 0);
    if ((all->scratches = aligned_alloc(ALIGNMENT, jf_round_up(size, ALIGNMENT))) == NULL)
        return jf_fail(JF_ERROR_MEMORY,
                       "can't allocate %zu bytes of memory for the tables of %lld groups", size,
                       all->problem->keying.group_count);
    if (has_own) {
        all->table = all->scratches + threads * all->scratch_size;
        call->module->clear_table(call->params, all->table, entries);
    }
    jf_run_on_threads(threads, take_tasks, all);
    if (has_own)
        finish(all, all->table, 0, entries);
    free(all->scratches);
    return JF_OK;
}

jf_status jf_cpu_use_tables(const jf_cpu_call *call, const jf_problem *problem) {
    work all = {call,
                problem,
                &call->step->arguments.of_cpu,
                (size_t)problem->keying.group_count * call->tuning->entry.words * sizeof(uint32_t),
                (char *)(uintptr_t)call->bindings->accumulators,
                .lock = PTHREAD_MUTEX_INITIALIZER};
    if (problem->table_use == JF_ONLY_CLEARS)
        call->module->clear_table(call->params, all.table, jf_output_count(problem));
    else if (problem->table_use == JF_ONLY_FINISHES && !problem->finishes)
        call->module->tally_table(all.table, jf_output_count(problem), call->bindings->sink);
    else if (problem->table_use == JF_ONLY_FINISHES)
        finish(&all, all.table, 0, jf_output_count(problem));
    else
        return run_on_threads(&all);
    return JF_OK;
}
