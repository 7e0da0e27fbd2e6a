/* Mistakes in a spec are shown in the user's own text, alike from every compiler. */
#include "support/harness.h"

typedef struct mistake {
    const jf_spec *spec;
    const char *words;
} mistake;

#define F32(...) SPEC(.inputs = "f32 x", __VA_ARGS__)
#define PAIR(...) F32(.acc = "f32 best, i64 at", __VA_ARGS__)

static char *repeated(const char *text, size_t times) {
    char *all = host_memory(strlen(text) * times + 1);
    for (size_t k = 0; k < times * strlen(text); k++)
        all[k] = text[k % strlen(text)];
    return all;
}

static void check_refused_at_once(const mistake *cases, size_t count) {
    for (size_t k = 0; k < count; k++) {
        jf_reducer *reducer = NULL;
        assert_refused(jf_reducer_create(context, cases[k].spec, &reducer), JF_ERROR_SPEC,
                       cases[k].words);
    }
}

TEST(mistakes_that_need_no_compiler) {
    const mistake cases[] = {
        {F32(.op = "min, mxa"),
         "op:1:6: unknown operator 'mxa'; did you mean 'max'?\n    min, mxa\n         ^"},
        {F32(.op = "a + b"), "an expression belongs in 'combine'"},
        {F32(.op = "sum, sum"), "already a result called 'sum'"},
        {F32(.op = "bit_or"), "'bit_or' is for integers, not f32"},
        {F32(.op = "sum", .combine = "a + b"), "either 'op' or 'combine'"},
        {F32(.op = "sum", .acc = "f32 a, f32 b"), "just the type to fold in"},
        {F32(.op = "sum", .acc = "f16"), "only inputs can be f16"},
        {F32(.op = "sum", .order = "random"), "'fixed', 'any' or 'exact'"},
        {F32(.op = "first", .order = "any"), "its identity in 'empty'"},
        {F32(.op = "min, max", .out = "f32"), "needs a 'finish'"},
        {F32(.op = "sum", .params = "f32 x"), "both a param and an input"},
        {SPEC(.inputs = "flaot x", .op = "sum"), "did you mean 'float'?"},
        {SPEC(.inputs = "f32 x, f32 x", .op = "sum"), "inputs:1:12: 'x' is declared twice"},
        {SPEC(.inputs = "f32 x,", .op = "sum"), "expected a declaration"},
        {SPEC(.inputs = "f32", .op = "sum"), "a name must follow"},
        {SPEC(.inputs = "f32 *x", .op = "sum"), "only a param can be a pointer"},
        {SPEC(.inputs = "f32 x[0]", .op = "sum"), "from 1 up"},
        {SPEC(.inputs = "f32 new", .op = "sum"), "'new' can't be used"},
        {SPEC(.inputs = "T x", .op = "sum"), "'x' has no type yet"},
        {SPEC(.inputs = "u64 x, i8 y", .map = "x + y", .op = "sum"), "no type holds both"},
        {SPEC(.inputs = "u64 x", .map = "x > 5 ? -1 : 1", .op = "sum"), "no type holds both"},
        {SPEC(.types = "f32, f32", .op = "sum"), "nothing reads 'y'"},
        {F32(.params = "f32 b", .combine = "a + b"), "combine:1:5: a param hides the operand 'b'"},
        {F32(.op = "sum", .where = "x = 3"), "where:1:3: '=' assigns"},
        {F32(.op = "sum", .map = "__builtin_fabsf(x)"), "'__builtin_fabsf' can't be used"},
        {F32(.op = "sum", .where = "\"x > 2\""), "where:1:1: write the code with no quotes"},
        {F32(.op = "sum", .map = "'x'"), "no quotes around it"},
        {F32(.op = "sum", .where = "x == \"a\""), "where:1:6: a string is not a number"},
        {F32(.op = "sum", .where = "x == 'ab'"), "single quotes hold one character"},
        {F32(.op = "sum", .map = "x // 2"), "map:1:3: '//' starts a comment in C"},
        {F32(.op = "sum", .where = "(i + 1)//max(x, 1.5) == 1"), "where:1:8: '//' starts"},
        {F32(.op = "sum", .finish = "r = a // n;"), "finish:1:7: '//' starts"},
        {F32(.op = "sum", .map = "r * 2"), "never sets it"},
        {F32(.op = "sum", .where = "r >= 2"), "never sets it"},
        {F32(.op = "sum", .map = "x ?: 1"), "a value is missing"},
        {F32(.combine = "(a + b"), "combine:1:1: this '(' is never closed"},
        {F32(.combine = "a + b]"), "combine:1:6: this ']' has no '[' to close"},
        {F32(.combine = "a + b /* open"), "comment is never closed"},
        {F32(.combine = "a \xc3\x97 b"), "combine:1:3: this character (byte 0xc3)"},
        {F32(.combine = "a + b;"), "never set 'r'"},
        {F32(.combine = "return a + b;"), "does not 'return'"},
        {F32(.combine = "auto s = a + b; r = s;"), "'auto' can't be used"},
        {F32(.combine = "(long double)a + b"), "'long double' can't be used"},
        {F32(.combine = "a + b * 1.0L"), "'long double' can't be used"},
        {F32(.op = "sum", .preamble = "#include <math.h>"), "'#include' can't be used"},
        {F32(.op = "sum", .preamble = "#if 1"), "'#endif' is missing"},
        {PAIR(.map = "{x, i}", .combine = "r = (pair){1, 2};"), "a compound literal"},
        {PAIR(.map = "{x, i, 0}", .combine = "a"),
         "map:1:1: this list has 3 values, but it needs 2"},
        {PAIR(.map = "x, i", .combine = "a"), "need braces"},
        {PAIR(.map = "{x,, }", .combine = "a"), "a value is missing"},
        {PAIR(.combine = "a"), "'map' must give 2 values"},
    };
    check_refused_at_once(cases, COUNT_OF(cases));
}

