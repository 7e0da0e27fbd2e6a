/* Snippets that can't be what their author meant, are refused. Each has a near
 * neighbour that is taken. */
#include "support/harness.h"

typedef struct slip {
    const jf_spec *spec;
    const char *words;
} slip;

#define F64(...) SPEC(.types = "f64", __VA_ARGS__)
#define I32(...) SPEC(.types = "i32", __VA_ARGS__)
#define SUMS(...) F64(.acc = "f64 s, f64 t", .map = "{x, x}", __VA_ARGS__)

static void check_refused(const slip *cases, size_t count) {
    for (size_t k = 0; k < count; k++) {
        jf_reducer *reducer = NULL;
        assert_refused(jf_reducer_create(context, cases[k].spec, &reducer), JF_ERROR_SPEC,
                       cases[k].words);
    }
}

TEST(a_name_may_not_hide_an_operand_or_the_result) {
    const slip cases[] = {
        {F64(.op = "sum", .map = "f64 r = sqrt(x); r = 1 / r;"),
         "map:1:5: 'r' is the snippet's result"},
        {F64(.combine = "f64 r = a + b; r = r * 1;"), "combine:1:5: 'r' is the snippet's result"},
        {F64(.op = "sum", .finish = "f64 s = 1, r = a; r = r / s;"),
         "finish:1:12: 'r' is the snippet's result"},
        {F64(.op = "sum", .params = "f64 a", .map = "a * x * x", .finish = "sqrt(a)"),
         "finish:1:6: a param hides the operand 'a'"},
        {F64(.op = "sum", .params = "f64 n", .map = "n * x", .finish = "a / n"),
         "a param hides the count 'n'"},
        {F64(.op = "sum", .preamble = "const f64 n = 3;", .finish = "a / n"),
         "preamble hides the count 'n'"},
        {F64(.preamble = "#define b 2", .combine = "a + b"), "preamble hides the operand 'b'"},
        {F64(.op = "sum", .map = "f64 x = x * 2; r = x;"), "which has no value yet"},
    };
    check_refused(cases, COUNT_OF(cases));
}

TEST(the_operators_of_other_languages) {
    const slip cases[] = {
        {F64(.op = "sum", .where = "1 < x < 3"), "where:1:7: comparisons don't chain"},
        {F64(.op = "sum", .where = "x == 1 == i"), "comparisons don't chain"},
        {F64(.op = "sum", .where = "x /= 2"), "'/=' assigns"},
        {I32(.op = "sum", .map = "x ^ 2"), "write the number in hex"},
        {F64(.op = "sum", .map = "x ** 2"), "for a power write"},
        {F64(.op = "sum", .map = "x % 2"), "write 'fmod(x, y)'"},
        {F64(.op = "sum", .where = "x > 3 and x < 6"), "as '&&', '||' and '!'"},
        {I32(.op = "sum", .map = "10 ^ x"), "'^' is xor"},
        {I32(.op = "sum", .where = "x & 1 == 0"), "C compares before it takes '&'"},
        {I32(.op = "sum", .where = "~(x > 1)"), "write '!'"},
        {F64(.op = "sum", .where = "x != NAN"), "write 'isnan(x)'"},
        {SUMS(.combine = "{a + b, 0}"), "this is several numbers"},
        {F64(.op = "sum", .map = "x * (1,5)"), "before a comma"},
        {F64(.op = "sum", .map = "r = 1; r == x;"), "does nothing"},
    };
    check_refused(cases, COUNT_OF(cases));
}

#define POINTS(text)                                                                               \
    SPEC(.inputs = "f64 x[2], f64 y[2]", .params = "const f64 *c", .op = "sum", .acc = "f64",      \
         .map = (text))

TEST(an_address_is_no_number) {
    static const char *const of_arrays[] = {"x != 0",
                                            "0 == x",
                                            "x > 0",
                                            "x == y",
                                            "x != x",
                                            "x < y",
                                            "x - y",
                                            "x - c",
                                            "x - 1",
                                            "1 - x",
                                            "x + y",
                                            "x + 0.5",
                                            "x - 1 > 0",
                                            "x + 1 == y",
                                            "(x + 1) - y",
                                            "!x",
                                            "-x",
                                            "!(x + 1)",
                                            "x && i",
                                            "i || x",
                                            "x ? 1 : 0",
                                            "(i ? x : y) != 0",
                                            "(bool)x",
                                            "(i64)x",
                                            "(i64)(x + 1)",
                                            "x & 1",
                                            "if (x) r = 1;",
                                            "while (x) r = 1;",
                                            "for (; x;) r = 1;",
                                            "bool b = x; r = b;",
                                            "r += x;"};
    static const char *const of_pointers[] = {"c > 0",  "c == 1", "i < c",
                                              "(i64)c", "c * 2",  "abs(c)"};
    for (size_t k = 0; k < COUNT_OF(of_arrays); k++)
        check_refused(&(slip){POINTS(of_arrays[k]), "this is an array or a complex number"}, 1);
    for (size_t k = 0; k < COUNT_OF(of_pointers); k++)
        check_refused(&(slip){POINTS(of_pointers[k]), "index it, as in 'c[0]'"}, 1);
    check_refused(&(slip){SPEC(.types = "c128", .op = "count", .where = "x != 0"),
                          "where:1:1: this is an array or a complex number"},
                  1);
}

