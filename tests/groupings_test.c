/* Axes, runs, offsets and keys: the edges, the extremes and the mistakes. */
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/groups.h"
#include "support/process.h"
#include "support/results.h"

static const probe WORD = {JF_TYPE_U32, .width = 1};

static void check_packed(grouped_job job) {
    pack_inputs(&job);
    check_grouped(reducer_for_probe(&WORD), &WORD, &job, 7);
}

/* Runs a job over a packed input on the device, and gives its outputs split by '|'. */
static char *outputs_of(jf_reducer *reducer, jf_job job, const void *values, size_t size,
                        size_t count) {
    const size_t result_size = jf_reducer_size(reducer, JF_ROLE_RESULT);
    char *results = memset(host_memory(count * result_size), 0xab, count * result_size);
    const jf_input input = {.data = on_device(values, size)};
    job.inputs = &input;
    job.input_count = jf_reducer_field_count(reducer, JF_ROLE_INPUTS);
    job.output = results;
    job.output_size = count * result_size;
    assert_ok(jf_run(reducer, &job));
    char *text = format_text("%s", "");
    for (size_t k = 0; k < count; k++)
        text = format_text("%s%s%s", text, k > 0 ? "|" : "",
                           result_text(reducer, results + k * result_size));
    return text;
}

TEST(each_grouping_on_numbers_that_can_be_checked_by_eye) {
    const int32_t table[] = {4, 9, 1, 9, 2, 7};
    const int8_t keys[] = {2, 0, -1, 2, 5, 0};
    const int64_t cuts[] = {1, 1, 3};
    jf_reducer *reducer = reducer_for(SPEC(.inputs = "i32 x", .op = "sum, argmax"));
#define OUTPUTS(count, ...) outputs_of(reducer, JOB(__VA_ARGS__), table, sizeof table, count)
    assert_string_equal(OUTPUTS(2, SHAPE(2, 3), AXES(JF_AXIS(1))), "14 1|18 0");
    assert_string_equal(OUTPUTS(3, SHAPE(2, 3), AXES(JF_AXIS(0))), "13 1|11 0|8 1");
    assert_string_equal(OUTPUTS(1, SHAPE(2, 3), AXES(3)), "32 1");
    assert_string_equal(OUTPUTS(2, SHAPE(2), AXES(0)), "4 0|9 0");
    assert_string_equal(OUTPUTS(2, SHAPE(2, 0), AXES(JF_AXIS(1))), "0 -1|0 -1");
    assert_string_equal(OUTPUTS(2, SHAPE(6), EVERY(4)), "23 1|9 5");
    assert_string_equal(OUTPUTS(4, SHAPE(3, 2), OFFSETS(cuts)), "0 -1|0 -1|3 2|16 1");
    assert_string_equal(OUTPUTS(3, SHAPE(6), GROUPS(groups_for(keys, JF_TYPE_I8, 6, 3))),
                        "16 1|0 -1|13 3");
}

TEST(empty_segments) {
    jf_reducer *sum = reducer_for(SPEC(.inputs = "i32 x", .op = "sum"));
    const int32_t values[] = {5, 6, 7};
    const int32_t none[] = {0, 0, 0};
    const int32_t some[] = {0, 0, 2, 2, 3, 3};
    assert_string_equal(outputs_of(sum, JOB(SHAPE(0), OFFSETS(none)), values, 0, 2), "0|0");
    assert_string_equal(outputs_of(sum, JOB(SHAPE(3), OFFSETS(some)), values, 12, 5), "0|11|0|7|0");
    assert_string_equal(
        outputs_of(sum, JOB(SHAPE(0), GROUPS(groups_for(NULL, JF_TYPE_U8, 0, 2))), values, 0, 2),
        "0|0");
}

