/* The built-in operators, against an independent reference and on the cases that trip others. */
#include <float.h>
#include <math.h>

#include "support/definition.h"
#include "support/reference.h"
#include "support/results.h"

enum {
    ROUNDINGS_ALLOWED = 8
};

/* Few enough in each to keep the accumulator in registers, so that the fast kernels are tested. */
static const char *const FAMILIES[] = {"sum, prod, min, max, absmax, first, last, any, all, count",
                                       "argmin, argmax, norm1, compensated_sum",
                                       "mean, var, sample_std",
                                       "std, sample_var",
                                       "norm2, logsumexp",
                                       "bit_and, bit_or, bit_xor"};

static void check_against_reference(const char *ops, jf_type type, const void *values,
                                    int64_t count) {
    jf_reducer *reducer = reducer_for(SPEC(.types = jf_type_name(type), .op = ops));
    uint64_t result[32];
    assert_ok(fold(reducer, JOB(), values, count, result));
    for (size_t index = 0; index < jf_reducer_field_count(reducer, JF_ROLE_RESULT); index++) {
        const jf_field field = result_field(reducer, index);
        /* A long product of floats leaves every range. */
        if (strcmp(field.name, "prod") == 0 && is_float_type(type) && count > 9)
            continue;
        const expectation wanted = expect_builtin(field.name, type, values, count);
        const long double got = result_number(reducer, result, index, 0);
        const long double rounding =
            wanted.scale * (field.type == JF_TYPE_F32 ? FLT_EPSILON : DBL_EPSILON);
        if (!(fabsl(got - wanted.value) <= ROUNDINGS_ALLOWED * rounding) &&
            !(isnan(got) && isnan(wanted.value)))
            fail_msg("%s of %lld %s is %.20Lg, not %.20Lg", field.name, (long long)count,
                     jf_type_name(type), got, wanted.value);
    }
}

static void note_builtin(void *user, const char *name, const char *summary) {
    size_t *untested = user;
    /* These have suites of their own. */
    bool is_tested = strstr(" exact_sum top bottom ", format_text(" %s ", name)) != NULL ||
                     strncmp(name, "nan", strlen("nan")) == 0;
    for (size_t k = 0; k < COUNT_OF(FAMILIES); k++)
        is_tested |= strstr(format_text(" %s,", FAMILIES[k]), format_text(" %s,", name)) != NULL;
    *untested += !is_tested || summary[0] == '\0';
}

static void check_every_builtin(jf_type first, jf_type last) {
    size_t untested = 0;
    assert_ok(jf_list_specs(NULL, note_builtin, &untested));
    assert_int_equal(untested, 0);
    for (jf_type type = first; type <= last; type++) {
        const void *values = random_numbers(type, 100 + type, 5003);
        for (size_t k = 0; k < COUNT_OF(FAMILIES) - is_float_type(type); k++) {
            check_against_reference(FAMILIES[k], type, values, 1);
            check_against_reference(FAMILIES[k], type, values, 7);
            check_against_reference(FAMILIES[k], type, values, 5003);
        }
    }
}

TEST(every_builtin_for_bools) {
    check_every_builtin(JF_TYPE_BOOL, JF_TYPE_BOOL);
}

TEST(every_builtin_for_signed_integers) {
    check_every_builtin(JF_TYPE_I8, JF_TYPE_I64);
}

TEST(every_builtin_for_unsigned_integers) {
    check_every_builtin(JF_TYPE_U8, JF_TYPE_U64);
}

TEST(every_builtin_for_floats) {
    check_every_builtin(JF_TYPE_F16, JF_TYPE_F64);
}

/* Random values times 2^exponent, plus an offset. */
static void *scaled_floats(jf_type type, int64_t count, int exponent, double offset) {
    void *values = random_numbers(type, 7, count);
    for (int64_t k = 0; k < count; k++) {
        const double value = ldexp((double)number_at(type, values, k), exponent) + offset;
        if (type == JF_TYPE_F32)
            ((float *)values)[k] = (float)value;
        else
            ((double *)values)[k] = value;
    }
    return values;
}