TEST(a_pointer_may_walk_along_its_array) {
    const double x[] = {3, 4}, y[] = {10, 20}, *c = y;
    double got = 0;
    assert_ok(jf_run(
        reducer_for(
            POINTS("for (const f64 *p = x; p < x + 2; p++) r += *p * (p - x + 1);"
                   "r += (x + 2 - x) + *(1 + y) + (c != 0 && c ? c[0] : 0) + (i ? x : y)[0];")),
        &JOB(.ndim = 1, .shape = (int64_t[]){1}, .inputs = (jf_input[]){{.data = x}, {.data = y}},
             .input_count = 2, .params = &c, .params_size = sizeof c, .output = &got,
             .output_size = sizeof got)));
    assert_true(got == 3 + 4 * 2 + 2 + 20 + 10 + 10);
}

TEST(a_constant_index_outside_its_array) {
    const slip cases[] = {
        {SPEC(.inputs = "f64 v[3]", .op = "sum", .map = "v[3]"), "map:1:3: this index is outside"},
        {SPEC(.inputs = "f64 v[3]", .op = "sum", .map = "v[-1]"), "run from 0 to 2"},
        {SPEC(.inputs = "f64 v[2]", .op = "sum", .finish = "a[2]", .out = "f64"),
         "finish:1:3: this index is outside"},
        {F64(.params = "f64 w[2]", .op = "sum", .map = "x * w[1 + 1]"), "run from 0 to 1"},
        {F64(.preamble = "#define N 2\nconst f64 w[N] = {1, 2};", .op = "sum", .map = "x * w[N]"),
         "run from 0 to 1"},
    };
    check_refused(cases, COUNT_OF(cases));
}

TEST(a_combine_that_loses_a_field_or_an_operand) {
    const slip cases[] = {
        {SUMS(.combine = "r.s = a.s + b.s;"), "never set 'r.t'"},
        {SUMS(.combine = "r.s += b.s; r.t += b.t;"), "'a.s' is never read"},
        {F64(.preamble = "f64 total = 0;", .op = "sum", .map = "total += x; r = total;"),
         "shared by all the threads"},
    };
    check_refused(cases, COUNT_OF(cases));
}

TEST(values_that_no_type_holds) {
    const slip cases[] = {
        {SPEC(.types = "u64", .op = "count", .where = "x > -1"), "no type holds both"},
        {SPEC(.types = "u8", .op = "max", .empty = "-1"), "u8, the type that the data gives"},
        {F64(.op = "sum", .map = "4 / 3 * x"), "would drop the fraction"},
        {SPEC(.types = "u8", .op = "sum", .map = "x *= 300; r = x;"), "may not hold the new value"},
        {F64(.op = "sum", .acc = "i64", .map = "x / 2"), "cut to fit i64"},
    };
    check_refused(cases, COUNT_OF(cases));
}

TEST(near_neighbours_are_taken) {
    const jf_spec *specs[] = {
        F64(.op = "sum", .map = "f64 root = sqrt(x); r = 1 / root;"),
        F64(.op = "sum", .params = "f64 a", .map = "a * x * x"),
        F64(.op = "sum", .where = "1 < x && x < 3 && (x < 2) == (i < 2)"),
        I32(.op = "sum", .map = "(x ^ 0x2) + (x ^ x >> 1)", .where = "(x & 1) == 0"),
        I32(.acc = "i32 ok, T at", .map = "{1, x}",
            .combine = "{a.ok & b.ok & a.at <= b.at, b.at}"),
        SUMS(.combine = "r = a; r.s += b.s; r.t += b.t;"),
        SPEC(.inputs = "f64 v[3]", .op = "sum", .map = "v[2]")};
    for (size_t k = 0; k < COUNT_OF(specs); k++)
        assert_ok(jf_reducer_compile(reducer_for(specs[k]), NULL));
}

TEST(code_that_would_swell_past_the_limits) {
    const char *macros = "#define M0 x";
    const char *helpers = "f64 f0(f64 v) { return v; }";
    for (int k = 0; k < 30; k++) {
        macros = format_text("%s\n#define M%d (M%d + M%d)", macros, k + 1, k, k);
        helpers =
            format_text("%s\nf64 f%d(f64 v) { return f%d(v) + f%d(-v); }", helpers, k + 1, k, k);
    }
    const slip cases[] = {
        {F64(.op = "sum", .map = "M30", .preamble = macros), "limit of 262144 tokens"},
        {F64(.op = "sum", .map = "f30(x)", .preamble = helpers), "limit of 262144 tokens"},
        {F64(.op = "sum", .map = "f64 many[1 << 20]; many[0] = x; r = many[0];"),
         "limit of 1 MiB for a variable"},
        {F64(.op = "sum", .preamble = "#ifdef __CUDA_ARCH__\n#endif"), "a compiler's own macro"},
    };
    check_refused(cases, COUNT_OF(cases));
}

SUITE(slips, CASE(a_name_may_not_hide_an_operand_or_the_result),
      CASE(the_operators_of_other_languages), CASE(an_address_is_no_number),
      CASE(a_pointer_may_walk_along_its_array), CASE(a_constant_index_outside_its_array),
      CASE(a_combine_that_loses_a_field_or_an_operand), CASE(values_that_no_type_holds),
      CASE(near_neighbours_are_taken), CASE(code_that_would_swell_past_the_limits))
