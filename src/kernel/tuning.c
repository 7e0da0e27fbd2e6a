#include "kernel/tuning.h"

#include "base/numbers.h"
#include "cuda/arguments.h"
#include "cuda/sort_arguments.h"
#include "spec/traits.h"

enum {
    VECTOR_BYTES = 16,
    /* More than this and loads in flight crowd the accumulators out of the registers. */
    MOST_LOADED_BYTES = 128,
    MOST_LOADS = 10,
    LONGEST_ROOMY_LANE = 64,
    INDEXED_REGISTERS = 32,
    /* Unrolled code, and so compile time, grows with elements times accumulator size. */
    MOST_UNROLLED_BYTES = 2048,
    /* Each scalar of a narrow accumulator has a register of its own. Up to the second limits the
     * compiler keeps there what it can; past them an accumulator is wide, and lives in memory. */
    WIDEST_NARROW = 96,
    MOST_NARROW_LEAVES = 24,
    WIDEST_IN_REGISTERS = 1024,
    MOST_LEAVES_IN_REGISTERS = 256,
    /* What a thread of the tables kernel loads at once, and how much of that its code may fold. */
    TABLES_LOADED_BYTES = 32,
    TABLES_UNROLLED_BYTES = 256,
    MOST_CANDIDATES = 2 * JF_MOST_SELECTED,
    /* This makes a ragged tile 16 KiB, and a scalar's partials under 1% of it. */
    SHARE_BYTES = 64,
    LONGEST_SHARE = 64,
    /* That columns may use, of the 48 KiB that a block can have. */
    MOST_SHARED_BYTES = 16 << 10,
    /* Every warp of a block may pass on an accumulator at once. */
    MOST_PASSED_BYTES = 36 << 10,
    /* For all the columns of a thread of the pairs kernel together. */
    PAIRS_ACC_BYTES = 64,
    PAIRS_ELEMENT_BYTES = 128,
    PAIRS_UNROLLED_BYTES = 512,
    /* A thread of the scan kernel has this much of the stage, and of registers for its share. */
    SCAN_WINDOW_BYTES = 128,
    SCAN_SHARE_BYTES = 192,
    LONGEST_SCAN_SHARE = 32,
    ROLLED_SCAN_SHARE = 8,
    SCAN_SHARED_BYTES = 47 << 10,
    COVERING_BYTES = 4, /* for each window */
    /* One column's lefts come to at most the first: a bit each of a piece's number and of a `j`. */
    FEWEST_LEFTS = 96,
    MOST_LEFTS = 512,
    LEFTS_BYTES = 4 << 10,
    /* A strided tile is gathered and then folded, so it should fit a core's first cache. */
    CPU_TILE_BYTES = 16 << 10,
    SHORTEST_CPU_TILE = 512,
    /* The top few strips of a stack should fit there too. */
    CPU_STRIP_BYTES = 8 << 10,
    NARROWEST_CPU_STRIP = 16,
    /* A selection starts afresh in each tile, and so wants long ones. */
    CPU_SELECTION_BYTES = 256 << 10
};

/* The first entry that fits the accumulator serves. Measured on an H100; docs/performance.md.
 * Memory is fastest when many small blocks read it in address order, hence so many waves. The last
 * entry, for all that is not unrolled, has few, or its partials would rival the input in size. */
static const struct entry {
    size_t largest_acc;
    struct {
        int least_vector, loads, block_size, waves, span_depth;
        int room; /* 2 where the operator, and not memory, takes the time */
    } rows;
    struct {
        int loads, strided_loads, block_size, span_depth;
    } columns;
    struct {
        int block_size, resident_threads;
    } ragged;
} table[] = {
    {8, {1, 4, 512, 1024, 20, 1}, {8, 8, 256, 12}, {256, 1536}},
    {16, {1, 8, 512, 256, 12, 1}, {4, 8, 256, 12}, {256, 1536}},
    {24, {8, 8, 256, 256, 12, 1}, {4, 8, 256, 12}, {256, 0}},
    {64, {16, 8, 128, 256, 12, 2}, {4, 8, 256, 12}, {256, 0}},
    {WIDEST_NARROW, {8, 8, 128, 256, 12, 1}, {4, 8, 256, 12}, {256, 0}},
    {SIZE_MAX, {1, 1, 128, 2, 6, 1}, {1, 1, 128, 9}, {128, 0}},
};

