/* Types that the user did not write lose nothing, and written ones keep C's rules. */
#include "support/process.h"
#include "support/results.h"

#define NPY(descr, type, ...)                                                                      \
    npy_file(descr, format_text("%zu,", COUNT_OF(((type[]){__VA_ARGS__}))), (type[]){__VA_ARGS__}, \
             sizeof((type[]){__VA_ARGS__}))
#define BOOLS(...) NPY("|b1", uint8_t, __VA_ARGS__)
#define U8S(...) NPY("|u1", uint8_t, __VA_ARGS__)
#define I32S(...) NPY("<i4", int32_t, __VA_ARGS__)
#define U32S(...) NPY("<u4", uint32_t, __VA_ARGS__)
#define I64S(...) NPY("<i8", int64_t, __VA_ARGS__)
#define U64S(...) NPY("<u8", uint64_t, __VA_ARGS__)
#define F32S(...) NPY("<f4", float, __VA_ARGS__)
#define F64S(...) NPY("<f8", double, __VA_ARGS__)
#define assert_reduces(wanted, ...) assert_prints(JITFOLD("reduce", __VA_ARGS__), wanted "\n")

TEST(division_keeps_the_fraction) {
    const char *games = TEXT_FILE(".csv", "won,played\n1,2\n3,4\n");
    assert_reduces("0.625", "mean", games, "--map", "won / played");
    assert_reduces("1", "count", games, "--where", "won / played > 0.6");
    assert_reduces("0.6000000000000001", "mean", U8S(204, 102), "--map", "x / 255");
    assert_reduces("12.5", "sum", I64S(10, 20, 45), "--finish", "a / n / 2", "--out", "f64");
    assert_reduces("12.5", "sum", I64S(10, 20, 45), "--finish", "a / n / 2");
    assert_reduces("37.5", "sum", I64S(10, 20, 45), "--map", "x * 0.5");
    assert_reduces("inf", "max", I32S(1, 0), "--map", "1 / x");
}

TEST(written_types_and_indices_keep_the_rules_of_c) {
    assert_reduces("0", "mean", U8S(204, 102), "--map", "x / 255", "--inputs", "u8 x");
    assert_reduces("44", U8S(200, 100), "--combine", "a + b", "--inputs", "u8 x");
    assert_reduces("44", U8S(200, 100), "--combine", "a + b", "--acc", "u8");
    assert_reduces("3105032704", "sum", U32S(50000, 70000), "--map", "x * x", "--inputs", "u32 x");
    assert_reduces("3", "sum", I32S(3, 5), "--map", "(i64)x / 2");
    assert_reduces("4", "sum", I32S(3, 5, 7, 9), "--map", "i / 2 + x % 2 * (i < 2)");
}

TEST(integers_widen_before_they_can_wrap) {
    assert_reduces("300", U8S(200, 100), "--combine", "a + b");
    assert_reduces("50000", U8S(200, 100), "--combine", "a + b", "--map", "x * x");
    assert_reduces("6100000000", "sum", I32S(50000, 60000), "--map", "x * x");
    assert_reduces("-3", "sum", U32S(1, 2), U32S(2, 4), "--map", "x - y");
    assert_reduces("3", "count", U32S(1, 2, 3), "--where", "x > -1");
    assert_reduces("2147483648", "max", I32S(INT32_MIN, 5), "--map", "abs(x)");
    assert_reduces("2147483648", "max", I32S(INT32_MIN, 5), "--map", "-x");
    assert_reduces("1099511627776", "max", U8S(1, 40), "--map", "1 << x");
}

TEST(a_value_that_may_need_either_sign_is_true_or_an_error) {
    assert_reduces("0.5", "mean", U64S(1, 5), U64S(3, 2), "--map", "x - y");
    assert_reduces("-2 3", "min,max", U64S(1, 5), U64S(3, 2), "--map", "x - y");
    assert_reduces("-6", "sum", U64S(1, 5), "--map", "-x");
    assert_reduces("1", "count", U64S(1, 5), "--where", "x - 2 < 0");
    assert_reduces("1", "count", U32S(4000000000), "--where", "x * x > -1");
    assert_reduces("16000000008000000001", "max", U32S(4000000000), "--map", "(x + 1) * (x + 1)");
    assert_fails(JITFOLD("reduce", "max", U32S(4000000000), "--map", "x * (x - 1) / 2"), 1,
                 "map:1:3: a value that may be negative was too large for an i64");
}

