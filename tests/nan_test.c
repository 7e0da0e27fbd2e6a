/* The operators that pass over NaN. */
#include <math.h>

#include "support/draws.h"
#include "support/results.h"

static const char ALL[] =
    "nansum, nanprod, nanmin, nanmax, nanargmin, nanargmax, nanmean, nanvar, nanstd, nancount";

TEST(small_cases_have_numpys_answers) {
    const jf_spec *spec = SPEC(.inputs = "f64 x", .op = ALL);
    assert_folds(spec, ((double[]){NAN, 4, -2, NAN, 4, -2}), "4 64 -2 4 2 1 1 9 3 4");
    assert_folds(spec, ((double[]){NAN, NAN, NAN}), "0 1 nan nan -1 -1 nan nan nan 0");
    assert_folds(spec, ((double[]){NAN, INFINITY, 1}), "inf inf 1 inf 2 1 inf nan nan 2");
    assert_folds(spec, ((double[]){NAN, -INFINITY}), "-inf -inf -inf -inf 1 1 -inf nan nan 1");
    assert_string_equal(fold_every_way(reducer_for(spec), JOB(), (double[]){0}, 0),
                        "0 1 nan nan -1 -1 nan nan nan 0");
    assert_folds(SPEC(.types = "i8", .op = ALL), ((int8_t[]){100, 100, -2, -2}),
                 "196 40000 -2 100 2 0 49 2601 51 4");
}

TEST(each_component_and_each_operator_has_holes_of_its_own) {
    static const float pairs[][2] = {{1, NAN}, {NAN, NAN}, {3, 5}};
    assert_folds(
        SPEC(.inputs = "f32 x[2]", .op = "nanmean, nanargmin, nancount, sum, nansum, count"), pairs,
        "2 5 0 2 2 1 nan nan 4 5 3 3");
}

TEST(large_and_small_values_keep_their_range) {
    assert_folds(SPEC(.inputs = "f32 x", .op = "nanmean, nanstd"), ((float[]){3e38F, NAN, 1e38F}),
                 "2e+38 1e+38");
    assert_folds(SPEC(.inputs = "f32 x", .op = "nanprod"),
                 ((float[]){0x1p100F, 0x1p100F, NAN, 0x1p-120F, 0x1p-79F}), "2");
}

static char *run_job(jf_reducer *reducer, jf_job job, const float *values, size_t *size) {
    jf_plan plan = JF_PLAN_INIT;
    job.inputs = &(jf_input){.data = values};
    job.input_count = 1;
    assert_ok(jf_prepare_job(reducer, &job, &plan));
    job.output = host_memory(*size = job.output_size = (size_t)plan.output_count *
                                                       jf_reducer_size(reducer, JF_ROLE_RESULT));
    assert_ok(jf_run(reducer, &job));
    return job.output;
}

/* The exact ones go through tables, where there are keys. */
TEST(they_have_the_bits_of_a_where_in_every_grouping) {
    static const char *const twins[][3] = {{"nansum, nanprod, nanmean, nanvar, nanstd",
                                            "sum, prod, mean, var, std", "{0, 1, NAN, NAN, NAN}"},
                                           {"nanmin, nanmax, nanargmin, nanargmax, nancount",
                                            "min, max, argmin, argmax, count",
                                            "{NAN, NAN, -1, -1, 0}"}};
    const int64_t count = 6000;
    const int32_t offsets[] = {0, 1, 1, 3, 40, 5000};
    float *values = random_numbers(JF_TYPE_F32, 1, count);
    uint64_t seed = 1;
    for (int64_t k = 0; k < count; k++)
        values[k] = k < 4 || below(&seed, 3) == 0 ? NAN : k % 7 == 0 ? 300 : values[k];
    const float *on_card = on_device(values, (size_t)count * sizeof *values);
    const jf_job jobs[] = {
        JOB(SHAPE(count)),
        JOB(SHAPE(2, count / 2), AXES(1)),
        JOB(SHAPE(count), EVERY(3)),
        JOB(SHAPE(count), OFFSETS(offsets)),
        JOB(SHAPE(count),
            .keys = &(jf_input){random_numbers(JF_TYPE_U16, 2, count), NULL, JF_TYPE_U8},
            .group_count = 256),
        JOB(SHAPE(count), OFFSETS(offsets), .scan = JF_SCAN_INCLUSIVE)};
    for (size_t k = 0; k < COUNT_OF(twins) * COUNT_OF(jobs); k++) {
        const char *const *twin = twins[k / COUNT_OF(jobs)];
        jf_reducer *own = reducer_for(SPEC(.inputs = "f32 x", .op = twin[0]));
        jf_reducer *plain = reducer_in(
            context_with(OPTIONS(.device = "cpu")),
            SPEC(.inputs = "f32 x", .op = twin[1], .where = "!isnan(x)", .empty = twin[2]));
        jf_job job = jobs[k % COUNT_OF(jobs)];
        size_t size = 0;
        const char *got = run_job(own, job, on_card, &size);
        job.offsets = job.offsets != NULL ? offsets : NULL;
        const char *wanted = run_job(plain, job, values, &size);
        for (size_t at = 0; at < size; at += jf_reducer_size(own, JF_ROLE_RESULT))
            if (!are_same_results(own, got + at, wanted + at))
                fail_msg("job %zu gives %s, not %s", k, result_text(own, got + at),
                         result_text(own, wanted + at));
    }
}

SUITE(nan, CASE(small_cases_have_numpys_answers),
      CASE(each_component_and_each_operator_has_holes_of_its_own),
      CASE(large_and_small_values_keep_their_range),
      CASE(they_have_the_bits_of_a_where_in_every_grouping))
