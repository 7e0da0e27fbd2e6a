/* The spec language: what each field means, on every back end. */
#include <math.h>

#include "support/definition.h"
#include "support/process.h"
#include "support/results.h"

static const int32_t FIVE[] = {4, 9, -1, 9, 2};

TEST(params_of_every_kind_change_without_a_compile) {
    const double table[] = {0.5, 0.25, 8};
    struct {
        int8_t shift;
        const double *table;
        float weights[2];
    } params = {1, on_device(table, sizeof table), {1, 0}};
    jf_reducer *reducer =
        reducer_for(SPEC(.inputs = "i32 x", .params = "i8 shift, const f64 *table, f32 weights[2]",
                         .map = "(x + shift) * table[i % 3] * weights[i % 2]", .op = "sum",
                         .finish = "a + shift"));
    assert_int_equal(jf_reducer_size(reducer, JF_ROLE_PARAMS), sizeof params);
    assert_string_equal(fold_every_way(reducer, WITH_PARAMS(params), FIVE, 5), "4.25");
    const jf_stats before = stats_of(context);
    params.shift = -4;
    params.weights[1] = 2;
    assert_string_equal(fold_every_way(reducer, WITH_PARAMS(params), FIVE, 5), "-37");
    assert_int_equal(stats_of(context).misses, before.misses);

    double got = 0;
    params.table = table;
    const jf_status status = fold(reducer, WITH_PARAMS(params), FIVE, 5, &got);
    if (stand_in != NULL)
        assert_refused(status, JF_ERROR_ARGUMENT, "param 'table' points to host memory");
    assert_refused(jf_reduce(reducer, (const void *[]){FIVE}, 5, &got, sizeof got),
                   JF_ERROR_ARGUMENT, "jf_run");
}

TEST(any_byte_but_zero_is_a_true_param) {
    const uint8_t flag = 2;
    jf_reducer *reducer =
        reducer_for(SPEC(.inputs = "i32 x", .params = "bool on", .map = "on + !on", .op = "sum"));
    assert_string_equal(fold_every_way(reducer, WITH_PARAMS(flag), FIVE, 5), "5");
}

TEST(indices_and_counts_with_no_inputs) {
    jf_reducer *reducer =
        reducer_for(SPEC(.map = "{i, j, g}", .op = "sum", .finish = "{a[0], a[1], a[2], n, g}",
                         .out = "i64 v[5]"));
    assert_string_equal(fold_every_way(reducer, JOB(), NULL, 10000), "49995000 49995000 0 10000 0");
    assert_string_equal(fold_every_way(reducer_for(SPEC(.op = "max")), JOB(), NULL, 77), "76");
    int64_t got = 0;
    assert_refused(
        jf_reduce(reducer_for(SPEC(.op = "max")), (const void *[]){FIVE}, 5, &got, sizeof got),
        JF_ERROR_ARGUMENT, "declares no inputs");
}

TEST(the_three_forms_of_a_snippet) {
    const char *const forms[] = {
        "b.best > a.best ? b : a", "{max(a.best, b.best), b.best > a.best ? b.at : a.at,}",
        "r = a; // the left one wins ties\n if (b.best > a.best) { r = b; }",
        "{ a.at = b.best > a.best ? b.at : a.at; r.at = a.at; r.best = max(a.best, b.best); }"};
    for (size_t k = 0; k < COUNT_OF(forms); k++)
        assert_folds(SPEC(.inputs = "i32 x", .acc = "i32 best, i64 at", .map = "{x, i}",
                          .combine = forms[k]),
                     FIVE, "9 1");
    assert_folds(SPEC(.inputs = "i32 x", .acc = "u32 seen[4], u8 unset", .map = "r.seen[x & 3] = 1",
                      .combine = "{{a.seen[0] + b.seen[0], a.seen[1] + b.seen[1], a.seen[2] + "
                                 "b.seen[2], a.seen[3] + b.seen[3]}, a.unset | b.unset}"),
                 FIVE, "1 2 1 1 0");
}

TEST(a_preamble_gives_helpers_types_constants_and_macros) {
    assert_folds(
        SPEC(.inputs = "i32 x", .op = "sum",
             .preamble =
                 "#define TWICE(v) \\\n    (2 * (v))\n"
                 "typedef struct { T low, high; } range;\n"
                 "static const i32 limits[2] = {0, 5};\n"
                 "inline T clamp(T v, range to) { return min(max(v, to.low), to.high); }\n"
                 "T squeeze(T v) { range to = {limits[0], limits[1]}; return clamp(v, to); }",
             .map = "TWICE(squeeze(x))"),
        FIVE, "32");
    assert_folds(SPEC(.inputs = "i32 x", .op = "sum", .acc = "f32", .map = "x * TURN + \"\t\"[0]",
                      .preamble = "const f32 HALF = 1.5f;\nstatic const f32 TURN = 2 * HALF;"),
                 FIVE, "114");
}

