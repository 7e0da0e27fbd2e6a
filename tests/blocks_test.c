/* Partials of blocks: any cut of any job gives the bits of one call, which other suites hold to the
 * definition. */
#include "support/draws.h"
#include "support/numbers.h"
#include "support/process.h"

enum {
    MOST_AXES = 3,
    MOST_PARTS = 3,
    GROUP_COUNT = 5,
    OWNERS = 3
};

typedef struct trial {
    jf_reducer *reducers[OWNERS]; /* the last is on the CPU */
    jf_job whole;
    int64_t shape[MOST_AXES], strides[MOST_AXES], cuts[MOST_AXES][MOST_PARTS + 1];
    const uint32_t *values[2]; /* on the host and on the device */
    const int32_t *keys[2];
} trial;

static jf_partial *partial_for(jf_reducer *reducer, const jf_job *whole) {
    jf_partial *made = NULL;
    assert_ok(jf_partial_create_for(reducer, whole, &made));
    return hold_partial(made);
}

static void draw_grouping(trial *now, uint64_t *seed, bool is_exact) {
    jf_job *job = &now->whole;
    const int64_t rows = now->shape[0];
    job->grouping = (jf_grouping)below(seed, is_exact ? 2 : 5);
    job->axes = job->grouping == JF_GROUPING_AXES ? (uint64_t)below(seed, 1 << job->ndim) : 0;
    job->every = job->grouping == JF_GROUPING_EVERY ? 1 + below(seed, rows + 1) : 0;
    job->group_count = is_exact ? GROUP_COUNT : 0;
    if (job->grouping == JF_GROUPING_GROUPS)
        job->groups = groups_for(now->keys[0], JF_TYPE_I32, rows, GROUP_COUNT);
    if (job->grouping != JF_GROUPING_OFFSETS)
        return;
    int64_t *offsets = host_memory((GROUP_COUNT + 1) * sizeof *offsets);
    for (int64_t k = 0, at = 0; k <= GROUP_COUNT; k++)
        offsets[k] = at += below(seed, 3) > 0 ? below(seed, (rows - at) / 2 + 1) : 0;
    job->offsets = offsets;
    job->offset_type = JF_TYPE_I64;
    job->segment_count = GROUP_COUNT;
}

/* Few values, so that they tie. The first and the last part along an axis may be empty. */
static void draw_trial(trial *now, uint64_t *seed, bool is_exact) {
    const size_t ndim = 1 + (size_t)below(seed, MOST_AXES);
    int64_t count = 1;
    now->whole = JOB(.ndim = ndim, .shape = now->shape, .input_count = 1);
    for (size_t axis = ndim; axis-- > 0; count *= now->shape[axis]) {
        const int64_t extent = now->shape[axis] =
            1 + below(seed, (stand_in != NULL ? 600 : 6000) / count >> below(seed, 8) | 1);
        const int64_t first = below(seed, extent + 1);
        now->strides[axis] = count * (int64_t)sizeof(uint32_t);
        memcpy(now->cuts[axis],
               (int64_t[]){0, first, first + below(seed, extent - first + 1), extent},
               sizeof now->cuts[axis]);
    }
    uint32_t *values = host_memory((size_t)count * sizeof *values);
    int32_t *keys = host_memory((size_t)count * sizeof *keys);
    for (int64_t k = 0; k < count; k++) {
        values[k] = (uint32_t)below(seed, 9);
        keys[k] = (int32_t)below(seed, GROUP_COUNT) - 1;
    }
    now->values[1] = on_device(now->values[0] = values, (size_t)count * sizeof *values);
    now->keys[1] = on_device(now->keys[0] = keys, (size_t)count * sizeof *keys);
    draw_grouping(now, seed, is_exact);
}

static void feed_block(const trial *now, jf_partial *partial, int64_t number, size_t side) {
    int64_t origin[MOST_AXES] = {0}, shape[MOST_AXES] = {0}, earlier[GROUP_COUNT] = {0},
            skipped = 0;
    for (size_t axis = 0; axis < now->whole.ndim; axis++, number /= MOST_PARTS) {
        origin[axis] = now->cuts[axis][number % MOST_PARTS];
        shape[axis] = now->cuts[axis][number % MOST_PARTS + 1] - origin[axis];
        skipped += origin[axis] * now->strides[axis] / (int64_t)sizeof(uint32_t);
    }
    const jf_input input = {now->values[side] + skipped, now->strides, JF_TYPE_U32};
    const jf_input keys = {now->keys[side] + skipped, now->strides, JF_TYPE_I32};
    jf_job job = JOB(.ndim = now->whole.ndim, .shape = shape, .inputs = &input, .input_count = 1,
                     .keys = now->whole.keys != NULL ? &keys : NULL);
    jf_groups *groups = NULL;
    if (now->whole.groups != NULL) {
        for (int64_t row = 0; row < origin[0]; row++)
            earlier[now->keys[0][row] < 0 ? 0 : now->keys[0][row]] += now->keys[0][row] >= 0;
        assert_ok(jf_groups_create(jf_partial_context(partial),
                                   KEYS(.data = now->keys[0] + origin[0], .type = JF_TYPE_I32,
                                        .count = shape[0], .group_count = GROUP_COUNT),
                                   &groups));
    }
    job.groups = groups;
    const jf_status status = jf_partial_feed_block(partial, &job, origin, earlier);
    jf_groups_destroy(groups);
    assert_ok(status);
}

