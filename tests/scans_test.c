/* Scans: each output must have the bits of the fold of its group up to there. */
#include "support/draws.h"
#include "support/results.h"

static void draw_direction(uint64_t *seed, grouped_job *job) {
    job->scan = (jf_scan)(JF_SCAN_INCLUSIVE + below(seed, 2));
    job->reverses = below(seed, 3) == 0;
}

/* A `rarity` of 4 puts most arrays off the device. */
static void check_random_scans(probe spec, uint64_t seed, int rounds, int64_t budget,
                               int64_t rarity) {
    jf_reducer *reducer = reducer_for_probe(&spec);
    for (int round = 0; round < (stand_in != NULL ? rounds / 3 : rounds); round++) {
        grouped_job job = spec.key_range != 0 || round % 8 == 7
                              ? draw_keyed_job(&seed, budget, rarity, 40)
                              : draw_job(&seed, budget, rarity);
        draw_direction(&seed, &job);
        spec.has_init = !spec.is_padded && round % 3 == 0;
        check_grouped(reducer, &spec, &job, seed);
    }
}

TEST(one_word_from_one_input) {
    check_random_scans((probe){JF_TYPE_U32, .width = 1}, 1, 240, 40000, 18);
}

TEST(two_inputs_with_holes) {
    check_random_scans((probe){JF_TYPE_U16, .has_y = true, .width = 3, .has_where = true}, 2, 120,
                       20000, 18);
}

TEST(an_array_input_and_a_large_accumulator) {
    check_random_scans((probe){JF_TYPE_U64, 3, .has_y = true, .width = 20}, 3, 90, 6000, 18);
}

TEST(an_accumulator_in_local_memory) {
    check_random_scans((probe){JF_TYPE_U32, .width = 2, .is_padded = true}, 4, 60, 3000, 18);
}

TEST(keys_from_a_snippet) {
    check_random_scans(
        (probe){JF_TYPE_U32, .has_y = true, .width = 1, .has_where = true, .key_range = 30}, 5, 45,
        20000, 18);
}

TEST(words_in_small_chunks) {
    use_context(OPTIONS(.piece_size = 4096));
    check_random_scans((probe){JF_TYPE_U32, .width = 1}, 1, 180, 8000, 4);
}

TEST(structs_in_larger_chunks) {
    use_context(OPTIONS(.piece_size = 128 << 10));
    check_random_scans((probe){JF_TYPE_U16, .has_y = true, .width = 3, .has_where = true}, 7, 60,
                       40000, 4);
}

/* Enough pieces for several strides on a GPU, and for several threads on the CPU. */
TEST(long_groups) {
    const probe word = {JF_TYPE_U32, .width = 1};
    const int64_t rows = stand_in != NULL ? 600001 : 1500001;
    const int64_t offsets[] = {3, 9000, 9000, 9100, rows / 2, rows - 20000};
    const grouped_job jobs[] = {
        {1, {rows}, .grouping = JF_GROUPING_AXES, .axes = 1},
        {2, {rows / 40, 40}, .grouping = JF_GROUPING_AXES, .axes = 1},
        {2, {rows / 3, 3}, .grouping = JF_GROUPING_EVERY, .every = rows / 7},
        {1,
         {rows},
         .grouping = JF_GROUPING_OFFSETS,
         .numbers = offsets,
         .count = 5,
         .number_type = JF_TYPE_I32}};
    use_context(OPTIONS(.threads = 5));
    for (size_t k = 0; k < (stand_in != NULL ? 1 : 2) * COUNT_OF(jobs); k++) {
        grouped_job job = jobs[k % COUNT_OF(jobs)];
        job.scan = (jf_scan)(JF_SCAN_INCLUSIVE + k % 2);
        job.reverses = k >= 3;
        pack_inputs(&job);
        check_grouped(reducer_for_probe(&word), &word, &job, k);
    }
}

/* ---- Against the library's own folds ---- */

static char *scan_of(jf_reducer *reducer, jf_job job, const void *data, int64_t count) {
    const jf_input input = {.data = data};
    job.ndim = 1;
    job.shape = &count;
    job.inputs = &input;
    job.input_count = 1;
    job.output_size = (size_t)count * jf_reducer_size(reducer, JF_ROLE_RESULT);
    job.output = host_memory(job.output_size);
    assert_ok(jf_run(reducer, &job));
    return job.output;
}