static int power_within(size_t room, size_t each) {
    return (int)jf_power_of_two_at_most((int64_t)(room / JF_MAX(each, 1)));
}

/* Halves the loads until they and their code are within `room` times their usual limits. */
static jf_geometry fit_loads(const jf_tuning *tuning, jf_geometry wanted, size_t room) {
    const size_t vector = (size_t)wanted.vector;
    wanted.loads =
        JF_MIN(wanted.loads, power_within(room * MOST_LOADED_BYTES, vector * tuning->element_size));
    wanted.loads =
        JF_MIN(wanted.loads, power_within(room * MOST_UNROLLED_BYTES, vector * tuning->acc_size));
    return wanted;
}

/* The block loads its longest tile in as few and as even batches as it can. */
static jf_geometry shape_ragged(const jf_tuning *tuning, int vector, int block_size) {
    const int64_t longest = (int64_t)(JF_MOST_PIECES_PER_TILE + 1) * JF_WARP_SIZE * tuning->share;
    const int64_t loads = jf_divide_up(longest + vector, (int64_t)vector * block_size);
    const int64_t most =
        (int64_t)(MOST_LOADED_BYTES / JF_MAX((size_t)vector * tuning->element_size, 1));
    const int64_t batches = jf_divide_up(loads, JF_MAX(JF_MIN(most, MOST_LOADS), 1));
    return (jf_geometry){vector, (int)jf_divide_up(loads, batches),
                         JF_MAX(jf_log2((uint64_t)tuning->share), 1), block_size, 0};
}

static int choose_share(const jf_tuning *tuning) {
    if (!tuning->is_unrolled)
        return LONGEST_SHARE;
    const int64_t size = tuning->element_size > 0 ? (int64_t)tuning->element_size : 4;
    return JF_MIN((int)jf_power_of_two_at_least(jf_divide_up(SHARE_BYTES, size)),
                  power_within(MOST_UNROLLED_BYTES / 2, tuning->acc_size));
}

/* Joins across lanes cost more for each scalar of the accumulator, and a longer vector has
 * fewer. */
static jf_geometry shape_rows(const jf_tuning *tuning, const struct entry *entry, int vector,
                              int doublings) {
    const size_t room = (size_t)entry->rows.room;
    for (int doubled = 0; doubled < doublings && vector < entry->rows.least_vector &&
                          4 * (size_t)vector * tuning->element_size <= room * MOST_LOADED_BYTES;
         doubled++)
        vector *= 2;
    const int loads =
        room > 1 ? JF_MIN(entry->rows.loads, LONGEST_ROOMY_LANE / vector) : entry->rows.loads;
    return fit_loads(
        tuning, (jf_geometry){vector, loads, entry->rows.span_depth, entry->rows.block_size, 0},
        room);
}

