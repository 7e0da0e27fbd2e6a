/* The built-ins are finite and accurate wherever the true result fits, from the least subnormal to
 * the largest float.
 *
 * The values are whole numbers times one power of two, so integers give the true result, and a long
 * double holds it at any exponent. */
#include <float.h>
#include <math.h>

#include "support/definition.h"
#include "support/results.h"

typedef struct format {
    jf_type type;
    int digits;
    int least, greatest; /* the exponents of the least subnormal, and of infinity */
} format;

static const format FORMATS[] = {
    {JF_TYPE_F32, FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG, FLT_MAX_EXP},
    {JF_TYPE_F64, DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG, DBL_MAX_EXP}};

enum {
    BITS = 12, /* of each whole number's magnitude */
    LENGTH = 37,
    ULPS = 8
};

static void set_value(const format *of, void *values, int64_t index, long double value) {
    if (of->type == JF_TYPE_F32)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = (double)value;
}

/* `got` must be within a few roundings, and infinite only if `wanted` nearly is. */
static void check_close(const format *of, const char *what, int exponent, long double got,
                        long double wanted) {
    const long double slack =
        ULPS * fmaxl(ldexpl(fabsl(wanted), -of->digits), ldexpl(0.5, of->least));
    const long double infinity = ldexpl(1, of->greatest);
    const bool is_right = fabsl(wanted) >= infinity ? got == wanted * INFINITY
                          : isinf(got)              ? fabsl(wanted) + slack >= infinity
                                                    : fabsl(got - wanted) <= slack;
    if (!is_right)
        fail_msg("%s of %s at 2^%d is %Lg, and not %Lg", what, jf_type_name(of->type), exponent,
                 got, wanted);
}

/* One result for each row of `length`. */
static char *fold_rows(jf_reducer *reducer, const void *values, int64_t rows, int64_t length) {
    const size_t size = (size_t)rows * jf_reducer_size(reducer, JF_ROLE_RESULT);
    char *results = host_memory(size);
    assert_ok(jf_run(reducer, &JOB(.ndim = 2, .shape = (int64_t[]){rows, length},
                                   .inputs = &(jf_input){.data = values}, .input_count = 1,
                                   .grouping = JF_GROUPING_AXES, .axes = 2, .output = results,
                                   .output_size = size)));
    return results;
}

typedef enum spread {
    BOTH_SIGNS,
    ALL_LARGE,
    ONE_OUTLIER,
    CONSTANT,
    SPREAD_COUNT
} spread;

static int64_t draw_whole(uint64_t *seed, spread kind, int64_t index) {
    const int64_t most = (1 << BITS) - 1;
    const int64_t drawn = (int64_t)(next_random(seed) % (1 << BITS));
    return kind == BOTH_SIGNS    ? 2 * drawn - most
           : kind == ALL_LARGE   ? most - drawn % 4
           : kind == ONE_OUTLIER ? (index == LENGTH / 2 ? -most : drawn % 2)
                                 : most;
}

static void check_moments(const format *of, jf_reducer *reducer, const void *result, int exponent,
                          const int64_t *wholes) {
    static const char *const names[] = {"mean", "var", "std", "sample_var", "sample_std"};
    int64_t sum = 0;
    int64_t squares = 0;
    for (int64_t k = 0; k < LENGTH; k++) {
        sum += wholes[k];
        squares += wholes[k] * wholes[k];
    }
    const long double spread_out =
        ldexpl((long double)(LENGTH * squares - sum * sum), 2 * exponent) / LENGTH;
    const long double wanted[] = {ldexpl((long double)sum, exponent) / LENGTH, spread_out / LENGTH,
                                  sqrtl(spread_out / LENGTH), spread_out / (LENGTH - 1),
                                  sqrtl(spread_out / (LENGTH - 1))};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        check_close(of, names[k], exponent, result_number(reducer, result, k, 0), wanted[k]);
}

TEST(the_mean_and_the_spread_at_every_exponent) {
    uint64_t seed = 1;
    for (const format *of = FORMATS; of < FORMATS + COUNT_OF(FORMATS); of++) {
        jf_reducer *reducer = reducer_for(
            SPEC(.types = jf_type_name(of->type), .op = "mean, var, std, sample_var, sample_std"));
        const int64_t rows = (int64_t)(of->greatest - BITS - of->least + 1) * SPREAD_COUNT;
        int64_t *wholes = host_memory((size_t)rows * LENGTH * sizeof *wholes);
        void *values = host_memory((size_t)rows * LENGTH * jf_type_size(of->type));
        for (int64_t k = 0; k < rows * LENGTH; k++) {
            wholes[k] = draw_whole(&seed, (spread)(k / LENGTH % SPREAD_COUNT), k % LENGTH);
            set_value(of, values, k,
                      ldexpl((long double)wholes[k], of->least + (int)(k / LENGTH / SPREAD_COUNT)));
        }
        const char *results = fold_rows(reducer, values, rows, LENGTH);
        for (int64_t row = 0; row < rows; row++)
            check_moments(of, reducer,
                          results + (size_t)row * jf_reducer_size(reducer, JF_ROLE_RESULT),
                          of->least + (int)(row / SPREAD_COUNT), wholes + row * LENGTH);
    }
}