/* Each is taken as a row, a column, a segment between others, and a key among others. */
TEST(the_hard_cases_of_the_builtins_in_every_grouping) {
    const struct {
        float values[3];
        const char *wanted;
    } cases[] = {
        {{NAN, 2.5F, -7}, "nan nan 0"},   {{2.5F, NAN, -7}, "nan nan 1"},
        {{2.5F, -7, NAN}, "nan nan 2"},   {{-INFINITY, -INFINITY, -INFINITY}, "-inf -inf 0"},
        {{-6, -2.5F, -11}, "-11 -2.5 1"}, {{9, 1, 9}, "1 9 0"}};
    jf_reducer *reducer = reducer_for(SPEC(.inputs = "f32 x", .op = "min, max, argmax"));
    const jf_groups *groups = groups_for((int32_t[]){0, 0, 0, 1, 1, 1}, JF_TYPE_I32, 6, 1);
    const int32_t cuts[] = {0, 3};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const float *v = cases[k].values;
        const float rows[] = {v[0], v[1], v[2], v[0], v[1], v[2]};
        const float columns[] = {v[0], v[0], v[1], v[1], v[2], v[2]};
        const char *twice = format_text("%s|%s", cases[k].wanted, cases[k].wanted);
        assert_string_equal(outputs_of(reducer, JOB(SHAPE(2, 3), AXES(2)), rows, 24, 2), twice);
        assert_string_equal(outputs_of(reducer, JOB(SHAPE(3, 2), AXES(1)), columns, 24, 2), twice);
        assert_string_equal(outputs_of(reducer, JOB(SHAPE(6), OFFSETS(cuts)), rows, 24, 1),
                            cases[k].wanted);
        assert_string_equal(outputs_of(reducer, JOB(SHAPE(6), GROUPS(groups)), rows, 24, 1),
                            cases[k].wanted);
    }
}

TEST(lengths_around_every_chunk_piece_and_tile) {
    int64_t offsets[64] = {0};
    int64_t count = 0;
    for (int64_t edge = 16; edge <= 8192; edge *= 2) {
        for (int64_t length = edge - 1; length <= edge + 1; length++, count++) {
            offsets[count + 1] = offsets[count] + length;
            check_packed((grouped_job){1, {3 * length + 1}, EVERY(length)});
        }
    }
    for (int64_t columns = 1; columns <= 4; columns += 3)
        check_packed((grouped_job){2,
                                   {offsets[count], columns},
                                   .grouping = JF_GROUPING_OFFSETS,
                                   .numbers = offsets,
                                   .count = count,
                                   .number_type = JF_TYPE_I32,
                                   .brings_workspace = true});
}

/* Long enough for several rounds of joins, and for several launches of rows and of columns. */
TEST(many_empty_segments_around_a_huge_one) {
    const int64_t empties = device_under_test == ON_STAND_IN ? 20000 : 1000000;
    const int64_t length = device_under_test == ON_STAND_IN ? 540001 : 3000001;
    int64_t *offsets = host_memory((size_t)(2 * empties + 2) * sizeof *offsets);
    for (int64_t k = 0; k <= 2 * empties + 1; k++)
        offsets[k] = k <= empties ? 3 : length - 2;
    grouped_job job = {1,
                       {length},
                       .grouping = JF_GROUPING_OFFSETS,
                       .numbers = offsets,
                       .count = 2 * empties + 1,
                       .number_type = JF_TYPE_I64};
    check_packed(job);
    job.ndim = 2;
    job.shape[1] = 2;
    check_packed(job);
    check_packed((grouped_job){1, {length}, EVERY(length / 2 - 5)});
    check_packed((grouped_job){2, {length, 2}, AXES(1)});
}

/* Columns are walked in memory order, but their outputs are row-major. Long segments take that
 * difference through their partials. */