TEST(each_output_of_a_builtin_is_its_fold) {
    static const char *const ops[] = {"sum", "min, argmax, count", "mean, var", "exact_sum",
                                      "top(3)"};
    const int64_t count = 20000;
    const float *values = on_device(random_floats(9, count), (size_t)count * sizeof(float));
    uint64_t seed = 9;
    for (size_t op = 0; op < COUNT_OF(ops); op++) {
        jf_reducer *reducer = reducer_for(SPEC(.inputs = "f32 x", .op = ops[op]));
        const size_t size = jf_reducer_size(reducer, JF_ROLE_RESULT);
        const int64_t shift = (int64_t)op % 2;
        const char *results =
            scan_of(reducer, JOB(.scan = (jf_scan)(JF_SCAN_INCLUSIVE + shift)), values, count);
        for (int round = 0; round < 40; round++) {
            const int64_t k = round < 5 ? round : count - 1 - below(&seed, count) * (round > 5);
            char *wanted = host_memory(size);
            assert_ok(fold(reducer, JOB(), values, k + 1 - shift, wanted));
            if (!are_same_results(reducer, wanted, results + (size_t)k * size))
                fail_msg("output %lld of %s is not its fold", (long long)k, ops[op]);
        }
    }
}

TEST(a_running_sum_of_positive_numbers_never_falls) {
    const int64_t count = 300000;
    float *values = random_floats(3, count);
    for (int64_t k = 0; k < count; k++)
        values[k] = values[k] < 0 ? -values[k] : values[k];
    const float *sums = (float *)scan_of(reducer_for(SPEC(.inputs = "f32 x", .op = "sum")),
                                         JOB(.scan = JF_SCAN_INCLUSIVE), values, count);
    for (int64_t k = 1; k < count; k++)
        assert_true(sums[k] >= sums[k - 1]);
    assert_true(sums[count - 1] > 1.5F * sums[count / 2]);
}

static jf_reducer *mixer(void) {
    return reducer_for(SPEC(.inputs = "u32 x", .acc = "u32", .map = "x + (u32)(3 * i + 5 * j)",
                            .combine = MIXED_TEXT(a, b), .empty = "0", .finish = "a + (u32)n",
                            .out = "u32"));
}

TEST(a_scan_carries_on_after_a_partial) {
    const int64_t count = 70000;
    const int64_t cuts[] = {0, 1, 3, 64, 1001, 16384, 40000, count};
    uint32_t *values = random_matrices(5, count / 4);
    jf_reducer *reducer = mixer();
    for (jf_scan kind = JF_SCAN_INCLUSIVE; kind <= JF_SCAN_EXCLUSIVE; kind++) {
        const uint32_t *data =
            kind == JF_SCAN_INCLUSIVE ? values : on_device(values, (size_t)count * sizeof *values);
        const uint32_t *whole = (uint32_t *)scan_of(reducer, JOB(.scan = kind), data, count);
        jf_partial *earlier = NULL;
        assert_ok(jf_partial_create(reducer, NULL, 0, &earlier));
        hold_partial(earlier);
        for (size_t k = 0; k + 1 < COUNT_OF(cuts); k++) {
            const int64_t length = cuts[k + 1] - cuts[k];
            int64_t next = -1;
            assert_ok(jf_partial_next_position(earlier, &next));
            assert_int_equal(next, cuts[k]);
            assert_memory_equal(
                scan_of(reducer, JOB(.scan = kind, .after = earlier), data + cuts[k], length),
                whole + cuts[k], (size_t)length * sizeof *whole);
            assert_ok(jf_partial_feed(earlier,
                                      &JOB(.ndim = 1, .shape = &length, .input_count = 1,
                                           .inputs = &(jf_input){.data = data + cuts[k]}),
                                      cuts[k]));
        }
    }
}

/* ---- Past 2^32 ---- */

static const int64_t BIG = (INT64_C(1) << 32) + 70001;

/* Its one byte depends on every element and on their order. */
static jf_reducer *byte_mixer(void) {
    return reducer_for(SPEC(.acc = "u32", .map = "(u32)(i + (j >> 31))",
                            .combine = MIXED_TEXT(a, b), .finish = "(u8)((a >> 24) + (n >> 32))",
                            .out = "u8"));
}

static void assert_prefixes(jf_reducer *reducer, const uint8_t *results, int64_t first) {
    for (int64_t count = BIG; count > first; count -= 40000) {
        uint8_t wanted = 0;
        assert_ok(jf_reduce(reducer, NULL, count, &wanted, sizeof wanted));
        assert_int_equal(results[count - 1 - first], wanted);
    }
}