TEST(values_that_would_be_cut_to_fit_a_declared_type) {
    const mistake cases[] = {
        {SPEC(.inputs = "i32 x", .op = "sum", .acc = "i32", .map = "x * 0.5"),
         "map:1:1: this is not an integer, so it would be cut to fit i32: set 'acc'"},
        {PAIR(.map = "{x,\n    sqrt(x)}", .combine = "a"), "map:2:5: this is not an integer"},
        {PAIR(.map = "r.best = x; if (x > 0) r.at += x;", .combine = "a"),
         "map:1:24: this is not an integer"},
        {SPEC(.inputs = "i32 x", .acc = "i32", .combine = "a + b * 0.5"),
         "cut to fit i32: set 'acc'"},
        {F32(.op = "sum", .out = "i32"), "set 'out' to a floating type"},
        {SPEC(.inputs = "i64 x", .op = "max", .empty = "NAN"), "empty:1:1: this is not an integer"},
        {PAIR(.map = "{x, i}", .combine = "a", .empty = "T_MIN"), "cut to fit i64"},
    };
    check_refused_at_once(cases, COUNT_OF(cases));
}

TEST(what_only_looks_like_a_mistake_is_taken) {
    static const char *const maps[] = {
        "x * x // x squared", "r = x; // 2", "x /* 2 */", "('x') + '\\n'",
        "\"abc\"[i % 3]",     "r = x",       "r++"};
    for (size_t k = 0; k < COUNT_OF(maps); k++)
        assert_ok(jf_reducer_compile(reducer_for(F32(.op = "sum", .map = maps[k])), NULL));
}

TEST(limits_are_refused_at_once) {
    const mistake cases[] = {
        {SPEC(.inputs = "u8 a, u8 b, u8 c, u8 d, u8 e, u8 f, u8 g, u8 h, u8 k", .op = "sum"),
         "limit of 8 inputs"},
        {F32(.op = "sum", .params = "f64 table[128], u8 more"), "limit of 1 KiB for params"},
        {F32(.acc = "u8 bins[1025]", .combine = "a"), "limit of 1 KiB for an accumulator"},
        {F32(.acc = "u64 bins[2305843009213693952]", .combine = "a"), "limit of 1 KiB"},
        {SPEC(.inputs = "f32 v[100]", .op = "var"), "limit of 2 KiB for their accumulators"},
        {SPEC(.inputs = "v[200]", .types = "f64", .op = "any"), "limit of 1 KiB for an element"},
        {F32(.combine = format_text("%sa", repeated("a + ", 65536))), "limit of 256 KiB"},
        {F32(.combine = repeated("(", 101)), "nest more than 100 deep"},
    };
    check_refused_at_once(cases, COUNT_OF(cases));
}

/* Each mistake must give the very same message from cc and from NVRTC. */
static void check_compilers_agree(jf_reducer *reducer, const char *words, bool is_whole) {
    assert_refused(jf_reducer_compile(reducer, BUILD(.target = "cpu")), JF_ERROR_COMPILE, words);
    const char *from_cc = format_text("%s", jf_last_error());
    const jf_status status = jf_reducer_compile(reducer, BUILD(.target = "sm_90"));
    if (status == JF_ERROR_NO_COMPILER && getenv("JITFOLD_TEST_NEEDS_NVRTC") == NULL)
        SKIP_BECAUSE(jf_last_error());
    assert_refused(status, JF_ERROR_COMPILE, is_whole ? from_cc : words);
}

