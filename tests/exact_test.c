/* exact_sum, against a sum that is kept bit by bit. */
#include <float.h>
#include <math.h>

#include "support/draws.h"
#include "support/results.h"

enum {
    LEAST_EXPONENT = -1074,
    PLACES = 2200
};

static jf_type type_at_hand;

/* A count for each power of two, from 2^-1074 up. */
typedef struct tally {
    int64_t of[PLACES];
    double specials;
} tally;

static void add_bits(tally *sum, double value) {
    int exponent = 0;
    if (!isfinite(value)) {
        sum->specials += value;
        return;
    }
    for (uint64_t bits = (uint64_t)ldexp(fabs(frexp(value, &exponent)), DBL_MANT_DIG); bits != 0;
         bits &= bits - 1)
        sum->of[exponent - DBL_MANT_DIG + __builtin_ctzll(bits) - LEAST_EXPONENT] +=
            value < 0 ? -1 : 1;
}

/* Leaves the bits of the sum times `sign`, and tells whether that is negative. */
static bool settle(const tally *sum, int sign, bool bits[PLACES]) {
    int64_t carry = 0;
    for (int place = 0; place < PLACES; place++) {
        carry += sign * sum->of[place];
        bits[place] = carry & 1;
        carry >>= 1;
    }
    return carry < 0;
}

/* To the nearest number of `digits` bits, and to the even one of two. */
static double round_tally(const tally *sum, int digits) {
    bool bits[PLACES];
    if (sum->specials != 0)
        return sum->specials;
    const int sign = settle(sum, 1, bits) && !settle(sum, -1, bits) ? -1 : 1;
    int top = PLACES - 1;
    while (top > 0 && !bits[top])
        top--;
    const int lowest = top >= digits ? top - digits + 1 : 0;
    int64_t kept = 0;
    for (int place = top; place >= lowest; place--)
        kept = 2 * kept + bits[place];
    if (lowest > 0 && bits[lowest - 1])
        kept += kept % 2 == 1 || memchr(bits, true, (size_t)lowest - 1) != NULL;
    return ldexp((double)(sign * kept), lowest + LEAST_EXPONENT);
}

static void expect_sum(const member *members, int64_t count, int64_t g, void *result) {
    tally sum = {0};
    (void)g;
    for (int64_t k = 0; k < count; k++)
        add_bits(&sum, (double)number_at(type_at_hand, &members[k].x, 0));
    const double wide =
        round_tally(&sum, type_at_hand == JF_TYPE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG);
    const float narrow = (float)wide;
    memcpy(result, type_at_hand == JF_TYPE_F32 ? (const void *)&narrow : (const void *)&wide,
           jf_type_size(type_at_hand));
}

/* Random bytes have every exponent, and NaN. With a bit of each cleared they are all finite; with
 * more they are subnormal, or few enough to cancel. */
static void check_random_jobs(jf_type type, uint64_t seed) {
    static const uint8_t cleared[] = {0x10, 0x01, 0x40, 0x7c, 0x7f, 0x3e, 0};
    const jf_spec *spec = SPEC(.types = jf_type_name(type), .op = "exact_sum");
    type_at_hand = type;
    for (int round = 0; round < (stand_in != NULL ? 42 : 140); round++) {
        const probe own = {type, .expect = expect_sum,
                           .cleared_bits = cleared[(size_t)round % COUNT_OF(cleared)]};
        const bool is_chunked = round % 5 == 4;
        const int64_t budget = round % 12 == 0 ? (stand_in != NULL ? 20000 : 100000) : 3000;
        grouped_job job = round % 3 == 1 ? draw_keyed_job(&seed, budget, 18, 2000)
                                         : draw_job(&seed, budget, is_chunked ? 4 : 18);
        if (budget > 3000) {
            job = (grouped_job){.ndim = 2,
                                .shape = {1 + round % 24 / 6, budget},
                                .grouping = JF_GROUPING_AXES,
                                .axes = JF_AXIS(1)};
            pack_inputs(&job);
        }
        if (is_chunked)
            use_context(OPTIONS(.piece_size = 4096));
        check_grouped(reducer_for(spec), &own, &job, seed + (uint64_t)round);
        release_everything(NULL);
    }
}

TEST(random_floats_in_every_grouping) {
    check_random_jobs(JF_TYPE_F32, 1);
}

