#include "codegen/library.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

typedef enum function_origin {
    ANY_NUMBER,  /* the prelude's own, for integers and floats */
    FLOATS,      /* the prelude's own, for floats */
    MATH_LIBRARY /* the system's */
} function_origin;

/* Each list has a space after every name. */
static const struct {
    function_origin origin;
    int arity;
    const char *names;
} families[] = {
    {ANY_NUMBER, 1, "abs "},
    {ANY_NUMBER, 2, "min max wrapping_add wrapping_mul "},
    {FLOATS, 1, "isnan isinf isfinite signbit "},
    {FLOATS, 2, "fmin fmax "},
    {MATH_LIBRARY, 1,
     "fabs sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh "
     "asinh acosh atanh erf erfc tgamma floor ceil trunc round rint "},
    {MATH_LIBRARY, 2, "pow atan2 hypot fmod remainder copysign nextafter "},
    {MATH_LIBRARY, 3, "fma "},
};

enum {
    LONGEST_NAME = 16
};

/* Copies the first name of a list, and returns the rest. */
static const char *take_name(const char *names, char name[LONGEST_NAME]) {
    const int length = (int)strcspn(names, " ");
    snprintf(name, LONGEST_NAME, "%.*s", length, names);
    return names + length + 1;
}

static bool is_named(const jf_program *program, const char *name) {
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++)
        if (jf_tokens_name(code, name))
            return true;
    return false;
}

/* C's own f32 spelling, such as sqrtf, converts its arguments to f32 first. */
static void put_function(jf_text *source, const jf_program *program, function_origin origin,
                         int arity, const char *name) {
    static const char *const parameters[] = {"", "x", "x, y", "x, y, z"};
    static const char *const narrowed[] = {"", "(f32)(x)", "(f32)(x), (f32)(y)",
                                           "(f32)(x), (f32)(y), (f32)(z)"};
    char f32_name[LONGEST_NAME + 1];
    snprintf(f32_name, sizeof f32_name, "%sf", name);
    const bool has_f32_name = origin != ANY_NUMBER && is_named(program, f32_name);
    if (!has_f32_name && !is_named(program, name))
        return;

    const char *kind = origin == ANY_NUMBER ? "number" : "real";
    if (origin == MATH_LIBRARY)
        jf_text_printf(source, "JF_DEFINE_MATH%d(%s)\n", arity, name);
    jf_text_printf(source, "JF_DEFINE_DISPATCH(%s, %s)\n", name, kind);
    jf_text_printf(source, "#define %s(%s) JF_CALL%d(%s, %s, %s)\n", name, parameters[arity], arity,
                   kind, name, parameters[arity]);
    if (has_f32_name)
        jf_text_printf(source, "#define %s(%s) JF_CALL%d(%s, %s, %s)\n", f32_name,
                       parameters[arity], arity, kind, name, narrowed[arity]);
}

static void put_limits(jf_text *source, jf_type t) {
    const size_t bits = 8 * jf_type_size(t);
    jf_text_printf(source, "#define T_IS_FLOAT %d\n", jf_type_is_float(t));
    if (jf_type_is_float(t))
        jf_text_put(source, "#define T_MIN ((jf_value)-INFINITY)\n"
                            "#define T_MAX ((jf_value)INFINITY)\n");
    else if (jf_type_is_signed(t))
        jf_text_printf(source, "#define T_MIN INT%zu_MIN\n#define T_MAX INT%zu_MAX\n", bits, bits);
    else
        jf_text_put(source, "#define T_MIN ((jf_value)0)\n#define T_MAX ((jf_value)-1)\n");
}

void jf_put_library(jf_text *source, const jf_program *program) {
    for (size_t k = 0; k < JF_COUNT_OF(families); k++) {
        char name[LONGEST_NAME];
        for (const char *rest = families[k].names; *rest != '\0';) {
            rest = take_name(rest, name);
            put_function(source, program, families[k].origin, families[k].arity, name);
        }
    }
    for (size_t variable = 0; variable < JF_VARIABLE_COUNT; variable++)
        if (program->variables.type[variable] != JF_TYPE_NONE)
            jf_text_printf(source, "typedef %s %s;\n",
                           jf_type_name(program->variables.type[variable]),
                           jf_variable_names[variable]);
    put_limits(source, program->variables.type[JF_VARIABLE_T]);
}

void jf_suggest_function(jf_suggestion *suggestion) {
    for (size_t k = 0; k < JF_COUNT_OF(families); k++) {
        char name[LONGEST_NAME];
        for (const char *rest = families[k].names; *rest != '\0';) {
            rest = take_name(rest, name);
            jf_suggestion_offer(suggestion, name);
        }
    }
}
