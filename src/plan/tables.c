/* Shapes the steps of templates/cuda/tables.cu, and the work of src/backend/cpu/tables.c. */
#include "plan/planner.h"
#include "plan/rewrite.h"

enum {
    /* A shorter exact sum is quicker by the general kernels, if its accumulator is narrow. */
    SHORTEST_EXACT_SUM = 64,
    /* Of a GPU's block: the items that a strip of short columns aims for, and the least. */
    GOOD_ITEMS = 32 << 10,
    LEAST_ITEMS = 2 << 10,
    WIDEST_STRIP_ACROSS = 128,
    /* Every entry of a block or a thread is cleared and merged, so it should get several items. */
    ITEMS_PER_ENTRY = 4,
    WAVES_OF_STRIPS = 4,
    SMALL_BLOCK = 128,
    /* A strip of the CPU's covers a cache line of columns that lie side by side. */
    CPU_STRIP_WIDTH = 16,
    CPU_TILE_LENGTH = 1024,
    CPU_ITEMS_PER_THREAD = 1 << 18,
    /* The threads' own tables may take this share of the input, and this many bytes more. */
    CPU_TABLES_DIVISOR = 20,
    CPU_FREE_TABLE_BYTES = 16 << 20
};

/* A block counts in 32 bits. */
#define MOST_ITEMS ((int64_t)1 << 31)

static int64_t groups_per_column(const jf_problem *problem) {
    return JF_MAX(problem->keying.group_count, 1);
}

bool jf_rewrite_for_tables(const jf_planner *planner, const jf_problem *given) {
    const jf_tuning *tuning = planner->tuning;
    jf_problem *problem = &planner->plan->problem;
    if (jf_has_keys(given) ? !tuning->has_tables
                           : !tuning->entry.sums_exactly || planner->machine->is_cpu)
        return false;
    jf_take_problem(given, tuning->is_exact, problem);
    if (jf_has_keys(given))
        return true;
    if (given->cut.segment_count > 1 && (given->cut.restarts_index || !tuning->may_see_index))
        jf_split_runs_into_columns(problem);
    return !problem->has_accumulators && problem->cut.offset_size == 0 &&
           problem->cut.segment_count == 1 &&
           problem->cut.length >= (tuning->is_narrow ? SHORTEST_EXACT_SUM : 1);
}

/* ---- On a GPU ---- */

/* A thread that goes across stays in one column, as an exact sum needs. */
static void shape_strips(const jf_planner *planner, jf_tables_arguments *shape) {
    const jf_problem *problem = &planner->plan->problem;
    const int64_t length = JF_MAX(problem->cut.length, 1);
    const int64_t columns = problem->cut.column_count;
    const int64_t slots = JF_SHARED_TABLE_WORDS / (int64_t)planner->tuning->entry.shared_words;
    const bool are_side_by_side = jf_columns_lie_side_by_side(problem);
    int64_t width = JF_MIN(GOOD_ITEMS / length,
                           JF_MAX(columns / planner->resident_blocks, LEAST_ITEMS / length));
    shape->goes_across = are_side_by_side || !jf_has_keys(problem);
    if (shape->goes_across)
        width = JF_MIN(are_side_by_side ? JF_MAX(width, JF_WARP_SIZE) : width, WIDEST_STRIP_ACROSS);
    width = JF_MAX(JF_MIN(JF_MIN(width, columns), slots / groups_per_column(problem)), 1);

    const int block_size = planner->occupancy.block_size;
    shape->strip_width = (int)width;
    shape->threads = block_size - (shape->goes_across ? block_size % (int)width : 0);
    shape->fastest = jf_divisor_of(shape->goes_across ? width : length);
    shape->is_packed = width == 1 && groups_per_column(problem) <= slots && jf_is_packed(problem);
    if (groups_per_column(problem) <= slots)
        shape->direct_entries = (unsigned)(width * groups_per_column(problem));
    else
        shape->tagged_entries =
            (unsigned)(JF_SHARED_TABLE_WORDS / (planner->tuning->entry.shared_words + 1));
}