TEST(the_users_names_hide_predefined_ones_and_disturb_no_builtin) {
    assert_folds(SPEC(.inputs = "i32 i", .map = "i + j", .op = "sum"), FIVE, "33");
    assert_folds(SPEC(.inputs = "i32 r", .map = "r * 2", .combine = "a + b"), FIVE, "46");
    assert_folds(SPEC(.inputs = "i32 max", .map = "max(max, 3)", .op = "min, max"), FIVE, "3 9");
    assert_folds(SPEC(.inputs = "i32 x", .op = "max, count",
                      .preamble = "const i32 g = 10;\n#define acc 1\n#define lane 2\n"
                                  "i32 max(i32 v) { return v * g; }",
                      .map = "max(x) + g + acc + lane"),
                 FIVE, "103 5");
    const int64_t n = 100;
    assert_string_equal(fold_every_way(reducer_for(SPEC(.inputs = "i32 x", .params = "i64 n",
                                                        .map = "x * n", .op = "mean")),
                                       WITH_PARAMS(n), FIVE, 5),
                        "460");
}

TEST(the_library_means_the_same_everywhere) {
    const float three[] = {3};
    assert_folds(SPEC(.inputs = "f32 x", .acc = "i8 v[9]", .combine = "a",
                      .map =
                          "{sizeof sqrt(x), sizeof sqrt(2), sizeof pow(x, 2), sizeof pow(x, 2.0),"
                          " sizeof sqrtf(2.0), sizeof max(x, 0), sizeof max(i, 0), "
                          " sizeof abs((i8)1), sizeof min(x > 0, true)}"),
                 three, "4 8 4 8 4 4 8 4 4");
    assert_folds(SPEC(.inputs = "f32 x", .acc = "f64 v[16]", .combine = "a",
                      .map = "{max(x, NAN), min(NAN, x), fmax(NAN, x), min(0.0f, -0.0f), "
                             " max(-0.0, 0.0), abs(-0.0f), abs(INT32_MIN + 1), T_MIN, T_IS_FLOAT, "
                             " fma(x, x, 1), round(2.5f), rint(2.5), fmod(-7, x), isinf(x / 0), "
                             " wrapping_mul(INT32_MAX, 2), hypot(x, 4)}"),
                 three, "nan nan 3 -0 0 0 2147483647 -inf 1 10 3 2 -1 1 -2 5");
}

TEST(the_type_that_is_folded_in) {
    const struct {
        const char *inputs, *params, *map, *op, *acc;
        jf_type result;
    } cases[] = {
        {"u8 x", NULL, NULL, "max", NULL, JF_TYPE_U8},
        {"u8 x", NULL, NULL, "sum", NULL, JF_TYPE_U64},
        {"u8 x", NULL, NULL, "sum", "u16", JF_TYPE_U16},
        {"bool x", NULL, NULL, "sum", NULL, JF_TYPE_I64},
        {"i16 x", NULL, NULL, "mean", NULL, JF_TYPE_F64},
        {"f16 x", NULL, NULL, "mean", NULL, JF_TYPE_F32},
        {"i8 x", NULL, NULL, "absmax", NULL, JF_TYPE_U8},
        {"u8 x, u8 y", NULL, "x - y", "min", NULL, JF_TYPE_I32},
        {"u32 x, i8 y", NULL, "x + y", "min", NULL, JF_TYPE_I64},
        {"i32 x", NULL, "(i64)x * x", "max", NULL, JF_TYPE_I64},
        {"i32 x", NULL, "x * 0.5", "max", NULL, JF_TYPE_F64},
        {"i32 x", NULL, "x * 1000000000LL", "max", NULL, JF_TYPE_I64},
        {"u32 x", NULL, "x > 5 ? -1 : 1", "min", NULL, JF_TYPE_I64},
        {"u32 x", NULL, "(i32)x - 10", "min", NULL, JF_TYPE_I64},
        {"u32 x", NULL, "x - 10", "min", NULL, JF_TYPE_U32},
        {"f32 x", NULL, "(f64)x + 1e9", "min", NULL, JF_TYPE_F64},
        {"f32 x, i16 y", NULL, "x * y", "sum", NULL, JF_TYPE_F32},
        {"f32 x, i32 y", NULL, "x * y", "sum", NULL, JF_TYPE_F64},
        {"f32 x, f64 unused", NULL, "x", "sum", NULL, JF_TYPE_F32},
        {"f32 x", NULL, "x * i", "sum", NULL, JF_TYPE_F64},
        {"f32 x", "const f64 *table", "x * table[0]", "sum", NULL, JF_TYPE_F64},
        {"u8 x, f32 y", NULL, "x * y", NULL, NULL, JF_TYPE_F32},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        jf_reducer *reducer = reducer_for(
            SPEC(.inputs = cases[k].inputs, .params = cases[k].params, .map = cases[k].map,
                 .op = cases[k].op, .acc = cases[k].acc, .combine = cases[k].op ? NULL : "a + b"));
        assert_int_equal(result_field(reducer, 0).type, cases[k].result);
    }
}