TEST(random_doubles_in_every_grouping) {
    check_random_jobs(JF_TYPE_F64, 2);
}

static double sum_of(const double *values, int64_t count) {
    double whole = 0, as_segment = 1;
    jf_reducer *reducer = reducer_for(SPEC(.types = "f64", .op = "exact_sum"));
    assert_ok(fold(reducer, JOB(), values, count, &whole));
    assert_ok(fold(reducer,
                   JOB(.grouping = JF_GROUPING_OFFSETS, .segment_count = 1,
                       .offset_type = JF_TYPE_I64, .offsets = (int64_t[]){0, count}),
                   values, count, &as_segment));
    assert_true(whole == as_segment || (isnan(whole) && isnan(as_segment)));
    return whole;
}

#define SUM(...) sum_of((double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

TEST(only_the_true_sum_is_rounded) {
    assert_true(SUM(1e308, 1e308, -1e308) == 1e308);
    assert_true(SUM(1e100, 1, 1e-100, -1e100, -1) == 1e-100);
    assert_true(SUM(1, 0x1p-53, 0x1p-106) == 1 + 0x1p-52);
    assert_true(SUM(1, 0x1p-53) == 1);
    assert_true(SUM(1 + 0x1p-52, 0x1p-53) == 1 + 0x1p-51);
    assert_true(SUM(-0x1p-1074, 1, -1) == -0x1p-1074);
    assert_true(SUM(DBL_MAX, 0x1p970, -0x1p-1074) == DBL_MAX);
    assert_true(SUM(DBL_MAX, 0x1p970) == INFINITY);
    assert_true(SUM(-INFINITY, DBL_MAX, DBL_MAX) == -INFINITY);
    assert_true(isnan(SUM(INFINITY, -INFINITY)));
}

/* A thread adds in f64 for as long as that is exact. Here its elements, a block apart, are in turn
 * too small and too large for that, either way round. */
TEST(a_long_sum_keeps_what_f64_would_lose) {
    enum {
        APART = 512,
        ROUNDS = 64 * APART,
        LENGTH = 3 * ROUNDS
    };
    const float turns[] = {0x1p-100F, 0x1p100F, -0x1p100F};
    float *narrow = host_memory(LENGTH * sizeof *narrow);
    double *wide = host_memory(LENGTH * sizeof *wide);
    for (size_t k = 0; k < LENGTH; k++)
        wide[k] = narrow[k] = turns[k / APART % 3];
    float got = 0;
    assert_ok(
        fold(reducer_for(SPEC(.types = "f32", .op = "exact_sum")), JOB(), narrow, LENGTH, &got));
    assert_true(got == ROUNDS * turns[0]);
    assert_true(sum_of(wide, LENGTH) == ROUNDS * turns[0]);
}

TEST(integers_do_not_wrap) {
    const int64_t large[] = {INT64_MIN, INT64_MIN, 1, INT64_MAX, INT64_MAX, 5};
    const uint64_t huge[] = {UINT64_MAX, UINT64_MAX, 2};
    assert_folds(SPEC(.types = "i64", .op = "exact_sum"), large, "4");
    assert_folds(SPEC(.types = "u64", .op = "exact_sum"), huge, "3.68934881474191e+19");
}

TEST(it_fuses_with_any_operator_and_takes_components) {
    const float values[] = {1e30F, 3, -1e30F};
    assert_folds(SPEC(.types = "f32", .op = "sum, exact_sum"), values, "0 3");
    assert_folds(SPEC(.types = "f32", .op = "exact_sum, argmin", .map = "{x, -2 * x}"), values,
                 "3 -6 2 0");
}

TEST(statements_give_components_to_an_operator) {
    const float values[] = {1, 2, 3};
    assert_folds(SPEC(.types = "f32", .op = "sum, max", .acc = "f64[3]",
                      .map = "r[0] = 1; for (int k = 1; k < 3; k++) r[k] = r[k - 1] * x;"),
                 values, "3 6 14 1 3 9");
}

SUITE(exact, CASE(random_floats_in_every_grouping), CASE(random_doubles_in_every_grouping),
      CASE(only_the_true_sum_is_rounded), CASE(a_long_sum_keeps_what_f64_would_lose),
      CASE(integers_do_not_wrap), CASE(it_fuses_with_any_operator_and_takes_components),
      CASE(statements_give_components_to_an_operator))