TEST(a_large_mean_does_not_cancel) {
    const int64_t count = 100003;
    check_against_reference(FAMILIES[2], JF_TYPE_F32, scaled_floats(JF_TYPE_F32, count, -5, 1e4),
                            count);
    check_against_reference(FAMILIES[2], JF_TYPE_F64, scaled_floats(JF_TYPE_F64, count, -5, 1e10),
                            count);
    const double values[] = {3e9 + 1, 3e9 + 2, 3e9 + 3};
    double got = 0;
    assert_ok(
        fold(reducer_for(SPEC(.inputs = "f64 x", .op = "sample_var")), JOB(), values, 3, &got));
    assert_true(got == 1);
    const float one_step_apart[] = {1e8F, 1e8F + 8, 1e8F + 8, 1e8F + 8};
    const int64_t nanoseconds[] = {1700000000000000003, 1700000000000000001, 1700000000000000002};
    assert_folds(SPEC(.inputs = "f32 x", .op = "var"), one_step_apart, "12");
    assert_folds(SPEC(.inputs = "i64 x", .op = "sample_var"), nanoseconds, "1");
}

/* The exponents step across every threshold at which norm2 rescales. */
TEST(huge_and_tiny_magnitudes) {
    for (int exponent = -125; exponent <= 115; exponent += 6)
        check_against_reference(FAMILIES[4], JF_TYPE_F32,
                                scaled_floats(JF_TYPE_F32, 600, exponent, 0), 600);
    for (int exponent = -1020; exponent <= 1010; exponent += 10)
        check_against_reference(FAMILIES[4], JF_TYPE_F64,
                                scaled_floats(JF_TYPE_F64, 600, exponent, 0), 600);
    const float subnormal[] = {3 * FLT_TRUE_MIN, 4 * FLT_TRUE_MIN};
    const float largest[] = {FLT_MAX, -FLT_MAX / 4096};
    const float near_zero[] = {0, -40};
    const float cancelling[] = {1e8F, 1, -1e8F, 0.25F};
    assert_folds(SPEC(.inputs = "f32 x", .op = "norm2, sum"), subnormal,
                 "7.006492e-45 9.809089e-45");
    assert_folds(SPEC(.inputs = "f32 x", .op = FAMILIES[4]), largest, "3.402823e+38 3.402823e+38");
    check_against_reference("norm2", JF_TYPE_F32, near_zero, 2);
    assert_folds(SPEC(.inputs = "f32 x", .op = "logsumexp", .finish = "round(a * 1e21)"), near_zero,
                 "4248");
    assert_folds(SPEC(.inputs = "f32 x", .op = "sum, compensated_sum"), cancelling, "0 1.25");
}

static const char FLOAT_OPS[] =
    "min, max, absmax, argmin, argmax, sum, compensated_sum, var, norm2, logsumexp, all";

/* Flat among few, and at each of these places among many, where other code reads it. */
TEST(nan_propagates_and_the_first_wins) {
    const int64_t places[] = {0, 1, 2, 5, 517, 4095, 9000};
    for (jf_type type = JF_TYPE_F32; type <= JF_TYPE_F64; type++) {
        jf_reducer *extremes =
            reducer_for(SPEC(.types = jf_type_name(type), .op = "min, max, argmin, argmax"));
        jf_reducer *others =
            reducer_for(SPEC(.types = jf_type_name(type), .op = "absmax, var, logsumexp"));
        for (size_t k = 0; k < COUNT_OF(places); k++) {
            const int64_t count = places[k] < 3 ? 3 : 9001;
            void *values = random_numbers(type, k, count);
            for (int64_t at = places[k]; at < count; at += 1000)
                memset((char *)values + (size_t)at * jf_type_size(type), 0xff, jf_type_size(type));
            assert_string_equal(fold_every_way(extremes, JOB(), values, count),
                                format_text("nan nan %d %d", (int)places[k], (int)places[k]));
            assert_string_equal(fold_every_way(others, JOB(), values, count), "nan nan nan");
        }
    }
}