TEST(long_segments_of_columns_in_another_order) {
    const int64_t offsets[] = {0, 700, 703, 3000};
    int64_t keys[3000];
    for (size_t row = 0; row < COUNT_OF(keys); row++)
        keys[row] = (int64_t)(row % 3);
    const grouped_job cuts[] = {{.grouping = JF_GROUPING_AXES, .axes = JF_AXIS(0)},
                                {.grouping = JF_GROUPING_EVERY, .every = 1400},
                                {.grouping = JF_GROUPING_OFFSETS, .numbers = offsets, .count = 3},
                                {.grouping = JF_GROUPING_GROUPS, .numbers = keys, .count = 3}};
    for (size_t k = 0; k < 2 * COUNT_OF(cuts); k++) {
        const int64_t adjacent = k % 2 == 0 ? 4 : 5; /* with vectors, and without */
        grouped_job job = cuts[k / 2];
        job.ndim = 3;
        memcpy(job.shape, (int64_t[]){3000, adjacent, 3}, 3 * sizeof(int64_t));
        job.inputs[0] = (placement){.strides = {3 * adjacent, 1, adjacent}};
        job.number_type = JF_TYPE_I32;
        check_grouped(reducer_for_probe(&WORD), &WORD, &job, k);
    }
}

TEST(keys_of_three_digits) {
    const int64_t length = 30000;
    uint64_t seed = 3;
    int64_t *keys = host_memory((size_t)length * sizeof *keys);
    for (int64_t row = 0; row < length; row++)
        keys[row] =
            (int64_t)(next_random(&seed) % 700) * 101 + (row % 50 == 0 ? INT64_C(1) << 32 : 0);
    check_packed((grouped_job){1,
                               {length},
                               .grouping = JF_GROUPING_GROUPS,
                               .numbers = keys,
                               .count = 70000,
                               .number_type = JF_TYPE_I64});
    /* Read without its sign, -1 would be group 255. */
    check_packed((grouped_job){1,
                               {3},
                               .grouping = JF_GROUPING_GROUPS,
                               .numbers = (int64_t[]){-1, 127, -128},
                               .count = 300,
                               .number_type = JF_TYPE_I8});
}