static void shape_kernels(jf_tuning *tuning, const struct entry *entry, int vector) {
    jf_geometry *of = tuning->of;
    of[JF_KERNEL_ROWS] = shape_rows(tuning, entry, vector, entry->rows.room);
    of[JF_KERNEL_ROWS_STRIDED] = shape_rows(tuning, entry, vector, 1);
    tuning->waves = entry->rows.waves;

    tuning->share = choose_share(tuning);
    of[JF_KERNEL_RAGGED] = shape_ragged(tuning, vector, entry->ragged.block_size);
    of[JF_KERNEL_RAGGED_STRIDED] = shape_ragged(tuning, 1, entry->ragged.block_size);
    of[JF_KERNEL_RAGGED].resident_threads = of[JF_KERNEL_RAGGED_STRIDED].resident_threads =
        entry->ragged.resident_threads;

    const int side_by_side = JF_MIN(vector, power_within(WIDEST_NARROW, tuning->acc_size));
    /* Of two inputs, one may be broadcast, and then the other's loads alone keep memory busy. */
    const int room =
        tuning->inputs->count == 2 && tuning->is_unrolled && tuning->acc_size <= sizeof(double) ? 2
                                                                                                : 1;
    jf_geometry columns = {side_by_side, room * entry->columns.loads, entry->columns.span_depth,
                           entry->columns.block_size, 0};
    of[JF_KERNEL_COLUMNS] = fit_loads(tuning, columns, (size_t)room);
    columns.vector = 1;
    columns.loads = entry->columns.strided_loads;
    of[JF_KERNEL_COLUMNS_STRIDED] = fit_loads(tuning, columns, 1);

    of[JF_KERNEL_SEAMS] = (jf_geometry){1, 1, 1, 128, 0};
    of[JF_KERNEL_SORT] = (jf_geometry){1, 1, 1, JF_SORT_BLOCK_SIZE, 0};
}

/* A thread's loads fill 32 registers. One of the short kernel has at most 16 loads. */
static void shape_indexed_kernels(jf_tuning *tuning, int vector) {
    size_t registers = 0;
    for (size_t k = 0; k < tuning->inputs->count; k++) {
        const jf_member *input = &tuning->inputs->members[k];
        registers += jf_member_components(input) * (jf_type_size(input->type) > 4 ? 2 : 1);
    }
    const int loads = power_within(INDEXED_REGISTERS, registers);
    tuning->has_indexed_kernels =
        tuning->is_narrow && registers > 0 && registers <= JF_MOST_INDEXED_INPUTS;
    tuning->of[JF_KERNEL_SHORT] =
        (jf_geometry){1, JF_MIN(loads, JF_LONGEST_SHORT_GROUP), 1, 256, 0};
    /* Large accumulators need the registers of several blocks. Narrow elements leave room in shared
     * memory for a fifth. */
    const size_t acc = tuning->acc_size;
    const int blocks = acc > 48 ? 2 : acc > 32 ? 3 : tuning->element_size > 2 ? 4 : 5;
    tuning->of[JF_KERNEL_BOXES] =
        (jf_geometry){JF_MIN(vector, JF_MAX(loads / 4, 1)), loads, 1, 256, 256 * blocks};
}

/* A thread's columns share each read of shared memory, and its batches each step of the stack. */
static void shape_pairs_kernel(jf_tuning *tuning) {
    const int columns = JF_MIN(JF_MIN(power_within(PAIRS_ACC_BYTES, tuning->acc_size),
                                      power_within(PAIRS_ELEMENT_BYTES, tuning->element_size)),
                               4);
    const int batch = power_within(PAIRS_UNROLLED_BYTES, (size_t)columns * tuning->acc_size *
                                                             JF_MAX(tuning->inputs->count, 2) / 2);
    tuning->has_pairs_kernel =
        tuning->inputs->count >= 2 && !tuning->is_wide && tuning->element_size <= MOST_LOADED_BYTES;
    tuning->of[JF_KERNEL_PAIRS] =
        (jf_geometry){columns, JF_MIN(batch, 32), tuning->is_narrow ? 16 : 9, 128, 0};
}

static int choose_sorted_input(const jf_program *program) {
    int found = -1;
    for (size_t k = 0; k < program->inputs.count; k++) {
        const size_t size = jf_member_size(&program->inputs.members[k]);
        if (!jf_program_may_see_input(program, k))
            continue;
        if (found >= 0 || (size != sizeof(uint32_t) && size != sizeof(uint64_t)))
            return -1;
        found = (int)k;
    }
    return jf_program_may_see_index(program) ? -1 : found;
}

