#include "kernel/library.h"

#include <stdio.h>

#include "spec/code/library.h"

bool jf_program_names(const jf_program *program, const char *name) {
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++)
        if (jf_tokens_name(code, name))
            return true;
    return false;
}

/* C's own f32 spelling, such as sqrtf, converts its arguments to f32 first. */
static void put_function(jf_text *source, const jf_program *program, const jf_function *function) {
    static const char *const parameters[] = {"", "x", "x, y", "x, y, z"};
    static const char *const narrowed[] = {"", "(f32)(x)", "(f32)(x), (f32)(y)",
                                           "(f32)(x), (f32)(y), (f32)(z)"};
    const char *name = function->name;
    const size_t arity = function->arity;
    char f32_name[sizeof function->name + 1];
    snprintf(f32_name, sizeof f32_name, "%sf", name);
    const bool has_f32_name =
        function->kind != JF_OF_ANY_NUMBER && jf_program_names(program, f32_name);
    if (!has_f32_name && !jf_program_names(program, name))
        return;

    const char *kind = function->kind == JF_OF_ANY_NUMBER ? "number" : "real";
    if (function->kind == JF_FROM_SYSTEM)
        jf_text_printf(source, "JF_DEFINE_MATH%zu(%s)\n", arity, name);
    jf_text_printf(source, "JF_DEFINE_DISPATCH(%s, %s)\n", name, kind);
    jf_text_printf(source, "#define %s(%s) JF_CALL%zu(%s, %s, %s)\n", name, parameters[arity],
                   arity, kind, name, parameters[arity]);
    if (has_f32_name)
        jf_text_printf(source, "#define %s(%s) JF_CALL%zu(%s, %s, %s)\n", f32_name,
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
    jf_function function;
    for (size_t k = 0; jf_library_function(k, &function); k++)
        if (function.kind != JF_BINNING)
            put_function(source, program, &function);
    for (size_t variable = 0; variable < JF_VARIABLE_COUNT; variable++)
        if (program->variables.type[variable] != JF_TYPE_NONE)
            jf_text_printf(source, "typedef %s %s;\n",
                           jf_type_name(program->variables.type[variable]),
                           jf_variable_names[variable]);
    put_limits(source, program->variables.type[JF_VARIABLE_T]);
}
