/* jf_reducer_check, and the subcommands check and ops. */
#include "support/definition.h"
#include "support/process.h"

static jf_status check(const jf_spec *spec) {
    return jf_reducer_check(reducer_for(spec), NULL, 0);
}

TEST(lawful_operators_pass_despite_rounding) {
    assert_ok(check(SPEC(.inputs = "u64 x", .combine = "a * b % 1000003")));
    assert_ok(check(SPEC(.inputs = "u32 m[4]", .combine = MATRIX_PRODUCT)));
    assert_ok(check(SPEC(.inputs = "u32 x", .combine = "a + b", .empty = "0", .order = "exact")));
    assert_ok(check(SPEC(.inputs = "f64 x", .map = "x / 3", .op = "exact_sum")));
    assert_ok(
        check(SPEC(.inputs = "f32 x", .combine = "max(a, b)", .empty = "T_MIN", .order = "exact")));
    assert_ok(check(SPEC(.inputs = "i8 x", .op = "top(3)")));
    assert_ok(
        check(SPEC(.inputs = "f16 x", .map = "x / 7", .op = "sum, prod, min", .order = "any")));
    assert_ok(check(
        SPEC(.inputs = "f32 x", .map = "x / 3", .op = "var, compensated_sum, logsumexp, argmax")));
    assert_ok(
        check(SPEC(.inputs = "f32 x, f32 w", .acc = "f32 mean, f32 weight", .map = "{x, w}",
                   .combine = "r.weight = a.weight + b.weight;"
                              "r.mean = (a.mean * a.weight + b.mean * b.weight) / r.weight;")));
}

TEST(broken_laws_get_a_counter_example) {
    const struct {
        const jf_spec *spec;
        const char *words;
    } cases[] = {
        {SPEC(.inputs = "f64 x", .combine = "(a + b) / 2"), "not associative"},
        {SPEC(.inputs = "f32 x", .combine = "a + b * 1.001f"), "not associative"},
        {SPEC(.inputs = "i8 x", .combine = "max(min(a + b, 100), -100)"), "not associative"},
        {SPEC(.inputs = "u8 x", .map = "x == '~'", .combine = "a - b"), "not associative"},
        {SPEC(.inputs = "u32 m[4]", .combine = MATRIX_PRODUCT, .empty = "{1, 0, 0, 1}",
              .order = "any"),
         "does not commute"},
        {SPEC(.inputs = "f32 x", .map = "x / 3", .combine = "a + b", .empty = "0",
              .order = "exact"),
         "not associative"},
        {SPEC(.inputs = "f16 x", .combine = "a > b ? a : b", .empty = "T_MIN", .order = "exact"),
         "does not commute in every bit"},
        {SPEC(.inputs = "f32 x", .combine = "max(a, b)", .empty = "0", .order = "any"),
         "empty is not the identity"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_refused(check(cases[k].spec), JF_ERROR_LAW, cases[k].words);
}

static long shown_after(const char *text, const char *label) {
    assert_contains(text, label);
    return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

TEST(the_command_prints_a_true_counter_example) {
    const ending ended = JITFOLD("check", "--combine", "a - b", "--types", "i32");
    assert_fails(ended, 1, "combine is not associative");
    const long a = shown_after(ended.err, "\n    a =");
    const long b = shown_after(ended.err, "\n    b =");
    const long c = shown_after(ended.err, "\n    c =");
    assert_int_not_equal(c, 0);
    assert_int_equal(shown_after(ended.err, "combine(combine(a, b), c) ="), a - b - c);
    assert_int_equal(shown_after(ended.err, "combine(a, combine(b, c)) ="), a - (b - c));
}

TEST(every_spec_of_a_file_is_checked_for_every_type) {
    const char text[] = "[bad]\ncombine = a ^ b\n[dot]\nmap = x * y\nop = sum\n";
    const char *path = fresh_path(".jf");
    write_file(path, text, strlen(text));
    const ending ended = JITFOLD("check", path, "--types", "u8,f64");
    assert_int_equal(ended.status, 1);
    assert_contains(ended.err, ".jf:2:");
    assert_contains(ended.out, "bad (u8): no counter-example");
    assert_contains(ended.out, "dot (f64, f64): no counter-example");
    assert_int_equal(JITFOLD("check", "tools/examples/gallery.jf").status, 0);
}

TEST(elements_that_a_job_would_refuse_show_nothing) {
    assert_int_equal(JITFOLD("check", "sum", "--inputs", "i32 x", "--map", "100 / x").status, 0);
    assert_fails(JITFOLD("check", "sum", "--inputs", "i32 x", "--map", "100 / (x & 0)"), 1,
                 "divided by zero");
}

TEST(a_snippet_that_crashes_is_explained) {
    assert_fails(JITFOLD("reduce", "sum", "--count", "3", "--map", "((const i64 *)(8 * i))[1]"), 1,
                 "crashed on a bad address");
}

TEST(ops_lists_the_builtins) {
    const ending ended = JITFOLD("ops");
    size_t lines = 0;
    for (const char *at = ended.out; *at != '\0'; at++)
        lines += *at == '\n';
    assert_int_equal(lines, 37);
    assert_contains(ended.out, "\nlast             The last value.\n");
}

SUITE(check, CASE(lawful_operators_pass_despite_rounding), CASE(broken_laws_get_a_counter_example),
      CASE(the_command_prints_a_true_counter_example),
      CASE(every_spec_of_a_file_is_checked_for_every_type),
      CASE(elements_that_a_job_would_refuse_show_nothing),
      CASE(a_snippet_that_crashes_is_explained), CASE(ops_lists_the_builtins))