TEST(mistakes_that_a_compiler_finds) {
    const mistake cases[] = {
        {F32(.combine = "a +\n\tx"),
         "combine:2:2: 'x' is not declared; this snippet sees a, b\n    x\n    ^"},
        {F32(.op = "sum", .map = "sqr(x)"), "map:1:1: 'sqr' is not declared; did you mean 'sqrt'?"},
        {F32(.op = "sum", .params = "f32 limit", .where = "max(x, limti) > 0"),
         "where:1:8: 'limti' is not declared; did you mean 'limit'?"},
        {F32(.op = "sum", .preamble = "f32 twice(f32 v) {\n  return 2 * w;\n}"),
         "preamble:2:14: 'w' is not declared"},
        {F32(.op = "min, max", .finish = "a.max - a.mni", .out = "f32"),
         "finish:1:11: 'a' has no field 'mni'; did you mean 'min'?"},
        {F32(.op = "min, max", .finish = "a.max - a.min"), "declare its type in 'out'"},
        {F32(.combine = "a +"), "combine:1:4: the expression ends too soon"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        check_compilers_agree(reducer_for(cases[k].spec), cases[k].words, true);

    /* Here each compiler keeps its own words, but the place is still the user's. */
    check_compilers_agree(reducer_for(F32(.combine = "r = a;\nr = a << b;")), "combine:2:", false);
    check_compilers_agree(reducer_for(F32(.op = "sum", .preamble = "f32 limit = 1")),
                          "preamble:1:", false);
    assert_ok(jf_reducer_compile(reducer_for(PAIR(.map = "{x, (i64)x}", .combine = "a")), NULL));
}

static jf_status load(const char *text, size_t size, jf_reducer **reducer) {
    const char *path = format_text("%s/ops.jf", scratch_folder);
    write_file(path, text, size);
    return jf_reducer_load(context, path, NULL, SPEC(.types = "f32"), reducer);
}

TEST(mistakes_in_a_file_name_its_line_and_column) {
    const char *const cases[][2] = {
        {"", "holds no spec"},
        {"op = sum\n", "ops.jf:1:1: a '[name]' line must come before"},
        {"[a]\ncombin = a + b\n", "ops.jf:2:1: unknown key 'combin'; did you mean 'combine'?"},
        {"[a]\nop = sum\r\nop = max\n", "ops.jf:3:1: 'op' is already given, on line 2"},
        {"[a]\nop = sum\n[a]\n", "ops.jf:3:2: there is already a spec"},
        {"[a b]\n", "expected ']'"},
        {"[a]\nop: sum\n", "expected '=' after 'op'"},
        {"[a]\n  op = sum\n", "there is none above"},
        {"[a]\ncombine = r = a;\nr += b;\n", "must be indented"},
        {"[a]\npreamble =\n#define N 4\n", "ops.jf:3:1: '#' in column 1 starts a comment"},
        {"[a]\n\n# note\nop   = min,\n       mxa\n", "ops.jf:5:8: op: unknown operator 'mxa'"},
        {"[a]\nop = a\n", "'a' can't be an operator"},
    };
    jf_reducer *reducer = NULL;
    const char narrow[] = "[own]\ninputs = u8 x\ncombine = a + b\n[a]\nop = own\n";
    const char *book = fresh_path(".jf");
    write_file(book, narrow, strlen(narrow));
    assert_refused(jf_reducer_load(context, book, "a", SPEC(.types = "i32"), &reducer),
                   JF_ERROR_SPEC, "'own' takes u8 x, but would be given i32");
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_refused(load(cases[k][0], strlen(cases[k][0]), &reducer), JF_ERROR_SPEC,
                       cases[k][1]);
    assert_refused(load("\xff\xfe[\0a\0", 6, &reducer), JF_ERROR_SPEC, "UTF-16");
    assert_refused(jf_reducer_load(context, "/no/such.jf", NULL, NULL, &reducer), JF_ERROR_FILE,
                   "/no/such.jf");

    const char text[] = "[a]\ncombine = r = a;\n# note\n\n          r += c;\n";
    const char *path = fresh_path(" \"odd\".jf");
    write_file(path, text, strlen(text));
    check_compilers_agree(reducer_from(path, "a", SPEC(.types = "f32")),
                          " \"odd\".jf:5:16: combine: 'c' is not declared", true);
}

SUITE(messages, CASE(mistakes_that_need_no_compiler),
      CASE(values_that_would_be_cut_to_fit_a_declared_type),
      CASE(what_only_looks_like_a_mistake_is_taken), CASE(limits_are_refused_at_once),
      CASE(mistakes_that_a_compiler_finds), CASE(mistakes_in_a_file_name_its_line_and_column))