static void shape_keyed_kernels(jf_tuning *tuning, const jf_program *program) {
    const size_t size = JF_MAX(tuning->element_size, sizeof(uint32_t));
    const int loads = power_within(TABLES_LOADED_BYTES, size);
    tuning->has_key = jf_snippet_is_given(&program->key);
    tuning->has_tables = jf_program_allows_tables(program);
    tuning->may_see_indices = jf_program_may_see_indices(program);
    tuning->entry = tuning->has_tables ? jf_shape_entry(program) : (jf_entry_shape){0};
    tuning->sorted_input = choose_sorted_input(program);
    const size_t held =
        tuning->entry.sums_exactly
            ? program->operator_count * program->operators[0].copies * 2 * sizeof(double)
            : tuning->acc_size;
    tuning->of[JF_KERNEL_TABLES] =
        tuning->entry.is_light
            ? (jf_geometry){1, loads, 1, 512, 1536}
            : (jf_geometry){1, JF_MIN(2 * loads, power_within(TABLES_UNROLLED_BYTES, held)), 1, 512,
                            1024};
    tuning->of[JF_KERNEL_KEYS] = (jf_geometry){1, JF_MIN(2 * loads, 4), 1, 256, 0};
    tuning->of[JF_KERNEL_SELECT] = (jf_geometry){1, JF_MIN(2 * loads, 8), 1, 256, 1024};
    tuning->selected = (int)program->selected;
    tuning->most_candidates = (int)JF_MIN(
        jf_power_of_two_at_least(2 * tuning->selected + tuning->of[JF_KERNEL_SELECT].block_size),
        MOST_CANDIDATES);
}

/* A union of the result and a struct of the inputs. */
static size_t scan_cell_size(const jf_program *program) {
    size_t size = 0;
    size_t alignment = program->result->alignment;
    for (size_t k = 0; k < program->inputs.count; k++) {
        const jf_member *input = &program->inputs.members[k];
        size = jf_round_up(size, jf_type_size(input->type)) + jf_member_size(input);
        alignment = JF_MAX(alignment, jf_type_size(input->type));
    }
    return jf_round_up(JF_MAX(size, program->result->size), alignment);
}

/* Blocks narrow until their shared memory fits. */
static void shape_scan_kernel(jf_tuning *tuning, const jf_program *program) {
    const size_t cell = scan_cell_size(program);
    const size_t acc = tuning->acc_size;
    jf_scan_shape *scan = &tuning->scan;
    scan->is_possible = program->selected == 0 || acc <= JF_MAX_RECORD_SIZE;
    scan->is_staged = tuning->is_unrolled && cell <= SCAN_WINDOW_BYTES;
    scan->most_lefts = (int)JF_MAX(JF_MIN(LEFTS_BYTES / JF_MAX(acc, 1), MOST_LEFTS), FEWEST_LEFTS);
    const int fitting =
        JF_MIN(power_within(SCAN_WINDOW_BYTES, cell), power_within(SCAN_SHARE_BYTES, acc));
    const int share = scan->is_staged ? JF_MIN(fitting, LONGEST_SCAN_SHARE) : ROLLED_SCAN_SHARE;
    const size_t each =
        acc + COVERING_BYTES + (scan->is_staged ? (size_t)(share + 1) * cell + acc : 0);
    const size_t fixed = scan->is_staged ? (size_t)scan->most_lefts * acc + JF_WARP_SIZE * cell : 0;
    const int block_size =
        JF_MAX(JF_MIN(power_within(SCAN_SHARED_BYTES - fixed, each), 256), JF_WARP_SIZE);
    scan->stage_length = block_size * (share + 1) + JF_WARP_SIZE;
    tuning->of[JF_KERNEL_SCAN] = (jf_geometry){1, share, JF_MAX(jf_log2((uint64_t)share), 1),
                                               block_size, scan->is_staged && acc <= 8 ? 1024 : 0};
}

static void shape_cpu_kernel(jf_tuning *tuning, const jf_program *program) {
    const size_t bytes = tuning->selected > 0 ? CPU_SELECTION_BYTES : CPU_TILE_BYTES;
    tuning->cpu_uses_simd = tuning->is_unrolled && !tuning->entry.sums_exactly;
    tuning->cpu_takes_any_part =
        tuning->cpu_uses_simd && (tuning->is_exact || jf_program_finds_extreme(program));
    tuning->cpu_tile_length =
        JF_MAX(power_within(bytes, JF_MAX(tuning->element_size, 2)), SHORTEST_CPU_TILE);
    tuning->cpu_strip_width =
        JF_MAX(power_within(CPU_STRIP_BYTES, JF_MAX(tuning->acc_size, tuning->element_size)),
               NARROWEST_CPU_STRIP);
}