TEST(a_segment_has_the_bits_of_its_flat_array_run_after_run) {
    const int64_t count = 1000000;
    double *values = host_memory((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = 1 / (double)(k + 1);
    const jf_input input = {.data = on_device(values, (size_t)count * sizeof *values)};
    const int64_t whole[] = {0, count};
    jf_reducer *sum = reducer_for(SPEC(.inputs = "f64 x", .op = "sum"));
    double flat = 0;
    double got = 0;
    const jf_job job = JOB(SHAPE(count), OFFSETS(whole), .inputs = &input, .input_count = 1,
                           .output = &got, .output_size = sizeof got);
    assert_ok(fold(sum, JOB(), input.data, count, &flat));
    for (int run = 0; run < (device_under_test == ON_STAND_IN ? 2 : 100); run++, got = 0) {
        assert_ok(jf_run(sum, &job));
        assert_memory_equal(&got, &flat, sizeof got);
    }
}

TEST(more_than_two_to_the_32_elements) {
    if (device_under_test == ON_STAND_IN)
        SKIP_BECAUSE("the stand-in would take hours");
    const int64_t big = INT64_C(1) << 32;
    const int64_t cuts[] = {5, big + 7, big + 9};
    jf_reducer *reducer = reducer_for(SPEC(.map = "i + g", .op = "last", .empty = "0"));
    assert_string_equal(outputs_of(reducer, JOB(SHAPE(big + 9), OFFSETS(cuts)), "", 0, 2),
                        "4294967302|4294967305");
    assert_string_equal(outputs_of(reducer, JOB(SHAPE(big + 9), EVERY(big + 2)), "", 0, 2),
                        "4294967297|4294967305");
    assert_string_equal(outputs_of(reducer, JOB(SHAPE(big / 2 + 1, 2), EVERY(big)), "", 0, 2),
                        "2147483648|2147483649");

    /* Untouched, these pages are all the system's one page of zeroes. */
    const int64_t rows = big / 256 + 1;
    uint8_t *values = host_memory((size_t)rows * 256);
    values[big + 5] = 7;
    const jf_input input = {
        .data = device_under_test == ON_GPU ? on_device(values, (size_t)rows * 256) : values};
    uint8_t *got = host_memory((size_t)rows);
    jf_reducer *max = reducer_for(SPEC(.inputs = "u8 x", .op = "max"));
    for (uint64_t axes = 1; axes <= 2; axes++) {
        assert_ok(jf_run(max, &JOB(SHAPE(rows, 256), AXES(axes), .inputs = &input, .input_count = 1,
                                   .output = got, .output_size = (size_t)rows)));
        assert_ptr_equal(memchr(got, 7, (size_t)rows), got + (axes == 1 ? 5 : rows - 1));
    }
}

TEST(more_than_two_to_the_32_keys) {
    jf_device_info device = JF_DEVICE_INFO_INIT;
    assert_ok(jf_context_device(context, &device));
    if (device_under_test != ON_GPU || device.memory < (UINT64_C(70) << 30))
        SKIP_BECAUSE("sorting them takes a GPU with 70 GiB");
    const int64_t count = (INT64_C(1) << 32) + 9;
    uint8_t *keys = host_memory((size_t)count);
    keys[3] = keys[count - 2] = 1;
    jf_reducer *reducer = reducer_for(SPEC(.op = "last, count", .empty = "0"));
    assert_string_equal(
        outputs_of(reducer, JOB(SHAPE(count), GROUPS(groups_for(keys, JF_TYPE_U8, count, 2))), "",
                   0, 2),
        "4294967304 4294967303|4294967303 2");
}

TEST(scratch_stays_under_one_percent) {
    if (device_under_test == ON_CPU)
        SKIP_BECAUSE("the CPU takes no workspace");
    const int64_t n = INT64_C(1) << 32;
    const jf_job jobs[] = {JOB(SHAPE(n)),
                           JOB(SHAPE(n / 16385, 16385), AXES(2)),
                           JOB(SHAPE(65536, 65536), AXES(1)),
                           JOB(SHAPE(n / 4, 4), AXES(1)),
                           JOB(SHAPE(129, n / 129), AXES(1)),
                           JOB(SHAPE(n / 64, 64), EVERY(1025)),
                           JOB(SHAPE(n), .grouping = JF_GROUPING_OFFSETS,
                               .offset_type = JF_TYPE_I64, .segment_count = n / 64),
                           JOB(SHAPE(n / 2, 2), .grouping = JF_GROUPING_OFFSETS,
                               .offset_type = JF_TYPE_I64, .segment_count = 9)};
    for (jf_type type = JF_TYPE_I8; type <= JF_TYPE_I32; type += 2) {
        jf_reducer *sum = reducer_for(SPEC(.types = jf_type_name(type), .op = "sum"));
        for (size_t k = 0; k < COUNT_OF(jobs); k++) {
            jf_plan plan = JF_PLAN_INIT;
            assert_ok(jf_prepare(sum, &jobs[k], &plan));
            assert_in_range(plan.workspace_size, 0,
                            (size_t)n * jf_type_size(type) / 100 + (1 << 20));
        }
        jf_plan plan = JF_PLAN_INIT;
        assert_ok(jf_prepare(sum,
                             &JOB(SHAPE(1000, 2), .grouping = JF_GROUPING_OFFSETS,
                                  .offset_type = JF_TYPE_I32, .segment_count = n),
                             &plan));
        assert_in_range(plan.workspace_size, 0, (size_t)n * sizeof(int32_t) / 100 + (1 << 20));
        assert_int_equal(plan.output_count, 2 * n);
    }
}

/* ---- Mistakes ---- */

TEST(the_gaps_of_a_host_input_are_never_read) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    char *rows =
        mmap(NULL, 5 * (size_t)page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(rows, 1, 5 * (size_t)page);
    assert_int_equal(mprotect(rows + 2 * page, (size_t)page, PROT_NONE), 0);
    uint64_t sums[2] = {0};
    const jf_input input = {rows, (int64_t[]){3 * page, 1}, JF_TYPE_U8};
    const jf_status status =
        jf_run(reducer_for(SPEC(.inputs = "u8 x", .op = "sum")),
               &JOB(SHAPE(2, 2 * page), AXES(2), .inputs = &input, .input_count = 1, .output = sums,
                    .output_size = sizeof sums));
    munmap(rows, 5 * (size_t)page);
    assert_ok(status);
    assert_int_equal(sums[0], 2 * page);
    assert_int_equal(sums[1], 2 * page);
}

TEST(bad_groupings_are_named) {
    const int32_t values[6] = {0};
    int64_t got[6];
    jf_reducer *sum = reducer_for(SPEC(.inputs = "i32 x", .op = "sum", .order = "any"));
    const jf_groups *groups = groups_for(values, JF_TYPE_I32, 5, 2);
#define ON_HOST(...)                                                                               \
    .grouping = JF_GROUPING_OFFSETS, .offset_type = JF_TYPE_I32, .segment_count = 2,               \
    .offsets = (int32_t[]) {                                                                       \
        __VA_ARGS__                                                                                \
    }
    const struct {
        jf_job job;
        const char *words;
    } cases[] = {
        {JOB(SHAPE(6), .every = 2),
         "sets a field of JF_GROUPING_EVERY, but its grouping is JF_GROUPING_ALL"},
        {JOB(SHAPE(2, 3), AXES(4)), "reduces axis 2, but has 2 dimensions"},
        {JOB(SHAPE(6), .reserved = 7), "jf_job.reserved is 7, but must be zero"},
        {JOB(SHAPE(6), .grouping = JF_GROUPING_OFFSETS, .offset_type = JF_TYPE_I32,
             .offsets = (int32_t[]){99}),
         "offsets[0] is 99"},
        {JOB(SHAPE(6), EVERY(0)), "the runs' length is 0"},
        {JOB(EVERY(1)), "has no dimensions"},
        {JOB(SHAPE(6), EVERY(2), .strategy = JF_STRATEGY_ATOMIC), "only a whole array"},
        {JOB(SHAPE(7, 0), AXES(2)), "there are 7 results of 8 bytes, but their buffer has only 48"},
        {JOB(SHAPE(INT64_MAX, 0, 4), AXES(2)), "under 2^62 elements and outputs"},
        {JOB(SHAPE(6), ON_HOST(0, 4, 3)), "offsets[2] is 3, less than the 4 before it"},
        {JOB(SHAPE(6), ON_HOST(-1, 4, 5)), "offsets[0] is -1, outside"},
        {JOB(SHAPE(6), ON_HOST(0, 4, 7)), "offsets[2] is 7, outside the input's length of 6"},
        {JOB(SHAPE(6), .grouping = JF_GROUPING_OFFSETS, .offsets = values),
         "i32 or i64, but is not set"},
        {JOB(SHAPE(6), .grouping = JF_GROUPING_OFFSETS, .offset_type = JF_TYPE_I32,
             .segment_count = 1),
         "offsets is NULL"},
        {JOB(SHAPE(6), GROUPS(NULL)), "groups are NULL"},
        {JOB(SHAPE(6), GROUPS(groups)), "there are 5 keys, but axis 0 has the length 6"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        jf_job job = cases[k].job;
        job.inputs = &(jf_input){.data = values};
        job.input_count = 1;
        job.output = got;
        job.output_size = sizeof got;
        assert_refused(jf_run(sum, &job), JF_ERROR_ARGUMENT, cases[k].words);
    }
    jf_reducer *first = reducer_for(SPEC(.op = "first"));
    jf_reducer *elsewhere = reducer_in(context_with(OPTIONS(.device = "cpu")), SPEC(.op = "sum"));
#define INTO_GOT(...) &JOB(__VA_ARGS__, .output = got, .output_size = sizeof got)
    assert_refused(jf_run(first, INTO_GOT(SHAPE(6), ON_HOST(0, 2, 6))), JF_ERROR_EMPTY,
                   "offsets may leave");
    assert_refused(jf_run(first, INTO_GOT(SHAPE(5), GROUPS(groups))), JF_ERROR_EMPTY,
                   "keys may leave");
    assert_refused(jf_run(first, INTO_GOT(SHAPE(2, 0), AXES(2))), JF_ERROR_EMPTY, "no elements");
    assert_ok(jf_run(first, &JOB(SHAPE(0, 2), AXES(2))));
    assert_refused(jf_run(elsewhere, INTO_GOT(SHAPE(5), GROUPS(groups))), JF_ERROR_ARGUMENT,
                   "different contexts");
}

TEST(bad_keys_are_named) {
    const int32_t values[2] = {0};
    const struct {
        const jf_keys *keys;
        const char *words;
    } cases[] = {
        {KEYS(.data = values, .count = 2, .type = JF_TYPE_F32), "an integer one, but is f32"},
        {KEYS(.data = values, .count = -1, .type = JF_TYPE_I32), "count of keys is -1"},
        {KEYS(.group_count = INT64_C(1) << 32, .type = JF_TYPE_I32), "from 0 to 2^32 - 1"},
        {KEYS(.data = (const char *)values + 1, .count = 1, .type = JF_TYPE_I32), "not aligned"},
        {KEYS(.count = 2, .type = JF_TYPE_I32), "keys is NULL"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        jf_groups *groups = (jf_groups *)context;
        assert_refused(jf_groups_create(context, cases[k].keys, &groups), JF_ERROR_ARGUMENT,
                       cases[k].words);
        assert_null(groups);
    }
}

static void spoil(int64_t *offsets, int64_t count, int64_t length, int round, uint64_t *seed) {
    const int64_t wild[] = {-1, length + 1, INT64_MAX, INT64_MIN};
    for (int64_t k = 0; k <= count; k++)
        offsets[k] = round % 4 == 0   ? (int64_t)(next_random(seed) % (uint64_t)length)
                     : round % 4 == 1 ? k % 2 * (length >> round / 4 * 3)
                     : round % 4 == 2 ? length - k * length / count
                                      : k * length / count;
    if (round % 4 == 3)
        offsets[round / 4 % 2 == 0 ? next_random(seed) % (uint64_t)count : (uint64_t)count] =
            wild[round / 4];
}

/* The sanitizers watch for a bad access. The table shows if `map` gets anything but an element. */
static void check_a_good_job_is_not_blamed(void) {
    const jf_job job = JOB(SHAPE(3), .grouping = JF_GROUPING_OFFSETS, .offset_type = JF_TYPE_I32,
                           .offsets = on_device((int32_t[]){0, 1, 3}, 12), .segment_count = 2);
    assert_string_equal(outputs_of(reducer_for(SPEC(.inputs = "i32 x", .op = "sum")), job,
                                   (int32_t[]){5, 6, 7}, 12, 2),
                        "5|13");
}

TEST(bad_offsets_on_the_device_are_reported_and_harmless) {
    const int64_t length = 12000;
    const uint8_t *table = on_device("\1", 1);
    const jf_input input = {.data = on_device(host_memory(8 * (size_t)length), 8 * (size_t)length)};
    jf_reducer *sum = reducer_for(
        SPEC(.inputs = "u32 x", .params = "const u8 *table", .map = "table[x]", .op = "sum"));
    uint64_t seed = 5;
    for (int round = 0; round < 32; round++) {
        const int64_t count = round % 3 == 0 ? 7 : 150;
        const size_t size = (size_t)(count + 1) * sizeof(int64_t);
        int64_t *offsets = host_memory(size);
        spoil(offsets, count, length, round / 2, &seed);
        const bool waits = round % 5 == 0 || device_under_test == ON_CPU;
        void *output = waits ? host_memory(2 * size) : on_device(host_memory(2 * size), 2 * size);
        jf_job job =
            JOB(SHAPE(length, 1 + round % 2), .inputs = &input, .input_count = 1, .params = &table,
                .params_size = sizeof table, .output = output, .output_size = 2 * size,
                .grouping = JF_GROUPING_OFFSETS, .offsets = on_device(offsets, size),
                .offset_type = JF_TYPE_I64, .segment_count = count);
        if (!waits) {
            assert_ok(jf_run(sum, &job));
            check_a_good_job_is_not_blamed();
        }
        assert_refused(waits ? jf_run(sum, &job) : jf_wait(context, NULL), JF_ERROR_ARGUMENT,
                       "offsets[");
        assert_ok(jf_wait(context, NULL));
    }
    check_a_good_job_is_not_blamed();
}

/* ---- The command ---- */

TEST(the_command_prints_a_line_for_each_output) {
    const char *table = npy_file("<i4", "3, 2", (int32_t[]){4, 9, 1, 9, 2, 7}, 24);
    const char *weights = npy_file("<i4", "2,", (int32_t[]){1, -1}, 8);
    const char *cuts = npy_file("|u1", "3,", (uint8_t[]){0, 2, 3}, 3);
    const char *keys = npy_file("<i8", "3,", (int64_t[]){1, -1, 1}, 24);
    assert_prints(JITFOLD("reduce", "sum,argmax", table, "--axis", "0"), "7 0\n25 0\n");
    assert_prints(JITFOLD("reduce", "sum", table, weights, "--map", "x * y", "--axis", "-1"),
                  "-5\n-8\n-5\n");
    assert_prints(JITFOLD("reduce", "sum", table, "--axis", "1,0"), "32\n");
    assert_prints(JITFOLD("reduce", "sum", "--count", "5", "--every", "2"), "1\n5\n4\n");
    assert_prints(JITFOLD("reduce", "sum", "--count", "0", "--every", "2"), "");
    assert_prints(JITFOLD("reduce", "sum", table, "--offsets", cuts), "5\n18\n2\n7\n");
    assert_prints(JITFOLD("reduce", "sum", table, "--keys", keys), "0\n0\n6\n16\n");
    assert_prints(JITFOLD("reduce", "sum", table, "--keys", keys, "--groups", "1", "--skip-keys"),
                  "0\n0\n");
    assert_fails(JITFOLD("reduce", "sum", table, "--keys", keys, "--groups", "1"), 1,
                 "--skip-keys");

    assert_fails(JITFOLD("reduce", "sum", table, "--axis", "2"), 1, "no axis 2");
    assert_fails(JITFOLD("reduce", "sum", table, "--axis", "1,-1"), 2, "axis 1 twice");
    assert_fails(JITFOLD("reduce", "sum", table, "--axis", "0,"), 2, "whole numbers");
    assert_fails(JITFOLD("reduce", "sum", table, "--axis", "0", "--every", "2"), 2, "only one");
    assert_fails(JITFOLD("reduce", "sum", table, "--groups", "2"), 2, "--keys");
    assert_fails(JITFOLD("reduce", "sum", table, "--offsets", keys), 1, "offsets[1] is -1");
    assert_fails(JITFOLD("reduce", "sum", table, "--keys", TEXT_FILE(".txt", "7 20000000 7")), 1,
                 "give --groups 20000001");
    assert_fails(JITFOLD("reduce", "sum", table, "--keys", weights), 1, "there are 2 keys");
}

SUITE(groupings, CASE(each_grouping_on_numbers_that_can_be_checked_by_eye), CASE(empty_segments),
      CASE(the_hard_cases_of_the_builtins_in_every_grouping),
      CASE(lengths_around_every_chunk_piece_and_tile), CASE(many_empty_segments_around_a_huge_one),
      CASE(long_segments_of_columns_in_another_order), CASE(keys_of_three_digits),
      CASE(a_segment_has_the_bits_of_its_flat_array_run_after_run),
      CASE(more_than_two_to_the_32_elements), CASE(more_than_two_to_the_32_keys),
      CASE(scratch_stays_under_one_percent), CASE(the_gaps_of_a_host_input_are_never_read),
      CASE(bad_groupings_are_named), CASE(bad_keys_are_named),
      CASE(bad_offsets_on_the_device_are_reported_and_harmless),
      CASE(the_command_prints_a_line_for_each_output))
