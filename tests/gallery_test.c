/* The examples of tools/examples/gallery.jf, each against a plain loop. */
#include <math.h>

#include "support/definition.h"
#include "support/results.h"

enum {
    COUNT = 20011
};

static jf_reducer *example(const char *name, const char *types) {
    return reducer_from("tools/examples/gallery.jf", name, SPEC(.types = types));
}

static double of_two(const char *name, const float *x, const float *y, size_t field) {
    jf_reducer *reducer = example(name, "f32, f32");
    uint64_t result[2];
    assert_ok(jf_reduce(reducer, (const void *[]){x, y}, COUNT, result, sizeof result));
    return (double)result_number(reducer, result, field, 0);
}

TEST(top4) {
    float *values = random_floats(1, COUNT);
    values[9] = NAN;
    values[COUNT - 1] = values[17] = 900;
    values[4096] = 1000;
    values[4095] = 800;
    assert_string_equal(fold_every_way(example("top4", "f32"), JOB(), values, COUNT),
                        "1000 900 900 800 4096 17 20010 4095");
    assert_string_equal(
        fold_every_way(example("top4", "f32"), JOB(), (float[]){-INFINITY, NAN, 2}, 3),
        "2 -inf -inf -inf 2 0 -1 -1");
}

TEST(histogram) {
    const float *values = random_floats(2, COUNT);
    const double range[] = {-8, 24};
    int64_t wanted[8] = {0};
    for (size_t k = 0; k < COUNT; k++)
        if (values[k] >= -8 && values[k] <= 24)
            wanted[(int)fminf(floorf(values[k] / 4) + 2, 7)]++;
    int64_t got[8];
    assert_ok(jf_run(example("histogram", "f32"),
                     &JOB(.ndim = 1, .shape = (int64_t[]){COUNT}, .input_count = 1,
                          .inputs = &(jf_input){.data = values}, .params = range,
                          .params_size = sizeof range, .group_count = 8, .output = got,
                          .output_size = sizeof got)));
    assert_memory_equal(got, wanted, sizeof got);
}

TEST(bounding_box) {
    const float *points = random_floats(3, 3 * COUNT);
    float wanted[6] = {INFINITY, INFINITY, INFINITY, -INFINITY, -INFINITY, -INFINITY};
    for (size_t k = 0; k < 3 * COUNT; k++) {
        wanted[k % 3] = fminf(wanted[k % 3], points[k]);
        wanted[3 + k % 3] = fmaxf(wanted[3 + k % 3], points[k]);
    }
    jf_reducer *reducer = example("bounding_box", "f32");
    assert_string_equal(fold_every_way(reducer, JOB(), points, COUNT),
                        result_text(reducer, wanted));
}

TEST(weighted_mean_and_covariance) {
    float *x = random_floats(4, COUNT);
    float *y = random_floats(5, COUNT);
    long double sum_x = 0;
    long double sum_y = 0;
    long double sum_xy = 0;
    for (size_t k = 0; k < COUNT; k++) {
        y[k] += x[k] + 1e4F;
        x[k] += 1e5F;
        sum_x += x[k];
        sum_y += y[k];
        sum_xy += (long double)x[k] * y[k];
    }
    assert_true(fabsl(of_two("weighted_mean", x, y, 0) / (sum_xy / sum_y) - 1) < 1e-14);
    const long double covariance = (sum_xy - sum_x * sum_y / COUNT) / (COUNT - 1);
    assert_true(fabsl(of_two("covariance", x, y, 0) / covariance - 1) < 1e-10);
}

TEST(largest_error) {
    float *got = random_floats(6, COUNT);
    float *wanted = random_floats(6, COUNT);
    got[100] += 0.25F;
    got[7777] = 1;
    wanted[7777] = 3.5F;
    assert_true(of_two("largest_error", got, wanted, 0) == 2.5);
    assert_true(of_two("largest_error", got, wanted, 1) == 7777);
}

TEST(max_drawdown) {
    float *prices = random_floats(7, COUNT);
    double peak = 0;
    double wanted = 0;
    for (size_t k = 0; k < COUNT; k++) {
        prices[k] = (k > 0 ? prices[k - 1] : 100) * (1 + prices[k] / 4096);
        peak = fmax(peak, prices[k]);
        wanted = fmax(wanted, 1 - prices[k] / peak);
    }
    double got = 0;
    assert_ok(fold(example("max_drawdown", "f32"), JOB(), prices, COUNT, &got));
    assert_true(got == wanted && got > 0.1);
}

TEST(brackets) {
    const char *const cases[][2] = {
        {"(a(b)(c(d)))e", "1 3"}, {")(", "0 0"}, {"(()", "0 2"}, {"", "1 0"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_string_equal(fold_every_way(example("brackets", "u8"), JOB(), cases[k][0],
                                           (int64_t)strlen(cases[k][0])),
                            cases[k][1]);
    char *deep = memset(host_memory(20000), '(', 20000);
    memset(deep + 10000, ')', 10000);
    assert_string_equal(fold_every_way(example("brackets", "u8"), JOB(), deep, 20000), "1 10000");
}

TEST(polynomial_hash) {
    const uint8_t *text = random_numbers(JF_TYPE_U8, 8, COUNT);
    const uint64_t base = 1099511628211U;
    uint64_t wanted = 0;
    for (size_t k = 0; k < COUNT; k++)
        wanted = wanted * base + text[k];
    jf_reducer *reducer = example("polynomial_hash", "u8");
    assert_string_equal(fold_every_way(reducer, WITH_PARAMS(base), text, COUNT),
                        result_text(reducer, &wanted));
}

SUITE(gallery, CASE(top4), CASE(histogram), CASE(bounding_box), CASE(weighted_mean_and_covariance),
      CASE(largest_error), CASE(max_drawdown), CASE(brackets), CASE(polynomial_hash))