TEST(infinities_and_signed_zeroes) {
    const float below[] = {-INFINITY, -INFINITY, -INFINITY};
    const float above[] = {1, INFINITY, INFINITY};
    const float both[] = {INFINITY, 2, -INFINITY};
    const float zeroes[] = {0.0F, -0.0F, 0.0F};
    const float turned[] = {-0.0F, 0.0F, -0.0F};
    const double wide_zeroes[] = {0.0, -0.0, 0.0};
    const jf_spec *spec = SPEC(.inputs = "f32 x", .op = FLOAT_OPS);
    assert_folds(spec, below, "-inf -inf inf 0 0 -inf -inf nan inf -inf 1");
    assert_folds(spec, above, "1 inf inf 0 1 inf inf nan inf inf 1");
    assert_folds(spec, both, "-inf inf inf 2 0 nan nan nan inf inf 1");
    assert_folds(SPEC(.inputs = "f32 x", .op = "min, max, argmin, argmax"), zeroes, "-0 0 0 0");
    assert_folds(SPEC(.inputs = "f32 x", .op = "min, max, argmin, argmax"), turned, "-0 0 0 0");
    assert_folds(SPEC(.inputs = "f64 x", .op = "min, max, argmin, argmax"), wide_zeroes,
                 "-0 0 0 0");
}

TEST(ties_go_to_the_lowest_index_and_padding_is_never_data) {
    const jf_spec *extremes = SPEC(.inputs = "i32 x", .op = "argmax, min, sum");
    const int32_t few[] = {4, 9, 1, 9, 9};
    static int32_t many[100000];
    many[70001] = many[99999] = 5;
    int32_t threes[257];
    for (size_t k = 0; k < COUNT_OF(threes); k++)
        threes[k] = 3;
    const float negative[] = {-6, -2.5F, -11};
    const int32_t most_negative[] = {INT32_MIN, 5};
    assert_folds(extremes, few, "1 1 32");
    assert_folds(extremes, many, "70001 0 10");
    assert_folds(extremes, threes, "0 3 771");
    assert_folds(SPEC(.inputs = "f32 x", .op = "max"), negative, "-2.5");
    assert_folds(SPEC(.inputs = "i32 x", .op = "absmax, norm1"), most_negative,
                 "2147483648 2147483653");
}

static char *fold_with_stride(const char *ops, const int32_t *values, int64_t first,
                              int64_t stride) {
    jf_reducer *reducer = reducer_for(SPEC(.inputs = "i32 x", .op = ops));
    const int32_t *data = on_device(values, 4 * sizeof *values);
    int64_t result[2];
    assert_ok(jf_run(reducer, &JOB(.ndim = 1, .shape = (int64_t[]){4}, .input_count = 1,
                                   .inputs = &(jf_input){data + first, &stride, JF_TYPE_I32},
                                   .output = result, .output_size = sizeof result)));
    return result_text(reducer, result);
}

TEST(negative_and_zero_strides) {
    assert_string_equal(fold_with_stride("sum, argmax", (int32_t[]){10, 40, 20, 30}, 3, -4),
                        "100 2");
    assert_string_equal(fold_with_stride("sum, argmax", (int32_t[]){6, 99, 99, 99}, 0, 0), "24 0");
}

TEST(half_precision_is_summed_in_f32_from_any_element) {
    const jf_spec *sum = SPEC(.inputs = "f16 x", .op = "sum");
    const uint16_t overflowing[] = {0x7a00, 0x7a00, 0xfa00, 0xfa00, 0x4200};
    uint16_t ones[5000];
    uint16_t counting[40];
    for (size_t k = 0; k < COUNT_OF(ones); k++)
        ones[k] = 0x3c00;
    for (int k = 1; k <= 40; k++)
        counting[k - 1] = (uint16_t)((14 + ilogb(k)) * 1024 + (k << (10 - ilogb(k))));
    assert_folds(sum, overflowing, "3");
    assert_folds(sum, ones, "5000");

    const uint16_t *data = on_device(counting, sizeof counting);
    float got = 0;
    assert_refused(fold(reducer_for(sum), JOB(), (const char *)data + 1, 33, &got),
                   JF_ERROR_ARGUMENT, "not aligned");
    for (int k = 0; k <= 7; k++) {
        assert_ok(fold(reducer_for(sum), JOB(), data + k, 33, &got));
        assert_true(got == (float)(561 + 33 * k));
    }
}