TEST(more_than_two_to_the_32_outputs) {
    if (device_under_test != ON_GPU)
        SKIP_BECAUSE("it takes 4 GiB, and elsewhere minutes; the next test goes as far");
    const int64_t first = BIG - 200000;
    uint8_t *tail = host_memory((size_t)(BIG - first));
    void *results = NULL;
    assert_ok(jf_alloc(context, (size_t)BIG, &results));
    assert_ok(jf_run(byte_mixer(), &JOB(.ndim = 1, .shape = &BIG, .scan = JF_SCAN_INCLUSIVE,
                                        .output = results, .output_size = (size_t)BIG)));
    assert_ok(jf_copy(context, tail, (char *)results + first, (size_t)(BIG - first)));
    assert_ok(jf_free(context, results));
    assert_prefixes(byte_mixer(), tail, first);
}

/* The CPU folds the first elements, since the stand-in would take hours. */
TEST(positions_past_two_to_the_32) {
    const jf_spec *spec = SPEC(.acc = "u32", .map = "(u32)(i + (j >> 31))", .combine = "a * 3 - b",
                               .finish = "a + (u32)(n >> 32)", .out = "u32");
    const int64_t first = (INT64_C(1) << 32) - 10001, length = 30000;
    jf_partial *earlier = NULL;
    assert_ok(jf_partial_create(reducer_in(context_with(OPTIONS(.device = "cpu")), spec), NULL, 0,
                                &earlier));
    assert_ok(jf_partial_feed(hold_partial(earlier), &JOB(.ndim = 1, .shape = &first), 0));
    uint32_t *results = host_memory((size_t)length * sizeof *results);
    assert_ok(jf_run(reducer_for(spec),
                     &JOB(.ndim = 1, .shape = &length, .scan = JF_SCAN_INCLUSIVE, .after = earlier,
                          .output = results, .output_size = (size_t)length * sizeof *results)));
    for (int64_t done = 0, step = 2500; done < length; done += step) {
        uint32_t wanted = 0;
        assert_ok(jf_partial_feed(earlier, &JOB(.ndim = 1, .shape = &step), first + done));
        assert_ok(jf_partial_finish(earlier, JF_ANY_COUNT, NULL, 0, &wanted, sizeof wanted));
        assert_int_equal(results[done + step - 1], wanted);
    }
}

TEST(scratch_stays_under_five_percent) {
    if (device_under_test == ON_CPU)
        SKIP_BECAUSE("the CPU takes no workspace");
    const int64_t n = INT64_C(1) << 32;
    const jf_job jobs[] = {JOB(SHAPE(n)),
                           JOB(SHAPE(n / 32, 32), AXES(1)),
                           JOB(SHAPE(257, n / 257), AXES(1)),
                           JOB(SHAPE(n / 8193, 8193), AXES(2)),
                           JOB(SHAPE(n / 64, 64), EVERY(129)),
                           JOB(SHAPE(n / 40, 40), .grouping = JF_GROUPING_OFFSETS,
                               .offset_type = JF_TYPE_I64, .segment_count = 9)};
    for (jf_type type = JF_TYPE_I8; type <= JF_TYPE_I32; type += 2) {
        jf_reducer *sum = reducer_for(SPEC(.types = jf_type_name(type), .op = "sum"));
        for (size_t k = 0; k < COUNT_OF(jobs); k++) {
            jf_job job = jobs[k];
            jf_plan plan = JF_PLAN_INIT;
            job.scan = JF_SCAN_INCLUSIVE;
            assert_ok(jf_prepare(sum, &job, &plan));
            assert_in_range(plan.workspace_size, 0,
                            (size_t)n * jf_type_size(type) / 20 + (16 << 20));
        }
    }
}

SUITE(scans, CASE(scratch_stays_under_five_percent), CASE(one_word_from_one_input),
      CASE(two_inputs_with_holes), CASE(an_array_input_and_a_large_accumulator),
      CASE(an_accumulator_in_local_memory), CASE(keys_from_a_snippet), CASE(words_in_small_chunks),
      CASE(structs_in_larger_chunks), CASE(long_groups), CASE(each_output_of_a_builtin_is_its_fold),
      CASE(a_running_sum_of_positive_numbers_never_falls), CASE(a_scan_carries_on_after_a_partial),
      CASE(more_than_two_to_the_32_outputs), CASE(positions_past_two_to_the_32))