TEST(one_generic_spec_serves_every_type) {
    const char *const wanted[] = {[JF_TYPE_BOOL] = "0 1 0",
                                  [JF_TYPE_I8] = "-128 127 0",
                                  [JF_TYPE_I64] = "-9223372036854775808 9223372036854775807 0",
                                  [JF_TYPE_U16] = "0 65535 0",
                                  [JF_TYPE_U64] = "0 18446744073709551615 0",
                                  [JF_TYPE_BF16] = "-inf inf 1"};
    for (jf_type type = JF_TYPE_BOOL; type < COUNT_OF(wanted); type++)
        if (wanted[type] != NULL)
            assert_string_equal(
                fold_every_way(
                    reducer_for(SPEC(.inputs = "T x", .types = jf_type_name(type), .acc = "T v[3]",
                                     .combine = "a", .map = "{T_MIN, T_MAX, T_IS_FLOAT}")),
                    JOB(), (uint64_t[]){0}, 1),
                wanted[type]);
}

/* The holes keep their places, so this is 8 - ((4 - 2) - 1), and not (8 - 4) - (2 - 1). */
TEST(where_leaves_holes_and_skips_map) {
    const int32_t values[] = {8, 0, 0, 0, 4, 2, 1, 0};
    assert_folds(SPEC(.inputs = "i32 x", .where = "x != 0", .map = "64 / (64 / x)",
                      .combine = "a - b", .empty = "0", .finish = "{a, n}", .out = "i32 a, i64 n"),
                 values, "7 4");
    assert_folds(SPEC(.inputs = "i32 x", .where = "x > 1", .op = "argmin, count, mean"), values,
                 "5 3 4.66666666666667");
    assert_folds(SPEC(.inputs = "i32 x", .where = "x > 99", .op = "argmin, count, mean, max"),
                 values, "-1 0 nan -2147483648");
    assert_folds(SPEC(.inputs = "i32 x", .where = "x > 99", .op = "first", .empty = "-7"), values,
                 "-7");

    int32_t got = 0;
    const int32_t init = 50;
    jf_reducer *no_empty =
        reducer_for(SPEC(.inputs = "i32 x", .where = "x > 4", .combine = "a - b"));
    assert_refused(fold(no_empty, JOB(), values, 8, &got), JF_ERROR_EMPTY, "'where' may keep no");
    assert_string_equal(fold_every_way(no_empty, WITH_INIT(init), values, 8), "42");
    assert_string_equal(fold_every_way(no_empty, WITH_INIT(init), values + 1, 7), "50");
}

TEST(init_is_applied_once) {
    const int64_t counts[] = {0, 1, 1000, 1000000};
    uint8_t *ones = memset(host_memory(1000000), 1, 1000000);
    const uint64_t fifty = 50;
    for (size_t k = 0; k < COUNT_OF(counts); k++)
        assert_string_equal(fold_every_way(reducer_for(SPEC(.inputs = "u8 x", .op = "sum")),
                                           WITH_INIT(fifty), ones, counts[k]),
                            format_text("%lld", 50 + (long long)counts[k]));

    const struct {
        int32_t min;
        int64_t sum;
    } fused = {-5, 100};
    assert_string_equal(fold_every_way(reducer_for(SPEC(.inputs = "i32 x", .op = "min, sum")),
                                       WITH_INIT(fused), FIVE, 5),
                        "-5 123");
    double got = 0;
    jf_reducer *mean = reducer_for(SPEC(.inputs = "i32 x", .op = "mean"));
    assert_int_equal(jf_reducer_field_count(mean, JF_ROLE_INIT), 0);
    assert_refused(fold(mean, WITH_INIT(got), FIVE, 5, &got), JF_ERROR_ARGUMENT, "takes no init");
}

TEST(lists_and_arrays_fold_by_component) {
    const int16_t points[][2] = {{3, -1}, {-2, 8}, {5, 0}};
    assert_folds(SPEC(.inputs = "i16 p[2]", .op = "min, argmax, mean"), points,
                 "-2 -1 2 1 2 2.33333333333333");
    assert_folds(SPEC(.inputs = "i16 p[2]", .map = "{p[0] * p[1], p[1] * p[1], 1}", .op = "sum",
                      .finish = "a.sum[0] + a.sum[1] + a.sum[2]", .out = "i32"),
                 points, "49");
    const uint16_t halves[][3] = {{0x3c00, 0x4000, 0x3800}, {0x3c00, 0xc400, 0x3400}};
    assert_folds(SPEC(.inputs = "f16 h[3]", .op = "sum"), halves, "2 -2 0.75");
}