/* The blocks come in any order, from any memory, to three partials. */
static void check_trial(trial *now, uint64_t *seed, bool has_keys) {
    jf_partial *partials[OWNERS];
    const jf_input input = {.data = now->values[0]}, keys = {now->keys[0], NULL, JF_TYPE_I32};
    now->whole.inputs = &input;
    now->whole.keys = has_keys ? &keys : NULL;
    for (size_t owner = 0; owner < OWNERS; owner++)
        partials[owner] = partial_for(now->reducers[owner], &now->whole);
    const int64_t blocks = now->whole.ndim == 1 ? 3 : now->whole.ndim == 2 ? 9 : 27;
    for (int64_t k = 0, start = below(seed, blocks); k < blocks; k++) {
        const size_t owner = (size_t)below(seed, OWNERS);
        feed_block(now, partials[owner], (start + 5 * k) % blocks,
                   owner + 1 < OWNERS ? (size_t)below(seed, 2) : 0);
    }
    size_t size = 0;
    assert_ok(jf_partial_export(partials[1], NULL, 0, &size));
    char *bytes = host_memory(size);
    assert_ok(jf_partial_export(partials[1], bytes, size, &size));
    assert_ok(jf_partial_merge(partials[0], partials[2]));
    assert_ok(jf_partial_import(partials[0], bytes, size));

    size = (size_t)jf_partial_output_count(partials[0]) *
           jf_reducer_size(now->reducers[0], JF_ROLE_RESULT);
    char *wanted = now->whole.output = host_memory(size + 1), *got = host_memory(size + 1);
    now->whole.output_size = size;
    assert_ok(jf_run(now->reducers[0], &now->whole));
    now->whole.output = below(seed, 2) == 0 ? got : on_device(got, size + 1);
    assert_ok(jf_partial_finish_job(partials[0], JF_ANY_COUNT, &now->whole));
    assert_ok(now->whole.output != got ? jf_copy(context, got, now->whole.output, size) : JF_OK);
    assert_memory_equal(got, wanted, size);
    now->whole.inputs = now->whole.keys = NULL;
}

static void check_blocks(jf_spec spec, uint64_t seed, bool by_tables) {
    spec.inputs = "u32 x";
    use_context(OPTIONS(.piece_size = seed % 2 == 0 ? 4 << 10 : 0));
    trial now = {.reducers = {reducer_for(&spec), reducer_for(&spec),
                              reducer_in(context_with(OPTIONS(.device = "cpu")), &spec)}};
    for (int round = 0; round < (stand_in != NULL ? 25 : 100); round++) {
        draw_trial(&now, &seed, by_tables);
        check_trial(&now, &seed, by_tables && spec.key == NULL);
    }
}

/* It neither commutes nor associates. */
#define HASH .acc = "u32", .combine = "(a * 0x9e3779b1u ^ a >> 15) + b", .empty = "7"

TEST(snippets_see_the_indices_of_the_whole) {
    const jf_spec *spec = SPEC(HASH, .map = "x + 11 * i + 1009 * j + 65537 * g",
                               .finish = "a + 3 * n + 5 * g", .out = "u32");
    check_blocks(*spec, 1, false);
    check_blocks(*spec, 2, false);
}

TEST(an_operator_that_sees_none_with_holes) {
    check_blocks(*SPEC(HASH, .where = "x != 3", .finish = "a + 3 * n", .out = "u32"), 3, false);
}

TEST(selections_and_exact_sums) {
    check_blocks(*SPEC(.op = "top(3)"), 5, false);
    check_blocks(*SPEC(.op = "bottom(2)", .finish = "a.at[1] + 100 * n + g", .out = "i64"), 4,
                 false);
    check_blocks(*SPEC(.op = "exact_sum, argmin", .map = "x / 7.0f"), 6, false);
}