static bool is_within(const jf_program *program, size_t size, size_t leaves) {
    jf_leaf leaf;
    return program->selected == 0 && program->acc_size <= size &&
           !jf_program_leaf(program, leaves, &leaf);
}

jf_tuning jf_tune(const jf_program *program) {
    jf_tuning tuning = {.is_exact = jf_program_is_exact(program),
                        .may_see_index = jf_program_may_see_index(program),
                        .may_see_output = jf_program_may_see_output(program),
                        .inputs = &program->inputs,
                        .acc_size = program->acc_size,
                        .result_size = program->result->size};
    size_t widest = program->inputs.count > 0 ? 0 : sizeof(int32_t);
    for (size_t k = 0; k < program->inputs.count; k++) {
        widest = JF_MAX(widest, jf_member_size(&program->inputs.members[k]));
        tuning.element_size += jf_member_size(&program->inputs.members[k]);
    }
    tuning.is_wide = !is_within(program, WIDEST_IN_REGISTERS, MOST_LEAVES_IN_REGISTERS);
    tuning.is_narrow = is_within(program, WIDEST_NARROW, MOST_NARROW_LEAVES);
    tuning.is_unrolled = tuning.is_narrow && tuning.element_size <= MOST_LOADED_BYTES;

    const struct entry *entry = table;
    while ((tuning.is_unrolled ? program->acc_size : SIZE_MAX) > entry->largest_acc)
        entry++;
    const int vector = tuning.is_unrolled ? power_within(VECTOR_BYTES, widest) : 1;
    shape_kernels(&tuning, entry, vector);
    shape_indexed_kernels(&tuning, vector);
    shape_pairs_kernel(&tuning);
    shape_keyed_kernels(&tuning, program);
    shape_scan_kernel(&tuning, program);
    shape_cpu_kernel(&tuning, program);
    return tuning;
}

jf_variant jf_variant_for(const jf_tuning *tuning, jf_kernel_kind kind, int block_size) {
    if (!jf_catalog[kind].takes_block_size || block_size == 0)
        return (jf_variant){kind, tuning->of[kind].block_size};
    return (jf_variant){
        kind, JF_MIN(block_size, JF_WARP_SIZE * power_within(MOST_PASSED_BYTES, tuning->acc_size))};
}

size_t jf_vector_alignment(const jf_tuning *tuning, jf_kernel_kind kind, size_t input) {
    const jf_member *member = &tuning->inputs->members[input];
    const size_t bytes = (size_t)tuning->of[kind].vector * jf_member_size(member);
    for (size_t word = VECTOR_BYTES; tuning->is_unrolled && word >= sizeof(int32_t); word /= 2)
        if (bytes % word == 0)
            return word;
    return jf_type_size(member->type);
}

int jf_widest_team(const jf_tuning *tuning, jf_kernel_kind kind, int block_size) {
    const size_t warps = (size_t)block_size / JF_WARP_SIZE;
    return JF_MIN(JF_WARP_SIZE,
                  power_within(MOST_SHARED_BYTES,
                               warps * (size_t)tuning->of[kind].vector * tuning->acc_size));
}

int jf_stage_length(const jf_geometry *boxes) {
    return boxes->block_size * (boxes->loads + JF_MAX(boxes->loads / 8 + 1, boxes->vector));
}

bool jf_allows_atomic(const jf_program *program) {
    return program->is_any_order && program->acc_size <= JF_LARGEST_ATOMIC;
}

bool jf_takes_fields(const jf_program *program) {
    const size_t init = jf_program_takes_init(program) ? program->folded.size : 0;
    return program->params.size + init + program->result->count * sizeof(jf_kernel_field) <=
           JF_MOST_BYTES_WITH_FIELDS;
}