TEST(r_and_written_numbers_lose_nothing_either) {
    assert_reduces("2500000009", "sum", I32S(50000, 3), "--map", "r = x; r *= r;");
    assert_reduces("2500000000", "max", I32S(50000, 3), "--finish", "r = a; r *= r;");
    assert_reduces("4.5", "sum", I32S(1, 3, 5), "--map", "r = x; r /= 2;");
    assert_reduces("1.5", "sum", F64S(1, 4), "--map", "pow(x, -1 / 2)");
    assert_reduces("2e+300", "sum", F32S(2), "--map", "x * 1e300");
    assert_reduces("16777217", "max", F32S(9), "--map", "x > 5 ? 16777217 : x");
    assert_reduces("9007199254740993", "max", F64S(1), "--map", "(u64)x * 9007199254740993");
}

TEST(less_usual_c_keeps_its_meaning) {
    const int32_t values[] = {1, 3, 5};
    assert_folds(SPEC(.inputs = "i32 x", .op = "sum",
                      .map = "struct { u32 f : 3; } s; s.f = x; r = (s.f - 8) / x;"),
                 values, "-8");
    assert_folds(SPEC(.inputs = "i32 x", .op = "min",
                      .preamble = "typedef struct { f32 w; i32 v; } S;",
                      .map = "S s = {1, x * 1e10}; r = s.v;"),
                 values, "2147483647");
    assert_folds(SPEC(.inputs = "i32 x", .op = "sum",
                      .preamble = "i32 bin(i32 v) { return v / 4; }",
                      .map = "i32 h[2] = {64, 64}; h[bin(x)] >>= x; r = h[0] + h[1];"),
                 values, "234");
    assert_folds(SPEC(.inputs = "i32 x", .op = "sum",
                      .map = "switch (x) { case 1:; i32 h[64]; h[i] += 2; for (int k = 0; k < 64; "
                             "k++) r += h[k]; break; default: r = 1; }"),
                 values, "4");
}

TEST(the_accumulator_holds_what_map_gives) {
    assert_reduces("60000", U8S(200, 100), I32S(50000, 60000), "--map", "y", "--combine",
                   "max(a, b)");
    assert_reduces("12", BOOLS(1, 0, 1), I64S(7, 9, 5), "--map", "x * y", "--combine", "a + b");
    assert_reduces("1e+300", F32S(1), F64S(1e300), "--map", "x * y", "--combine", "a + b");
    assert_reduces("16777217", F32S(1), I32S(16777217), "--map", "x * y", "--combine", "a + b");
    assert_reduces("16777216", F32S(1), I32S(16777217), "--map", "x * (f32)y", "--combine",
                   "a + b");
    assert_reduces("16777217", "sum", F32S(1), I32S(16777217), "--map", "x * y");
}

/* C leaves these undefined, and a GPU and a CPU would each go their own way. */
TEST(what_c_leaves_open_has_one_answer) {
    const int32_t values[] = {INT32_MIN};
    assert_folds(SPEC(.inputs = "i32 x", .acc = "i32 v[7]", .combine = "a",
                      .map = "const i32 minus_one = x / INT32_MAX, far = 40 + x % 2;\n"
                             "i32 unset;\n"
                             "r.v[0] = x / minus_one;\n"
                             "r.v[1] = x % minus_one;\n"
                             "r.v[2] = x >> far;\n"
                             "r.v[3] = 1 << far;\n"
                             "r.v[4] = (i32)(x * -4.0f);\n"
                             "r.v[5] = (u8)(x * 1.0);\n"
                             "r.v[6] = unset;"),
                 values, "-2147483648 0 -1 0 2147483647 0 0");
}

TEST(a_key_past_the_groups_is_refused_unless_skipped) {
    const char *values = F64S(1, 2, 3);
    const char *keys = I64S(1, 2, 3);
    assert_fails(JITFOLD("reduce", "sum", values, "--keys", keys, "--groups", "3"), 1,
                 "--skip-keys");
    assert_reduces("0\n1\n2", "sum", values, "--keys", keys, "--groups", "3", "--skip-keys");

    const int32_t numbers[] = {0, -1, 2, 3, 1};
    jf_groups *groups = NULL;
    jf_keys given = *KEYS(.data = on_device(numbers, sizeof numbers), .type = JF_TYPE_I32,
                          .count = COUNT_OF(numbers), .group_count = 3);
    assert_refused(jf_groups_create(context, &given, &groups), JF_ERROR_ARGUMENT,
                   "keys[3] is past the last group");
    given.group_count = 4;
    assert_ok(jf_groups_create(context, &given, &groups));
    hold_groups(groups);
}

SUITE(inference, CASE(division_keeps_the_fraction),
      CASE(written_types_and_indices_keep_the_rules_of_c),
      CASE(integers_widen_before_they_can_wrap),
      CASE(a_value_that_may_need_either_sign_is_true_or_an_error),
      CASE(r_and_written_numbers_lose_nothing_either), CASE(less_usual_c_keeps_its_meaning),
      CASE(the_accumulator_holds_what_map_gives), CASE(what_c_leaves_open_has_one_answer),
      CASE(a_key_past_the_groups_is_refused_unless_skipped))