TEST(exact_operators_by_keys_need_no_counts) {
    check_blocks(*SPEC(.op = "count, argmax, argmin", .where = "x % 4 != 1"), 7, true);
    check_blocks(*SPEC(.op = "exact_sum", .map = "x / 7.0f + g", .key = "(x + i + g) % 5"), 8,
                 true);
    check_blocks(*SPEC(.op = "max"), 9, true);
}

static jf_status feed_ones(jf_partial *partial, jf_job job, const int64_t *origin,
                           const int64_t *earlier) {
    static const uint32_t one = 1;
    job.inputs = &(jf_input){&one, (int64_t[]){0, 0}, JF_TYPE_U32};
    job.input_count = 1;
    return jf_partial_feed_block(partial, &job, origin, earlier);
}

TEST(mistakes_are_named_and_change_nothing) {
    jf_reducer *sum = reducer_for(SPEC(.inputs = "u32 x", .op = "sum"));
    jf_partial *partial = partial_for(sum, &JOB(SHAPE(4, 3), AXES(1)));
    uint64_t got[3];
    assert_ok(feed_ones(partial, JOB(SHAPE(3, 2)), (int64_t[]){0, 1}, NULL));
    assert_refused(feed_ones(partial, JOB(SHAPE(2, 2)), (int64_t[]){2, 0}, NULL), JF_ERROR_PARTIAL,
                   "positions 2 to 2 of output 1");
    assert_refused(feed_ones(partial, JOB(SHAPE(2, 1)), (int64_t[]){3, 0}, NULL), JF_ERROR_PARTIAL,
                   "along axis 0");
    assert_refused(feed_ones(partial, JOB(SHAPE(2)), (int64_t[]){0}, NULL), JF_ERROR_PARTIAL,
                   "1 dimensions");
    assert_refused(feed_ones(partial, JOB(SHAPE(1, 1), AXES(2)), (int64_t[]){0, 0}, NULL),
                   JF_ERROR_PARTIAL, "another grouping");
    assert_refused(jf_partial_merge(partial, partial_for(sum, &JOB(SHAPE(5, 3), AXES(1)))),
                   JF_ERROR_PARTIAL, "another shape");
    assert_refused(jf_partial_merge(partial, partial_for(sum, &JOB(SHAPE(4, 3), EVERY(4)))),
                   JF_ERROR_PARTIAL, "another grouping");
    assert_ok(feed_ones(partial, JOB(SHAPE(4, 1)), (int64_t[]){0, 0}, NULL));
    assert_refused(jf_partial_finish(partial, 12, NULL, 0, got, sizeof got), JF_ERROR_PARTIAL,
                   "lacks positions 3 to 3 of output 1");
    assert_ok(feed_ones(partial, JOB(SHAPE(1, 2)), (int64_t[]){3, 1}, NULL));
    assert_refused(jf_partial_finish(partial, 4, NULL, 0, got, sizeof got), JF_ERROR_ARGUMENT,
                   "the count is 4");
    assert_ok(jf_partial_finish(partial, 12, &(uint64_t){10}, sizeof *got, got, sizeof got));
    assert_memory_equal(got, ((uint64_t[]){14, 14, 14}), sizeof got);
}

TEST(keys_need_every_row_once_and_true_counts) {
    jf_reducer *mean = reducer_for(SPEC(.inputs = "u32 x", .op = "mean"));
    const jf_job whole = JOB(SHAPE(5), .grouping = JF_GROUPING_GROUPS, .group_count = 2);
    const jf_job two = JOB(SHAPE(2), GROUPS(groups_for((int32_t[]){0, 1}, JF_TYPE_I32, 2, 2)));
    const jf_job one = JOB(SHAPE(1), GROUPS(groups_for((int32_t[]){0}, JF_TYPE_I32, 1, 2)));
    jf_partial *partial = partial_for(mean, &whole), *refused = NULL;
    double got[2];
    assert_ok(feed_ones(partial, two, (int64_t[]){0}, NULL));
    assert_refused(feed_ones(partial, two, (int64_t[]){2}, NULL), JF_ERROR_ARGUMENT,
                   "needs the earlier counts");
    assert_refused(feed_ones(partial, two, (int64_t[]){1}, (int64_t[]){1, 1}), JF_ERROR_PARTIAL,
                   "positions 1 to 1");
    assert_refused(feed_ones(partial, two, (int64_t[]){2}, (int64_t[]){1, 0}), JF_ERROR_PARTIAL,
                   "counts are wrong");
    assert_ok(feed_ones(partial, two, (int64_t[]){2}, (int64_t[]){1, 1}));
    assert_refused(jf_partial_finish(partial, 5, NULL, 0, got, sizeof got), JF_ERROR_PARTIAL,
                   "lacks positions 4 to 4");
    assert_ok(feed_ones(partial, one, (int64_t[]){4}, (int64_t[]){3, 2}));
    assert_refused(jf_partial_finish(partial, 5, NULL, 0, got, sizeof got), JF_ERROR_PARTIAL,
                   "counts are wrong");
    assert_refused(jf_partial_create_for(mean, &JOB(SHAPE(5), .group_count = 2), &refused),
                   JF_ERROR_ARGUMENT, "JF_GROUPING_GROUPS");
}

