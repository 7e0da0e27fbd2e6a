/* The planner by itself, for a made-up GPU and inputs that are never allocated. What makes a plan
 * quick is checked without a clock: its loads, its scratch and its launches. */
#include "support/draws.h"

#include "api/reducer.h"
#include "base/numbers.h"
#include "plan/plan.h"

enum {
    MEBIBYTE = 1 << 20
};

typedef struct view {
    size_t ndim;
    int64_t shape[4], strides[4]; /* in elements */
    uint64_t axes;
} view;

static jf_status measure(void *user, jf_variant variant, jf_kernel_limits *limits) {
    (void)user;
    const jf_occupancy full = {variant.block_size, 2048 / variant.block_size};
    *limits = (jf_kernel_limits){full, full, .registers = 32, .threads_per_multiprocessor = 2048};
    return JF_OK;
}

/* With `groups`, the spec has a `key`. */
static const jf_steps *plan_by_key(const jf_reducer *reducer, const view *of, int64_t groups) {
    static jf_steps plan;
    const jf_tuning *tuning = &reducer->kernels.tuning;
    const jf_machine machine = {
        .processors = 132, .preferred = JF_KERNEL_KIND_COUNT, .measure = measure};
    jf_layout whole = {of->ndim, .input_count = 1,
                       .inputs[0].element_size = (int64_t)tuning->element_size};
    for (size_t axis = 0; axis < of->ndim; axis++) {
        whole.extents[axis] = of->shape[axis];
        whole.inputs[0].strides[axis] = of->strides[axis] * (int64_t)tuning->element_size;
    }
    jf_problem problem;
    jf_problem_of_axes(&whole, of->axes, &problem);
    problem.keying = (jf_keying){.group_count = groups, .limit = (uint64_t)groups};
    assert_ok(jf_make_plan(&problem, tuning, &machine, &plan));
    return &plan;
}

static const jf_steps *plan_for(const jf_reducer *reducer, const view *of) {
    return plan_by_key(reducer, of, 0);
}

static const char *kernel_for(const char *inputs, const char *op, view of) {
    return plan_for(reducer_for(SPEC(.inputs = inputs, .op = op)), &of)->summary.kernel;
}

TEST(only_an_exact_operator_folds_in_the_order_of_memory) {
    const view transposed = {2, {4096, 4001}, {1, 4096}, 3};
    assert_string_equal(kernel_for("f32 x", "max", transposed), "rows");
    assert_string_equal(kernel_for("i32 x", "sum", transposed), "rows");
    assert_string_equal(kernel_for("f32 x", "sum", transposed), "boxes");
    assert_string_equal(kernel_for("f32 x", "argmax", transposed), "boxes");
}

TEST(each_kind_of_shape_gets_its_kernel) {
    assert_string_equal(kernel_for("f32 x", "sum", (view){1, {1 << 28}, {1}, 1}), "rows");
    assert_string_equal(kernel_for("f32 x", "sum", (view){2, {1 << 14, 1 << 14}, {1 << 14, 1}, 1}),
                        "columns");
    assert_string_equal(kernel_for("f32 x", "sum", (view){2, {1 << 20, 37}, {37, 1}, 1}), "boxes");
    assert_string_equal(kernel_for("f32 x", "sum", (view){2, {3, 1000001}, {1000001, 1}, 1}),
                        "short");
    /* Past 32-bit offsets. */
    assert_string_equal(kernel_for("f32 x", "sum", (view){2, {1 << 27, 37}, {37, 1}, 1}),
                        "columns-strided");
}

TEST(the_width_of_the_elements_moves_large_jobs_to_other_kernels) {
    const view odd_columns = {2, {1 << 13, 8191}, {8191, 1}, 1};
    assert_string_equal(kernel_for("f32 x", "sum", odd_columns), "boxes");
    assert_string_equal(kernel_for("f64 x", "sum", odd_columns), "columns-strided");
    const view odd_rows = {2, {64, 1000001}, {1000001, 1}, 2};
    assert_string_equal(kernel_for("bf16 x", "sum", odd_rows), "rows-strided");
    assert_string_equal(kernel_for("bf16 x", "argmax", odd_rows), "boxes");
    const view short_rows = {2, {1 << 20, 45}, {45, 1}, 2};
    assert_string_equal(kernel_for("f32 x", "sum", short_rows), "ragged");
    assert_string_equal(kernel_for("f64 x", "sum", short_rows), "boxes");
    const view middle_axis = {3, {16, 1 << 13, 512}, {1 << 22, 512, 1}, 2};
    assert_string_equal(kernel_for("f32 x", "sum", middle_axis), "boxes");
    assert_string_equal(kernel_for("bf16 x", "sum", middle_axis), "columns");
}

TEST(the_scratch_of_a_table_or_a_selection_does_not_grow_with_the_input) {
    const jf_reducer *counts = reducer_for(SPEC(.inputs = "u32 x", .op = "count", .key = "x"));
    const jf_reducer *sums = reducer_for(SPEC(.inputs = "f32 x", .op = "sum", .key = "i % 9"));
    const jf_reducer *best = reducer_for(SPEC(.inputs = "f32 x", .op = "top(100)"));
    for (int64_t count = 1 << 24; count < (int64_t)1 << 32; count *= 8) {
        const view flat = {1, {count}, {1}, 1};
        const jf_steps *plan = plan_by_key(counts, &flat, 1 << 20);
        assert_int_equal(plan->count, 3);
        assert_in_range(plan->summary.workspace_size, 8 * MEBIBYTE, 9 * MEBIBYTE);
        plan = plan_for(best, &flat);
        assert_int_equal(plan->count, 2);
        assert_in_range(plan->summary.workspace_size, 1, 2 * MEBIBYTE);
        assert_in_range(plan_by_key(sums, &flat, 4096)->summary.workspace_size, 8 * count,
                        21 * count + MEBIBYTE);
    }
}