static void shape_blocks(const jf_planner *planner, int64_t strips, jf_tables_arguments *shape) {
    const int64_t items = planner->cut.length * shape->strip_width;
    const int64_t entries = shape->direct_entries + shape->tagged_entries;
    const int64_t tile = (int64_t)planner->occupancy.block_size * planner->geometry->loads;
    const int64_t wanted = (strips > 1 ? WAVES_OF_STRIPS : 1) * planner->resident_blocks / strips;
    const int64_t pieces = JF_MAX(JF_MIN(wanted, items / JF_MAX(tile, entries)),
                                  JF_MAX(jf_divide_up(items, MOST_ITEMS), 1));
    const int64_t copies =
        JF_MIN(JF_SHARED_TABLE_WORDS / (entries * (int64_t)planner->tuning->entry.shared_words),
               items / pieces / (ITEMS_PER_ENTRY * entries));
    shape->pieces = (unsigned)pieces;
    shape->copy_shift =
        shape->direct_entries > 0 ? JF_MIN(jf_log2((uint64_t)copies), JF_WARP_SHIFT) : 0;
    shape->entry_step = (unsigned)(planner->tuning->entry.shared_words * sizeof(uint32_t))
                        << shape->copy_shift;
}

static void add_sweep(jf_planner *planner, jf_table_phase phase) {
    const int64_t entries = jf_output_count(&planner->plan->problem);
    jf_step *step = jf_add_step(planner, jf_divide_up(entries, SMALL_BLOCK), SMALL_BLOCK);
    step->arguments.of_tables.phase = phase;
    step->arguments.of_tables.entry_count = entries;
}

static void plan_for_gpu(jf_planner *planner) {
    const jf_problem *problem = &planner->plan->problem;
    const jf_table_use use = problem->table_use;
    if (use == JF_ONLY_CLEARS || use == JF_ONLY_FINISHES) {
        add_sweep(planner, use == JF_ONLY_CLEARS ? JF_CLEAR_TABLE
                           : problem->finishes   ? JF_FINISH_TABLE
                                                 : JF_TALLY_TABLE);
        jf_summarise(planner, &planner->plan->items[0], 0);
        return;
    }
    jf_tables_arguments shape = {.keying = problem->keying, .phase = JF_FILL_TABLE};
    shape_strips(planner, &shape);
    const int64_t strips = jf_divide_up(problem->cut.column_count, shape.strip_width);
    shape_blocks(planner, strips, &shape);
    const bool has_own = use == JF_OWN_TABLE && (shape.pieces > 1 || shape.tagged_entries > 0);
    if (has_own) {
        planner->runs.partials = jf_reserve(planner, jf_output_count(problem),
                                            planner->tuning->entry.words * sizeof(uint32_t));
        add_sweep(planner, JF_CLEAR_TABLE);
    }
    jf_step *step = jf_add_step(planner, strips * shape.pieces, planner->occupancy.block_size);
    shape.job = step->arguments.common.job;
    shape.runs = step->arguments.common.runs;
    step->arguments.of_tables = shape;
    jf_summarise(planner, step, jf_divide_up(problem->cut.length, shape.pieces));
    if (has_own)
        add_sweep(planner, JF_FINISH_TABLE);
}

/* ---- On the CPU ---- */

/* A task is a strip, or one of its pieces where the strips are too few for the threads. */
static void plan_for_cpu(jf_planner *planner) {
    const jf_problem *problem = &planner->plan->problem;
    const int64_t length = problem->cut.length, columns = problem->cut.column_count;
    const int64_t groups = groups_per_column(problem);
    const double table_bytes =
        (double)groups * (double)planner->tuning->entry.words * sizeof(uint32_t);
    const double allowed =
        CPU_FREE_TABLE_BYTES +
        jf_input_bytes(&problem->cut, planner->tuning->element_size) / CPU_TABLES_DIVISOR;
    const int64_t tables = (int64_t)JF_MAX(JF_MIN(allowed / table_bytes, INT32_MAX), 1);
    const int64_t width =
        jf_columns_lie_side_by_side(problem) ? JF_MIN(JF_MIN(columns, CPU_STRIP_WIDTH), tables) : 1;
    const int64_t strips = jf_divide_up(columns, width);
    const int64_t threads =
        JF_MAX(JF_MIN(JF_MIN(length * columns / CPU_ITEMS_PER_THREAD, planner->machine->processors),
                      tables / width),
               1);
    const int64_t pieces =
        JF_MAX(JF_MIN(jf_divide_up(threads, strips), length / ITEMS_PER_ENTRY / groups), 1);

    jf_step *step = jf_add_step(planner, JF_MIN(threads, strips * pieces), 1);
    step->arguments.of_cpu = (jf_cpu_arguments){.piece_length = jf_divide_up(length, pieces),
                                                .window_count = pieces,
                                                .strip_width = width,
                                                .strip_count = strips,
                                                .part_length = CPU_TILE_LENGTH};
    jf_summarise(planner, step, step->arguments.of_cpu.piece_length);
}

void jf_plan_tables(jf_planner *planner) {
    (planner->machine->is_cpu ? plan_for_cpu : plan_for_gpu)(planner);
    planner->is_done = true;
}