TEST(of_no_elements) {
    assert_string_equal(
        fold_every_way(reducer_for(SPEC(.inputs = "f32 x", .op = FLOAT_OPS)), JOB(), NULL, 0),
        "inf -inf 0 -1 -1 0 0 nan 0 -inf 1");
    assert_string_equal(
        fold_every_way(
            reducer_for(SPEC(.inputs = "i8 x",
                             .op = "prod, min, max, count, any, bit_and, bit_or, bit_xor, "
                                   "mean, std, sample_var, sample_std, norm1")),
            JOB(), NULL, 0),
        "1 127 -128 0 0 -1 0 0 nan nan nan nan 0");
    int64_t got[2];
    assert_refused(
        fold(reducer_for(SPEC(.inputs = "i8 x", .op = "sum, last")), JOB(), NULL, 0, got),
        JF_ERROR_EMPTY, "no elements");
}

TEST(an_index_past_two_to_the_32) {
    if (device_under_test == ON_STAND_IN)
        SKIP_BECAUSE("the stand-in would take hours");
    /* Untouched, these pages are all the system's one page of zeroes. */
    const int64_t count = (INT64_C(1) << 32) + 9;
    uint8_t *values = host_memory((size_t)count);
    values[count - 4] = 7;
    int64_t got = 0;
    assert_ok(fold(reducer_for(SPEC(.inputs = "u8 x", .op = "argmax")), JOB(),
                   device_under_test == ON_GPU ? on_device(values, (size_t)count) : values, count,
                   &got));
    assert_int_equal(got, 4294967301);
}

TEST(run_after_run_gives_one_bit_pattern) {
    const int64_t count = 1000000;
    double *values = host_memory((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = 1 / (double)(k + 1);
    const void *data = on_device(values, (size_t)count * sizeof *values);
    jf_reducer *sum = reducer_for(SPEC(.inputs = "f64 x", .op = "sum"));
    double first = 0;
    assert_ok(fold(sum, JOB(), data, count, &first));
    assert_true(fabs(first - 14.392726722865724) < 1e-14);
    for (int run = 1; run < (device_under_test == ON_STAND_IN ? 3 : 100); run++) {
        double got = 0;
        assert_ok(fold(sum, JOB(.strategy = (jf_strategy)(run % 3)), data, count, &got));
        assert_memory_equal(&got, &first, sizeof got);
    }
}

TEST(each_fused_field_has_the_bits_that_it_has_alone) {
    const int64_t count = 70001;
    const float *values = random_floats(8, count);
    jf_reducer *fused = reducer_for(SPEC(.inputs = "f32 x", .op = "min, max, argmax, mean, var"));
    _Alignas(8) char together[32];
    assert_ok(fold(fused, JOB(), values, count, together));
    for (size_t index = 0; index < 5; index++) {
        const jf_field field = result_field(fused, index);
        uint64_t alone = 0;
        assert_ok(fold(reducer_for(SPEC(.inputs = "f32 x", .op = field.name)), JOB(), values, count,
                       &alone));
        assert_memory_equal(together + field.offset, &alone, jf_type_size(field.type));
    }
}

SUITE(builtins, CASE(every_builtin_for_bools), CASE(every_builtin_for_signed_integers),
      CASE(every_builtin_for_unsigned_integers), CASE(every_builtin_for_floats),
      CASE(a_large_mean_does_not_cancel), CASE(huge_and_tiny_magnitudes),
      CASE(nan_propagates_and_the_first_wins), CASE(infinities_and_signed_zeroes),
      CASE(ties_go_to_the_lowest_index_and_padding_is_never_data), CASE(negative_and_zero_strides),
      CASE(half_precision_is_summed_in_f32_from_any_element), CASE(of_no_elements),
      CASE(an_index_past_two_to_the_32), CASE(run_after_run_gives_one_bit_pattern),
      CASE(each_fused_field_has_the_bits_that_it_has_alone))