/* About 2^26 elements, with no gaps, whose axes lie in memory in any order. */
static view draw_large_view(uint64_t *seed, int64_t *count) {
    view drawn = {.ndim = (size_t)(2 + below(seed, 3))};
    const size_t turn = (size_t)below(seed, (int64_t)drawn.ndim);
    const size_t longest = (size_t)below(seed, (int64_t)drawn.ndim);
    int64_t left = 1 << 26;
    for (size_t k = 1; k < drawn.ndim; k++)
        left /= drawn.shape[(longest + k) % drawn.ndim] = 2 + below(seed, 2 << below(seed, 8));
    drawn.shape[longest] = left;
    *count = 1;
    for (size_t k = drawn.ndim; k-- > 0;) {
        drawn.strides[(turn + k) % drawn.ndim] = *count;
        *count *= drawn.shape[(turn + k) % drawn.ndim];
    }
    drawn.axes = 1 + (uint64_t)below(seed, (1 << drawn.ndim) - 1);
    return drawn;
}

TEST(large_views_take_few_launches_little_scratch_and_few_idle_loads) {
    const jf_reducer *reducers[] = {reducer_for(SPEC(.inputs = "f32 x", .op = "sum")),
                                    reducer_for(SPEC(.inputs = "bf16 x", .op = "sum")),
                                    reducer_for(SPEC(.inputs = "f64 x", .op = "max"))};
    uint64_t seed = 1;
    double loads = 0;
    double needed = 0;
    for (size_t round = 0; round < 3000; round++) {
        const jf_reducer *reducer = reducers[round % COUNT_OF(reducers)];
        const jf_tuning *tuning = &reducer->kernels.tuning;
        int64_t count = 0;
        const view drawn = draw_large_view(&seed, &count);
        const jf_steps *plan = plan_for(reducer, &drawn);
        assert_in_range(plan->count, 1, 4);
        assert_in_range(plan->summary.workspace_size, 0,
                        (size_t)count * tuning->element_size / 20 + (size_t)16 * MEBIBYTE);
        const jf_step *first = &plan->items[0];
        if (first->variant.kind != JF_KERNEL_BOXES)
            continue;
        const int64_t own = first->grid * first->block_size * tuning->of[JF_KERNEL_BOXES].loads;
        assert_in_range(own, count, 4 * count);
        loads += (double)own;
        needed += (double)count;
    }
    assert_true(needed > 0 && loads < 1.4 * needed);
}

/* Where a map puts an index in one of its views, as templates/cuda/index.cuh finds it. */
static uint32_t mapped(const jf_index_map *map, size_t which, uint32_t index) {
    uint32_t sum = 0;
    for (int d = 0; d < map->ndim; d++)
        sum += (d > 0 ? index / map->axes[d].inner_count.value : index) * map->axes[d].steps[which];
    return sum;
}

static int compare_sectors(const void *a, const void *b) {
    return memcmp(a, b, sizeof(uint32_t));
}

/* The bytes of the sectors that a middling tile of f32 touches, over those that it folds. */
static double touched_over_needed(const jf_steps *plan) {
    static uint32_t sectors[1 << 14];
    const jf_boxes_arguments *tile = &plan->items[0].arguments.of_boxes;
    const uint32_t lines = tile->tile_lines.value;
    const uint32_t length = (uint32_t)JF_MIN((int64_t)tile->window_length, tile->line_length);
    const uint32_t halo = tile->has_skew ? (1U << tile->piece_shift) - 1 : 0;
    const uint32_t first = tile->line_count / lines / 2 * lines;
    size_t count = 0;
    for (uint32_t line = first; line < first + lines; line++)
        for (uint32_t column = 0; column < length + halo; column++)
            sectors[count++] =
                (mapped(&plan->lines, 0, line) +
                 mapped(&plan->positions, 0, mapped(&plan->lines, 2, line) + column)) /
                8;
    qsort(sectors, count, sizeof *sectors, compare_sectors);
    size_t distinct = 1;
    for (size_t k = 1; k < count; k++)
        distinct += sectors[k] != sectors[k - 1];
    return 8.0 * (double)distinct / (lines * length);
}

TEST(tiles_touch_little_more_memory_than_they_fold) {
    const jf_reducer *reducer = reducer_for(SPEC(.inputs = "f32 x", .op = "sum"));
    uint64_t seed = 2;
    double total = 0;
    int tiles = 0;
    for (int round = 0; round < 500; round++) {
        int64_t count = 0;
        const view drawn = draw_large_view(&seed, &count);
        const jf_steps *plan = plan_for(reducer, &drawn);
        if (plan->items[0].variant.kind != JF_KERNEL_BOXES)
            continue;
        const double ratio = touched_over_needed(plan);
        assert_true(ratio >= 1 && ratio < 3);
        total += ratio;
        tiles++;
    }
    assert_true(tiles > 200 && total < 1.2 * tiles);
}

SUITE(plans, CASE(tiles_touch_little_more_memory_than_they_fold),
      CASE(only_an_exact_operator_folds_in_the_order_of_memory),
      CASE(each_kind_of_shape_gets_its_kernel),
      CASE(the_width_of_the_elements_moves_large_jobs_to_other_kernels),
      CASE(the_scratch_of_a_table_or_a_selection_does_not_grow_with_the_input),
      CASE(large_views_take_few_launches_little_scratch_and_few_idle_loads))
