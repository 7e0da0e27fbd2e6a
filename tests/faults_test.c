/* An index outside its array, or an integer divided by zero, is an error of the job. */
#include "support/driver.h"
#include "support/groups.h"
#include "support/results.h"

enum {
    COUNT = 5000,
    BINS = 8
};

static const char OUTSIDE[] = "map:1:7: the index 8 is outside its array";
static const char BY_ZERO[] = "an integer was divided by zero";

static jf_reducer *histogram(void) {
    return reducer_for(
        SPEC(.inputs = "i32 x", .acc = "i64 bins[8]", .map = "r.bins[x] = 1;", .empty = "0",
             .combine = "for (int k = 0; k < 8; k++) r.bins[k] = a.bins[k] + b.bins[k];"));
}

static jf_reducer *quotients(void) {
    return reducer_for(SPEC(.inputs = "i32 x", .map = "12 / x", .op = "sum"));
}

/* 1, 2, 3, 4, 1 and so on, but for one value. */
static int32_t *values_with(int64_t position, int32_t odd_one) {
    int32_t *values = host_memory(COUNT * sizeof *values);
    for (int32_t k = 0; k < COUNT; k++)
        values[k] = k == position ? odd_one : 1 + k % 4;
    return values;
}

static void *at(site where, int32_t *values) {
    return put_at(where, values, COUNT * sizeof *values);
}

TEST(a_bad_element_anywhere_fails_its_job_alone) {
    const int64_t positions[] = {0, 2049, COUNT - 1};
    jf_reducer *bins = histogram();
    int64_t got[BINS];
    for (size_t k = 0; k < COUNT_OF(positions); k++) {
        const site where = (site)k;
        assert_refused(fold(bins, JOB(), at(where, values_with(positions[k], BINS)), COUNT, got),
                       JF_ERROR_ARGUMENT, OUTSIDE);
        assert_refused(fold(bins, JOB(), at(where, values_with(positions[k], -1)), COUNT, got),
                       JF_ERROR_ARGUMENT, "the index -1 is outside");
        assert_refused(
            fold(quotients(), JOB(), at(where, values_with(positions[k], 0)), COUNT, got),
            JF_ERROR_ARGUMENT, format_text("map:1:4: %s", BY_ZERO));
    }
    assert_string_equal(fold_every_way(bins, JOB(), values_with(0, 7), COUNT),
                        "0 1249 1250 1250 1250 0 0 1");
    assert_ok(jf_wait(context, NULL));
}

static jf_status fold_groups(jf_reducer *reducer, jf_job job, int32_t *values) {
    job.shape = job.ndim == 2 ? (int64_t[]){COUNT / 100, 100} : (int64_t[]){COUNT};
    job.inputs = &(jf_input){.data = at(DEVICE_SITE, values)};
    job.input_count = 1;
    job.output_size = COUNT * sizeof(int64_t);
    job.output = host_memory(job.output_size);
    return jf_run(reducer, &job);
}

/* Lanes with nothing to fold hold zeros, and a check must not see those. */
TEST(every_grouping_reports_a_fault_and_invents_none) {
    const jf_job jobs[] = {JOB(.ndim = 1),
                           JOB(.ndim = 2, .grouping = JF_GROUPING_AXES, .axes = 1),
                           JOB(.ndim = 2, .grouping = JF_GROUPING_AXES, .axes = 2),
                           JOB(.ndim = 1, .grouping = JF_GROUPING_EVERY, .every = 7),
                           JOB(.ndim = 1, .grouping = JF_GROUPING_OFFSETS,
                               .offsets = (int64_t[]){0, 3, 3, 77, COUNT},
                               .offset_type = JF_TYPE_I64, .segment_count = 4),
                           JOB(.ndim = 1, .grouping = JF_GROUPING_GROUPS,
                               .groups = groups_for(values_with(0, 1), JF_TYPE_I32, COUNT, 6))};
    jf_reducer *reducer =
        reducer_for(SPEC(.inputs = "i32 x", .map = "12 / x", .empty = "1",
                         .combine = "1 + (a % b + b % a) % 9", .finish = "100 / a"));
    for (size_t k = 0; k < COUNT_OF(jobs); k++) {
        assert_ok(fold_groups(reducer, jobs[k], values_with(0, 1)));
        assert_refused(fold_groups(reducer, jobs[k], values_with(4321, 0)), JF_ERROR_ARGUMENT,
                       BY_ZERO);
    }
}