/* Factors of any size, the last few of which steer the product to about 2^target. Few of them are
 * not powers of two, so that the product is exact. */
static long double draw_factors(const format *of, uint64_t *seed, int target, void *values,
                                int64_t first) {
    const int span = of->greatest - 2 - of->least;
    long double product = 1;
    int exponents = 0;
    for (int64_t k = 0; k < LENGTH; k++) {
        const int steered = target - exponents;
        const int exponent = k < LENGTH / 3 ? of->least + (int)(next_random(seed) % (uint64_t)span)
                             : steered < of->least        ? of->least
                             : steered > of->greatest - 2 ? of->greatest - 2
                                                          : steered;
        const int whole = k % 4 == 0 ? -3 : 1;
        set_value(of, values, first + k, ldexpl(whole, exponent));
        product *= whole;
        exponents += exponent;
    }
    return ldexpl(product, exponents);
}

TEST(a_product_whose_parts_overflow_and_underflow) {
    uint64_t seed = 2;
    for (const format *of = FORMATS; of < FORMATS + COUNT_OF(FORMATS); of++) {
        jf_reducer *reducer = reducer_for(SPEC(.types = jf_type_name(of->type), .op = "prod"));
        const int lowest = of->least - 40;
        const int64_t rows = of->greatest + 40 - lowest;
        long double *wanted = host_memory((size_t)rows * sizeof *wanted);
        void *values = host_memory((size_t)rows * LENGTH * jf_type_size(of->type));
        for (int row = 0; row < rows; row++)
            wanted[row] = draw_factors(of, &seed, lowest + row, values, (int64_t)row * LENGTH);
        const char *results = fold_rows(reducer, values, rows, LENGTH);
        for (int row = 0; row < rows; row++)
            check_close(of, "prod", lowest + row, number_at(of->type, results, row), wanted[row]);
    }
}

TEST(magnitudes_that_lie_far_apart) {
    const double cancelling[] = {1e308, 1e308, -1e308, -1e308};
    const float large[] = {2e38F, 3e38F, 1e38F};
    const float extremes[] = {FLT_MAX, FLT_TRUE_MIN, -FLT_MAX, 1};
    const float tiny[] = {1e-22F, 5e-22F, 9e-22F};
    const double huge[] = {1e200, 5e200, 9e200};
    assert_folds(SPEC(.types = "f64", .op = "mean, std"), cancelling, "0 1e+308");
    assert_folds(SPEC(.types = "f32", .op = "mean"), large, "2e+38");
    assert_folds(SPEC(.types = "f32", .op = "std, var"), extremes, "2.406159e+38 inf");
    assert_folds(SPEC(.types = "f32", .op = "std"), tiny, "3.265986e-22");
    assert_folds(SPEC(.types = "f64", .op = "std"), huge, "3.2659863237109e+200");

    float counting[100];
    for (size_t k = 0; k < COUNT_OF(counting); k++)
        counting[k] = (float)k;
    assert_folds(SPEC(.types = "f32", .op = "prod"), counting, "0");
}

TEST(the_variance_and_its_kin_share_one_accumulator) {
    size_t sizes[2];
    const char *const lists[] = {"var", "var, std, sample_var, sample_std"};
    for (size_t k = 0; k < COUNT_OF(lists); k++) {
        jf_partial *partial = NULL;
        const jf_input input = {.data = (float[]){1}};
        assert_ok(jf_partial_create(reducer_for(SPEC(.types = "f32", .op = lists[k])), NULL, 0,
                                    &partial));
        assert_ok(jf_partial_feed(
            hold_partial(partial),
            &JOB(.ndim = 1, .shape = &(int64_t){1}, .inputs = &input, .input_count = 1), 0));
        assert_ok(jf_partial_export(partial, NULL, 0, &sizes[k]));
    }
    assert_int_equal(sizes[0], sizes[1]);
}

SUITE(range, CASE(the_mean_and_the_spread_at_every_exponent),
      CASE(a_product_whose_parts_overflow_and_underflow), CASE(magnitudes_that_lie_far_apart),
      CASE(the_variance_and_its_kin_share_one_accumulator))
