/* jitfold's own functions: their errors against the C library in a wider type, C's special cases,
 * and the same bits as on the CPU. With JITFOLD_TEST_EXHAUSTIVE set, the errors are of every f32
 * and of 2^26 f64, and are printed. */
#include <float.h>
#include <math.h>

#include "support/draws.h"
#include "support/results.h"

/* Each with the errors in f32 and in f64 that docs/reproducibility.md gives, in units of the last
 * place. */
// clang-format off
#define EACH_FUNCTION(X) \
    X(exp, (x), 0.90, 0.89) \
    X(exp2, (x), 0.88, 0.85) \
    X(expm1, (x), 1.29, 1.33) \
    X(tanh, (x), 1.23, 1.23) \
    X(log, (x), 0.55, 0.54) \
    X(log2, (x), 0.57, 0.56) \
    X(log10, (x), 0.55, 0.54) \
    X(log1p, (x), 0.67, 0.67) \
    X(sin, (x), 0.76, 0.76) \
    X(cos, (x), 0.76, 0.77) \
    X(rsqrt, (x), 1.50, 1.51) \
    X(pow, (x, y), 0.77, 0.77) \
    X(hypot, (x, y), 1.02, 1.00)
// clang-format on

#define rsqrt(x) (1 / sqrt(x))
#define rsqrtl(x) (1 / sqrtl(x))
#define CALL_TEXT(name, arguments, narrow, wide) #name #arguments ", "
#define DESCRIBE(name, arguments, narrow, wide) {#name, {narrow, wide}},
#define IN_F64(name, arguments, narrow, wide) *wanted++ = name arguments;
#define IN_LONG(name, arguments, narrow, wide) *wanted++ = name##l arguments;

static const struct {
    const char *name;
    double bounds[2];
} FUNCTIONS[] = {EACH_FUNCTION(DESCRIBE)};

enum {
    FUNCTION_COUNT = COUNT_OF(FUNCTIONS),
    BATCH = 1 << 16
};

static void expect_all(jf_type type, double x, double y, long double *wanted) {
    if (type == JF_TYPE_F32) {
        EACH_FUNCTION(IN_F64)
    } else {
        EACH_FUNCTION(IN_LONG)
    }
}

typedef struct trial {
    jf_type type;
    jf_reducer *reducers[2]; /* on the device under test, and on the CPU */
    char *x, *y, *results[2];
    int64_t count;
    double worst[FUNCTION_COUNT];
} trial;

static trial open_trial(jf_type type) {
    const char *name = jf_type_name(type);
    const jf_spec *spec = SPEC(.inputs = format_text("%s x, %s y", name, name),
                               .map = "{" EACH_FUNCTION(CALL_TEXT) "0}", .op = "last");
    const size_t size = BATCH * sizeof(double);
    return (trial){
        type,
        {reducer_for(spec), reducer_in(context_with(OPTIONS(.device = "cpu")), spec)},
        host_memory(size),
        host_memory(size),
        {host_memory(size * (FUNCTION_COUNT + 1)), host_memory(size * (FUNCTION_COUNT + 1))},
        .count = 0};
}

/* Infinity counts as the next float after the greatest. */
static double error_of(jf_type type, long double got, long double wanted) {
    const bool is_narrow = type == JF_TYPE_F32;
    const long double beyond = is_narrow ? 0x1p128L : 0x1p1024L;
    if (isnan(got) || isnan(wanted) || signbit(got) != signbit(wanted))
        return isnan(got) && isnan(wanted) ? 0 : INFINITY;
    got = fabsl(got) < beyond ? fabsl(got) : beyond;
    wanted = fabsl(wanted) < beyond ? fabsl(wanted) : beyond;
    if (got == wanted)
        return 0;
    const double normal =
        fmin(fmax((double)wanted, is_narrow ? FLT_MIN : DBL_MIN), is_narrow ? FLT_MAX : DBL_MAX);
    uint64_t bits = 0;
    double octave = 0;
    memcpy(&bits, &normal, sizeof bits);
    memcpy(&octave, &(uint64_t){bits >> 52 << 52}, sizeof octave);
    return (double)(fabsl(got - wanted) / octave) / (is_narrow ? FLT_EPSILON : DBL_EPSILON);
}