/* 7919 is a prime, so the steps visit each position once. */
TEST(single_elements_in_a_scattered_order) {
    const int64_t count = device_under_test == ON_CPU ? 160000 : 1000;
    jf_reducer *reducer = reducer_for(SPEC(.inputs = "u32 x", HASH, .map = "x + i"));
    const uint32_t *values = random_numbers(JF_TYPE_U32, 1, count);
    jf_partial *partial = partial_for(reducer, &JOB(SHAPE(count)));
    uint32_t wanted = 0, got = 0;
    for (int64_t k = 0, at = 0; k < count; k++, at = (at + 7919) % count)
        assert_ok(jf_partial_feed_block(
            partial, &JOB(SHAPE(1), .inputs = &(jf_input){.data = values + at}, .input_count = 1),
            &at, NULL));
    assert_ok(jf_reduce(reducer, (const void *[]){values}, count, &wanted, sizeof wanted));
    assert_ok(jf_partial_finish(partial, count, NULL, 0, &got, sizeof got));
    assert_int_equal(got, wanted);
}

TEST(a_scan_along_an_axis_carries_on_after_a_partial) {
    const int64_t rows = 90, columns = 300, first = 37;
    const size_t size = (size_t)(rows * columns) * sizeof(uint32_t);
    use_context(OPTIONS(.piece_size = 4 << 10));
    jf_reducer *reducer =
        reducer_for(SPEC(.inputs = "u32 x", HASH, .map = "x + i + 3 * j + 5 * g"));
    const uint32_t *values = random_numbers(JF_TYPE_U32, 1, rows * columns);
    uint32_t *wanted = host_memory(size), *got = host_memory(size);
    jf_input input = {.data = values};
    jf_job job = JOB(SHAPE(rows, columns), AXES(1), .inputs = &input, .input_count = 1,
                     .output = wanted, .output_size = size);
    jf_partial *partial = partial_for(reducer, &job);
    job.scan = JF_SCAN_INCLUSIVE;
    assert_ok(jf_run(reducer, &job));
    assert_ok(jf_partial_feed_block(partial,
                                    &JOB(SHAPE(first, columns), .inputs = &input, .input_count = 1),
                                    (int64_t[]){0, 0}, NULL));
    input.data = values + first * columns;
    job.shape = (int64_t[]){rows - first, columns};
    job.output = got;
    job.after = partial;
    assert_ok(jf_run(reducer, &job));
    assert_memory_equal(got, wanted + first * columns,
                        (size_t)((rows - first) * columns) * sizeof *got);
    job.axes = JF_AXIS(1);
    assert_refused(jf_run(reducer, &job), JF_ERROR_PARTIAL, "other kept axes");
    job.axes = JF_AXIS(0);
    job.ndim = 3;
    job.shape = (int64_t[]){rows - first, 2, columns / 2};
    assert_refused(jf_run(reducer, &job), JF_ERROR_PARTIAL, "other kept axes");
}

TEST(a_finish_may_write_where_a_table_of_map_was) {
    const int32_t values[] = {1, 0, 1};
    int64_t total = 0;
    void *table = on_device((int64_t[]){5, 7}, 2 * sizeof total);
    jf_partial *partial = partial_for(
        reducer_for(SPEC(.inputs = "i32 x", .params = "const i64 *w", .map = "w[x]", .op = "sum")),
        &JOB(.ndim = 1, .shape = (int64_t[]){3}, .params = (void *)&table,
             .params_size = sizeof table));
    assert_ok(jf_partial_feed_block(partial,
                                    &JOB(.ndim = 1, .shape = (int64_t[]){3},
                                         .inputs = &(jf_input){.data = values}, .input_count = 1),
                                    (int64_t[]){0}, NULL));
    assert_ok(jf_partial_finish(partial, 3, NULL, 0, table, sizeof total));
    assert_ok(jf_copy(context, &total, table, sizeof total));
    assert_int_equal(total, 19);
}

