#include "kernel/library.h"

#include <stdio.h>

#include "base/embedded.h"
#include "base/numbers.h"
#include "spec/code/library.h"

void jf_put_template(jf_text *source, const char *path) {
    jf_text_printf(source, "\n/* ======== templates/%s ======== */\n\n", path);
    jf_text_put(source, jf_embedded_file(path));
}

bool jf_program_names(const jf_program *program, const char *name) {
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++)
        if (jf_tokens_name(code, name))
            return true;
    return false;
}

static bool names_f32_form(const jf_program *program, const jf_function *function) {
    char name[sizeof function->name + 1];
    snprintf(name, sizeof name, "%sf", function->name);
    return jf_has_f32_name(function) && jf_program_names(program, name);
}

static bool names_function(const jf_program *program, const jf_function *function) {
    return names_f32_form(program, function) || jf_program_names(program, function->name);
}

/* The files for each width come twice: under f32.h, and again under f64.h, which ends the list. */
static void put_math(jf_text *source, unsigned needs) {
    enum {
        OF_FLOATS = JF_NEEDS_ROOTS | JF_NEEDS_EXP | JF_NEEDS_LOG | JF_NEEDS_SINE
    };
    static const struct {
        const char *path;
        unsigned serves;
        bool is_for_each_width;
    } files[] = {{"math/coefficients.h", OF_FLOATS, false}, {"math/turns.h", JF_NEEDS_SINE, false},
                 {"math/f32.h", OF_FLOATS, false},          {"math/floats.h", OF_FLOATS, true},
                 {"math/roots.h", JF_NEEDS_ROOTS, true},    {"math/exp.h", JF_NEEDS_EXP, true},
                 {"math/log.h", JF_NEEDS_LOG, true},        {"math/pow.h", JF_NEEDS_POW, true},
                 {"math/sine.h", JF_NEEDS_SINE, true},      {"math/fast.h", JF_NEEDS_FAST, false},
                 {"math/bits.h", JF_NEEDS_BITS, false},     {"math/f64.h", OF_FLOATS, false}};
    for (int is_again = 0; is_again <= 1; is_again++)
        for (size_t k = 0; k < JF_COUNT_OF(files); k++)
            if ((files[k].serves & needs) != 0 && (!is_again || files[k].is_for_each_width))
                jf_put_template(source, files[k].path);
}

/* C's own f32 spelling, such as sqrtf, converts its arguments to f32 first. */
static void put_function(jf_text *source, const jf_program *program, const jf_function *function) {
    static const char *const parameters[] = {"", "x", "x, y", "x, y, z"};
    static const char *const narrowed[] = {"", "(f32)(x)", "(f32)(x), (f32)(y)",
                                           "(f32)(x), (f32)(y), (f32)(z)"};
    const char *name = function->name;
    const size_t arity = function->arity;
    if (jf_takes_type(function)) {
        jf_text_printf(source, "#define %s(...) JF_CALL_%s(__VA_ARGS__)\n", name, name);
        return;
    }

    const char *kind = function->kind == JF_OF_ANY_NUMBER ? "number" : "real";
    if (function->kind == JF_FROM_SYSTEM)
        jf_text_printf(source, "JF_DEFINE_MATH%zu(%s)\n", arity, name);
    jf_text_printf(source, "JF_DEFINE_%sDISPATCH(%s, %s)\n",
                   function->kind == JF_OWN_MATH ? "OWN_" : "", name, kind);
    jf_text_printf(source, "#define %s(%s) JF_CALL%zu(%s, %s, %s)\n", name, parameters[arity],
                   arity, kind, name, parameters[arity]);
    if (names_f32_form(program, function))
        jf_text_printf(source, "#define %sf(%s) JF_CALL%zu(%s, %s, %s)\n", name, parameters[arity],
                       arity, kind, name, narrowed[arity]);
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
    jf_function function;
    unsigned needs = 0;
    for (size_t k = 0; jf_library_function(k, &function); k++)
        needs |= function.needs != 0 && names_function(program, &function) ? function.needs : 0;
    put_math(source, needs);
    for (size_t k = 0; jf_library_function(k, &function); k++)
        if (function.kind != JF_BINNING && names_function(program, &function))
            put_function(source, program, &function);
    for (size_t variable = 0; variable < JF_VARIABLE_COUNT; variable++)
        if (program->variables.type[variable] != JF_TYPE_NONE)
            jf_text_printf(source, "typedef %s %s;\n",
                           jf_type_name(program->variables.type[variable]),
                           jf_variable_names[variable]);
    put_limits(source, program->variables.type[JF_VARIABLE_T]);
}