static void judge(trial *now, int64_t k) {
    const double x = (double)number_at(now->type, now->x, k),
                 y = (double)number_at(now->type, now->y, k);
    const size_t size = jf_reducer_size(now->reducers[0], JF_ROLE_RESULT);
    const char *results = now->results[0] + (size_t)k * size;
    long double wanted[FUNCTION_COUNT];
    expect_all(now->type, x, y, wanted);
    for (int64_t f = 0; f < FUNCTION_COUNT; f++) {
        const double error = error_of(now->type, number_at(now->type, results, f), wanted[f]);
        now->worst[f] = error > now->worst[f] ? error : now->worst[f];
        if (error > FUNCTIONS[f].bounds[now->type == JF_TYPE_F64])
            fail_msg("%s of %a (and %a) is %La, not %La: %.3f steps off", FUNCTIONS[f].name, x, y,
                     number_at(now->type, results, f), wanted[f], error);
    }
    if (device_under_test != ON_CPU &&
        !are_same_results(now->reducers[0], results, now->results[1] + (size_t)k * size))
        fail_msg("the CPU has other bits for %a and %a", x, y);
}

static void flush(trial *now) {
    const jf_input inputs[] = {{.data = now->x}, {.data = now->y}};
    for (int side = 0; side <= (device_under_test != ON_CPU); side++)
        assert_ok(jf_run(now->reducers[side],
                         &JOB(SHAPE(now->count), AXES(0), .inputs = inputs, .input_count = 2,
                              .output = now->results[side],
                              .output_size = BATCH * sizeof(double) * (FUNCTION_COUNT + 1))));
    for (int64_t k = 0; k < now->count; k++)
        judge(now, k);
    now->count = 0;
}

static void try_pair(trial *now, double x, double y) {
    if (now->type == JF_TYPE_F32) {
        ((float *)now->x)[now->count] = (float)x;
        ((float *)now->y)[now->count] = (float)y;
    } else {
        ((double *)now->x)[now->count] = x;
        ((double *)now->y)[now->count] = y;
    }
    if (++now->count == BATCH)
        flush(now);
}

static double uniform(uint64_t *seed, double most) {
    return ((double)(next_random(seed) >> 11) * 0x1p-52 - 1) * most;
}

/* Of any exponent, or where a function is hard: near 1, near the ends of exp, and near a quarter
 * turn. */
static double draw_argument(uint64_t *seed, jf_type type) {
    const int digits = type == JF_TYPE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    const int octaves = type == JF_TYPE_F32 ? FLT_MAX_EXP : DBL_MAX_EXP;
    switch (below(seed, 6)) {
    case 0:
        return ldexp(uniform(seed, 2), (int)below(seed, 2 * octaves + digits) - octaves - digits);
    case 1:
        return 1 + ldexp(uniform(seed, 1), -(int)below(seed, digits));
    case 2:
        return uniform(seed, octaves + digits);
    case 3:
        return (double)(M_PI_2l * (long double)(next_random(seed) >> (20 + below(seed, 44))));
    default:
        return uniform(seed, 2);
    }
}

/* A y that keeps the power within range, a whole one, or one of x's size. */
static double draw_partner(uint64_t *seed, jf_type type, double x) {
    const uint64_t way = next_random(seed) % 4;
    return way == 0   ? round(uniform(seed, 20))
           : way == 1 ? uniform(seed, 2) * x
                      : uniform(seed, type == JF_TYPE_F32 ? 104 : 746) / log(fabs(x));
}

static void check_errors(jf_type type) {
    const bool is_exhaustive = getenv("JITFOLD_TEST_EXHAUSTIVE") != NULL;
    const int64_t count = is_exhaustive ? 1 << 26 : stand_in != NULL ? 10000 : 200000;
    trial now = open_trial(type);
    uint64_t seed = type;
    for (int64_t k = 0; k < count; k++) {
        const double x = draw_argument(&seed, type);
        try_pair(&now, x, draw_partner(&seed, type, x));
    }
    for (uint64_t bits = 0; is_exhaustive && type == JF_TYPE_F32 && bits <= UINT32_MAX; bits++) {
        float x = 0;
        memcpy(&x, &(uint32_t){(uint32_t)bits}, sizeof x);
        try_pair(&now, x, draw_partner(&seed, type, x));
    }
    /* The floats of each width that lie nearest to a quarter turn. */
    try_pair(&now, type == JF_TYPE_F32 ? 16367173 * 0x1p72 : 6381956970095103 * 0x1p797, 1);
    flush(&now);
    for (size_t f = 0; is_exhaustive && f < FUNCTION_COUNT; f++)
        print_message("%s\t%s\t%.4f\n", FUNCTIONS[f].name, jf_type_name(type), now.worst[f]);
}