TEST(every_snippet_is_checked) {
    const struct {
        const jf_spec *spec;
        const char *place;
    } cases[] = {
        {SPEC(.inputs = "i32 x", .op = "sum", .where = "7 % x"), "where:1:3"},
        {SPEC(.inputs = "i32 x", .combine = "r = a; r /= b;"), "combine:1:10"},
        {SPEC(.inputs = "i32 x", .op = "sum", .map = "i32 h[4]; r = *&h[x - 1];"), "map:1:18"},
        {SPEC(.inputs = "i32 x", .op = "min", .finish = "n % a"), "finish:1:3"},
        {SPEC(.inputs = "i32 x", .op = "sum", .map = "look_up(x)",
              .preamble = "const i32 table[4] = {1, 2, 3, 4};\n"
                          "i32 look_up(i32 k) { return table[k - 1]; }"),
         "preamble:2:34"}};
    int64_t got[2];
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_refused(fold(reducer_for(cases[k].spec), JOB(), values_with(77, 0), COUNT, got),
                       JF_ERROR_ARGUMENT, cases[k].place);
}

TEST(what_is_not_evaluated_is_no_fault) {
    const int32_t values[] = {0, 3, 9, 0, 4};
    assert_folds(SPEC(.inputs = "i32 x", .op = "sum", .map = "x != 0 ? 36 / x : 0"), values, "25");
    assert_folds(SPEC(.inputs = "i32 x", .op = "sum", .map = "36 / x", .where = "x && 9 % x == 0"),
                 values, "16");
}

TEST(a_partial_reports_a_fault_and_keeps_what_it_had) {
    jf_partial *partial = NULL;
    int64_t got = 0;
    assert_ok(jf_partial_create(quotients(), NULL, 0, &partial));
    hold_partial(partial);
    jf_input input = {.data = values_with(9, 0)};
    const jf_job job =
        JOB(.ndim = 1, .shape = &(int64_t){COUNT}, .inputs = &input, .input_count = 1);
    assert_refused(jf_partial_feed(partial, &job, 0), JF_ERROR_ARGUMENT, BY_ZERO);
    input.data = values_with(0, 1);
    assert_ok(jf_partial_feed(partial, &job, 0));
    assert_ok(jf_partial_finish(partial, COUNT, NULL, 0, &got, sizeof got));
    assert_int_equal(got, COUNT / 4 * 25);
}

TEST(a_job_that_was_only_enqueued_reports_to_the_wait_on_its_stream) {
    if (device_under_test == ON_CPU)
        SKIP_BECAUSE("the CPU finishes every job before it returns");
    void *streams[] = {stream_on(0), stream_on(0)};
    void *results[] = {at(DEVICE_SITE, values_with(0, 0)), at(DEVICE_SITE, values_with(0, 0))};
    for (int32_t k = 0; k < 2; k++)
        assert_ok(fold(quotients(), JOB(.stream = streams[k]), at(DEVICE_SITE, values_with(5, k)),
                       COUNT, results[k]));
    assert_ok(jf_wait(context, streams[1]));
    assert_refused(jf_wait(context, streams[0]), JF_ERROR_ARGUMENT, BY_ZERO);
    assert_ok(jf_wait(context, streams[0]));
    driver()->destroy_stream(streams[0]);
    driver()->destroy_stream(streams[1]);
}

TEST(a_poll_reports_what_has_arrived) {
    assert_ok(jf_poll(context, NULL));
    if (device_under_test == ON_CPU)
        return;
    void *streams[] = {stream_on(0), stream_on(0)};
    void *result = at(DEVICE_SITE, values_with(0, 0));
    for (int asks_any = 0; asks_any <= 1; asks_any++) {
        assert_ok(fold(quotients(), JOB(.stream = streams[0]), at(DEVICE_SITE, values_with(5, 0)),
                       COUNT, result));
        void *memory = NULL;
        assert_ok(jf_alloc(context, 1, &memory));
        assert_ok(jf_free(context, memory)); /* which waits, and reports nothing */
        assert_ok(jf_poll(context, streams[1]));
        assert_refused(jf_poll(context, asks_any ? JF_ANY_STREAM : streams[0]), JF_ERROR_ARGUMENT,
                       BY_ZERO);
        assert_ok(jf_wait(context, streams[0]));
    }
    assert_refused(jf_wait(context, JF_ANY_STREAM), JF_ERROR_ARGUMENT, "for jf_poll alone");
    driver()->destroy_stream(streams[0]);
    driver()->destroy_stream(streams[1]);
}

SUITE(faults, CASE(a_poll_reports_what_has_arrived),
      CASE(a_bad_element_anywhere_fails_its_job_alone),
      CASE(every_grouping_reports_a_fault_and_invents_none), CASE(every_snippet_is_checked),
      CASE(what_is_not_evaluated_is_no_fault),
      CASE(a_partial_reports_a_fault_and_keeps_what_it_had),
      CASE(a_job_that_was_only_enqueued_reports_to_the_wait_on_its_stream))