TEST(the_fields_of_a_finish_may_not_overlap) {
    const int32_t values[] = {4, 1, 9, 2};
    int32_t got[4];
    jf_field_array fields[] = {{got, NULL, JF_TYPE_I32}, {got + 1, NULL, JF_TYPE_I32}};
    const jf_job job = JOB(SHAPE(2, 2), AXES(1), .inputs = &(jf_input){.data = values},
                           .input_count = 1, .fields = fields, .field_count = 2);
    jf_partial *partial = partial_for(reducer_for(SPEC(.inputs = "i32 x", .op = "min, max")), &job);
    assert_ok(jf_partial_feed_block(partial, &job, (int64_t[]){0, 0}, NULL));
    assert_refused(jf_partial_finish_job(partial, JF_ANY_COUNT, &job), JF_ERROR_ARGUMENT,
                   "overlaps field 'min'");
    fields[1].data = got + 2;
    assert_ok(jf_partial_finish_job(partial, JF_ANY_COUNT, &job));
    assert_memory_equal(got, ((int32_t[]){4, 1, 9, 2}), sizeof got);
}

TEST(devices_share_a_job_of_any_grouping) {
    const char *file = npy_file("<f4", "600, 7", random_floats(1, 4200), 4200 * sizeof(float));
    const char *keys = npy_file("|u1", "600, 1", random_numbers(JF_TYPE_U8, 1, 600), 600);
    const char *const jobs[][3] = {
        {"sum,argmax", "--axis", "0"}, {"var", "--axis", "1"},
        {"top(2)", "--every", "250"},  {"sum", "--offsets", TEXT_FILE(".txt", "3 3 299 590")},
        {"max", "--keys", keys},       {"sum", "--keys", keys}};
    const char *devices = device_under_test == ON_CPU ? "cpu,cpu" : "cuda:0,cpu";
    for (size_t k = 0; k < COUNT_OF(jobs); k++) {
        const ending shared =
            JITFOLD("reduce", jobs[k][0], file, jobs[k][1], jobs[k][2], "--device", devices, "-v");
        assert_prints(
            JITFOLD("reduce", jobs[k][0], file, jobs[k][1], jobs[k][2], "--device", "cpu"),
            shared.out);
        assert_true((strstr(shared.err, "cpu folded ") != NULL) == (k + 1 < COUNT_OF(jobs)) &&
                    strstr(shared.err, " folded 0 ") == NULL);
    }
}

/* Users have such files, so these must never be made again. Each has the rows 1 and 2 of (4, 3)
 * ones, the second by the keys 0, 1, 1. */
TEST(files_of_version_2_still_open) {
    const jf_input keys = {(int32_t[]){0, 1, 1}, (int64_t[]){0, 4}, JF_TYPE_I32};
    const jf_job jobs[] = {JOB(SHAPE(4, 3), AXES(1)),
                           JOB(SHAPE(4, 3), .keys = &keys, .group_count = 3)};
    static const char *const paths[] = {"tests/data/columns-v2.jfp", "tests/data/keys-v2.jfp"};
    static const int64_t wanted[][6] = {{4, 4, 4, 4, 4, 4}, {4, 4, 8, 8, 0, 0}};
    for (size_t k = 0; k < COUNT_OF(jobs); k++) {
        jf_partial *partial =
            partial_for(reducer_for(SPEC(.inputs = "u32 x", .op = "sum, count")), &jobs[k]);
        size_t size = 0;
        int64_t got[6];
        const char *bytes = read_file(paths[k], &size);
        assert_ok(jf_partial_import(partial, bytes, size));
        for (int64_t row = 0; row < 4; row += 3)
            assert_ok(feed_ones(partial, JOB(SHAPE(1, 3), .keys = jobs[k].keys),
                                (int64_t[]){row, 0}, NULL));
        assert_ok(jf_partial_finish(partial, 12, NULL, 0, got, sizeof got));
        assert_memory_equal(got, wanted[k], sizeof got);
    }
}

SUITE(blocks, CASE(a_finish_may_write_where_a_table_of_map_was),
      CASE(the_fields_of_a_finish_may_not_overlap), CASE(snippets_see_the_indices_of_the_whole),
      CASE(an_operator_that_sees_none_with_holes), CASE(selections_and_exact_sums),
      CASE(exact_operators_by_keys_need_no_counts), CASE(mistakes_are_named_and_change_nothing),
      CASE(keys_need_every_row_once_and_true_counts), CASE(single_elements_in_a_scattered_order),
      CASE(a_scan_along_an_axis_carries_on_after_a_partial),
      CASE(devices_share_a_job_of_any_grouping), CASE(files_of_version_2_still_open))