TEST(errors_in_f32) {
    check_errors(JF_TYPE_F32);
}

TEST(errors_in_f64) {
    check_errors(JF_TYPE_F64);
}

/* Where C's result is a zero, one or an infinity, it must be just that. */
TEST(special_cases_are_cs) {
    static const double sizes[] = {
        0, DBL_TRUE_MIN, FLT_TRUE_MIN, FLT_MIN, 0.5,     1,        2,  2.5,
        3, 0x1p24 - 1,   0x1p53 - 1,   FLT_MAX, DBL_MAX, INFINITY, NAN};
    for (jf_type type = JF_TYPE_F32; type <= JF_TYPE_F64; type++) {
        const int64_t count = 2 * COUNT_OF(sizes);
        trial now = open_trial(type);
        for (int64_t k = 0; k < count * count; k++)
            try_pair(&now, sizes[k / count / 2] * (k / count % 2 == 0 ? 1 : -1),
                     sizes[k % count / 2] * (k % 2 == 0 ? 1 : -1));
        flush(&now);
        for (int64_t k = 0; k < count * count * FUNCTION_COUNT; k++) {
            const int64_t pair = k / FUNCTION_COUNT;
            long double wanted[FUNCTION_COUNT];
            expect_all(type, (double)number_at(type, now.x, pair),
                       (double)number_at(type, now.y, pair), wanted);
            const long double own = wanted[k % FUNCTION_COUNT];
            if (own == 0 || fabsl(own) == 1 || isinf(own))
                assert_true(number_at(type, now.results[0], k + pair) == own);
        }
    }
}

static int64_t count_where(const char *condition, int64_t count) {
    int64_t found = -1;
    assert_ok(jf_reduce(reducer_for(SPEC(.where = condition, .op = "count")), NULL, count, &found,
                        sizeof found));
    return found;
}

TEST(results_that_a_float_can_hold_are_exact) {
    assert_int_equal(count_where("const f64 base = i / 5 + 2; f64 power = 1; for (i64 k = 0; k < i "
                                 "% 5; k++) power *= base;"
                                 "r = pow(base, i % 5) == power && (power > 1e7 || pow((f32)base, "
                                 "(f32)(i % 5)) == power) && pow(base * base, 0.5) == base;",
                                 40000),
                     40000);
    assert_int_equal(count_where("f64 power = 1; for (i64 k = 0; k < i; k++) power *= 10;"
                                 "r = log10(power) == i && (i > 10 || log10((f32)power) == i) && "
                                 "hypot(3 * i, 4 * i) == 5 * i;",
                                 23),
                     23);
    assert_int_equal(
        count_where("const i64 n = i - 1074; r = log2(exp2(n)) == n && exp2(n) == ldexp(1.0, n);",
                    2098),
        2098);
}

TEST(every_f32_has_the_cpus_bits) {
    if (device_under_test != ON_GPU)
        SKIP_BECAUSE("it compares a real GPU with the CPU");
#define ADD_HASH(name, arguments, narrow, wide)                                                    \
    "r = r * 0x9e3779b97f4a7c15 + hashed(" #name #arguments ");"
    const jf_spec *spec =
        SPEC(.preamble = "u64 hashed(f32 v) { return isnan(v) ? 1 : f32_bits(v); }", .acc = "u64",
             .op = "sum",
             .map = "const f32 x = f32_from_bits(i), y = (f32)((i32)((u32)i * 0x9e3779b1u) >> 8) / "
                    "65536; r = i;" EACH_FUNCTION(ADD_HASH) "r *= r >> 32 | 1;");
    uint64_t hashes[2] = {0, 1};
    for (size_t side = 0; side < 2; side++)
        assert_ok(jf_reduce(
            reducer_in(side == 0 ? context : context_with(OPTIONS(.device = "cpu")), spec), NULL,
            INT64_C(1) << 32, &hashes[side], sizeof *hashes));
    assert_int_equal(hashes[0], hashes[1]);
}