static const char FILE_TEXT[] =
    "\xef\xbb\xbf# Operators of our own.\r\n"
    "[longest_rise]\r\n"
    "preamble = \r\n"
    "  #define LONGER(p, q) max(p, q)\r\n"
    "inputs  = i64 v\r\n"
    "acc     = i64 first, i64 last, i64 n, i64 head, i64 tail, i64 best\r\n"
    "map     = {v, v, 1, 1, 1, 1}\r\n"
    "combine = const i64 joined = b.first > a.last ? a.tail + b.head : 0;\r\n"
    "# a comment inside a value\r\n"
    "\r\n"
    "\tr.first = a.first; r.last = b.last; r.n = a.n + b.n;\r\n"
    "\tr.head = a.head == a.n && joined ? joined : a.head;\r\n"
    "\tr.tail = b.tail == b.n && joined ? joined : b.tail;\r\n"
    "\tr.best = LONGER(LONGER(a.best, b.best), joined);\r\n"
    "finish  = a.best\r\n"
    "out     = i64\r\n"
    "[above]\n"
    "params  = T limit\n"
    "acc     = i64 count, T_WIDE excess\n"
    "map     = {x > limit, max(x - limit, 0)}\n"
    "combine = {a.count + b.count, a.excess + b.excess}\n"
    "[report]\n"
    "op      = max, longest_rise, above\n";

TEST(operators_of_a_file_fuse_like_builtins) {
    const char *path = fresh_path(".jf");
    write_file(path, FILE_TEXT, strlen(FILE_TEXT));
    const int32_t values[] = {5, 1, 2, 3, 9, 0, 4};
    const int32_t limit = 3;
    jf_reducer *report = reducer_from(path, "report", SPEC(.types = "i32"));
    assert_string_equal(fold_every_way(report, WITH_PARAMS(limit), values, 7), "9 4 3 9");
    assert_string_equal(result_field(report, 1).name, "longest_rise");
    assert_string_equal(result_field(report, 3).name, "above_excess");

    const char *file = npy_file("<i4", "7,", values, sizeof values);
    assert_prints(JITFOLD("reduce", "--spec", format_text("%s:report", path), file, "--param",
                          "limit=4", "--map", "x + 1"),
                  "10 4 3 9\n");
    assert_fails(JITFOLD("reduce", path, file), 1,
                 "one must be named: longest_rise, above, report");
    assert_fails(JITFOLD("reduce", format_text("%s:reprot", path), file), 1,
                 "did you mean 'report'?");
}

TEST(params_init_and_count_as_flags) {
    const char *table = npy_file("<f4", "2,", (float[]){0.5F, 4}, 8);
    const char *declared = "const f32 *table, u8 k[2]";
#define WEIGHTED                                                                                   \
    "reduce", "sum", "--count", "4", "--params", declared, "--map", "table[i % 2] * k[i / 2]"
    assert_prints(JITFOLD(WEIGHTED, "--param", format_text("table=%s", table), "--param", "k=1,255",
                          "--init", "-0.25"),
                  "1151.75\n");
    assert_fails(JITFOLD(WEIGHTED, "--param", "k=1,2"), 2, "needs --param table=FILE.npy");
    assert_fails(JITFOLD(WEIGHTED, "--param", "z=1"), 2, "has no param 'z'");
    const char *const bad[][2] = {{"k=1,256", "'256' is out of range for u8"},
                                  {"k=-1,0", "'-1' is out of range for u8"},
                                  {"k=1.5,0", "'1.5' is not a value of u8"},
                                  {"k=1", "takes 2 values, but has fewer"}};
    for (size_t k = 0; k < COUNT_OF(bad); k++)
        assert_fails(
            JITFOLD(WEIGHTED, "--param", format_text("table=%s", table), "--param", bad[k][0]), 2,
            bad[k][1]);
}

SUITE(specs, CASE(params_of_every_kind_change_without_a_compile),
      CASE(any_byte_but_zero_is_a_true_param), CASE(indices_and_counts_with_no_inputs),
      CASE(the_three_forms_of_a_snippet), CASE(a_preamble_gives_helpers_types_constants_and_macros),
      CASE(the_users_names_hide_predefined_ones_and_disturb_no_builtin),
      CASE(the_library_means_the_same_everywhere), CASE(the_type_that_is_folded_in),
      CASE(one_generic_spec_serves_every_type), CASE(where_leaves_holes_and_skips_map),
      CASE(init_is_applied_once), CASE(lists_and_arrays_fold_by_component),
      CASE(operators_of_a_file_fuse_like_builtins), CASE(params_init_and_count_as_flags))