/* ---- The other functions ---- */

TEST(ldexp_rounds_once) {
    const int64_t count = 20000;
    double *values = random_numbers(JF_TYPE_F64, 4, count),
           *results = host_memory(2 * (size_t)count * sizeof *results);
    jf_reducer *reducer = reducer_for(
        SPEC(.inputs = "f64 x", .op = "last",
             .map =
                 "{ldexp(x * 0x1p1000, g / 4 - 2500), ldexp((f32)x * 0x1p-130f, g / 25 - 400)}"));
    assert_ok(jf_run(reducer, &JOB(SHAPE(count), AXES(0), .inputs = &(jf_input){.data = values},
                                   .input_count = 1, .output = results,
                                   .output_size = 2 * (size_t)count * sizeof *results)));
    for (int k = 0; k < count; k++) {
        const double wanted[] = {ldexp(values[k] * 0x1p1000, k / 4 - 2500),
                                 ldexpf((float)values[k] * 0x1p-130F, k / 25 - 400)};
        assert_memory_equal(results + (ptrdiff_t)2 * k, wanted, sizeof wanted);
    }
}

TEST(the_fast_functions_are_close) {
    assert_int_equal(
        count_where("const f32 x = (i - 5000) / 100.0f, y = exp(x);"
                    "r = abs(fast_exp(x) / y - 1) < 1e-5f && abs(fast_log(y) - x) < 2e-5f;",
                    10000),
        10000);
}

TEST(bit_functions_work_in_their_arguments_width) {
    const char *map =
        "{popcount(x), clz(x), ctz(x), (u8)rotl(x, 3), (u8)rotl(x, -1), popcount(x ^ 0x7f)}";
    assert_folds(SPEC(.types = "u8", .map = map, .op = "last"), ((uint8_t[]){0x62}),
                 "3 1 1 19 49 4");
    assert_folds(SPEC(.inputs = "i16 x", .map = map, .op = "last"), ((int16_t[]){-32768}),
                 "1 0 15 4 0 24");
    assert_folds(SPEC(.inputs = "u64 x", .map = map, .acc = "i64", .op = "last"), ((uint64_t[]){0}),
                 "0 64 64 0 0 7");
    assert_folds(SPEC(.inputs = "u32 x",
                      .map = "{f32_bits(f32_from_bits(x) * 2), f64_bits(f64_from_bits(x) * 2)}",
                      .op = "last"),
                 ((uint32_t[]){0x3f800000}), "1073741824 2130706432");
    assert_folds(SPEC(.types = "f32", .map = "f32_bits(x)", .op = "bit_xor"), ((float[]){1, -1}),
                 "2147483648");
    jf_reducer *reducer = NULL;
    assert_refused(jf_reducer_create(
                       context, SPEC(.types = "u32", .map = "clz(x + 1)", .op = "sum"), &reducer),
                   JF_ERROR_SPEC, "cast it");
    assert_refused(jf_reducer_create(
                       context, SPEC(.types = "f32", .map = "popcount(x)", .op = "sum"), &reducer),
                   JF_ERROR_SPEC, "takes an integer");
    assert_refused(jf_reducer_create(context,
                                     SPEC(.types = "f32", .map = "ldexp(x, 0.5)", .op = "sum"),
                                     &reducer),
                   JF_ERROR_SPEC, "must be an integer");
}

TEST(a_function_is_compiled_in_only_where_it_is_named) {
    char *source = NULL;
    assert_ok(jf_reducer_source(reducer_for(SPEC(.inputs = "f32 x", .map = "expf(x)", .op = "sum")),
                                NULL, &source));
    const bool has_only_exp = strstr(source, "templates/math/exp.h") != NULL &&
                              strstr(source, "templates/math/log.h") == NULL;
    jf_source_free(source);
    assert_true(has_only_exp);
}

SUITE(math, CASE(errors_in_f32), CASE(errors_in_f64), CASE(special_cases_are_cs),
      CASE(results_that_a_float_can_hold_are_exact), CASE(every_f32_has_the_cpus_bits),
      CASE(ldexp_rounds_once), CASE(the_fast_functions_are_close),
      CASE(bit_functions_work_in_their_arguments_width),
      CASE(a_function_is_compiled_in_only_where_it_is_named))
