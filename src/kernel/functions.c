#include "kernel/functions.h"

#include <stdio.h>

#include "compile/marks.h"
#include "kernel/declarations.h"
#include "kernel/library.h"
#include "spec/dialect.h"

/* The function for one snippet. */
typedef struct function {
    jf_text *source;
    const jf_program *program;
    const jf_operator *op; /* NULL for the program's own snippets */
    const jf_snippet *snippet;
    size_t code;
} function;

static bool is_in_builtin(const jf_program *program, const jf_snippet *snippet) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (program->operators[k].is_builtin &&
            snippet->scope.params == &program->operators[k].params)
            return true;
    return false;
}

static bool is_declared_by(const jf_tokens *preamble, const char *name) {
    const jf_token *declared = NULL;
    while ((declared = jf_next_declared(preamble, declared)) != NULL)
        if (jf_token_is(declared, name))
            return true;
    return false;
}

/* Whether the user has declared something that hides a predefined name from the snippet. */
static bool is_hidden(const jf_program *program, const jf_snippet *snippet, const char *name) {
    if (jf_scope_declares(&snippet->scope, name))
        return true;
    if (is_in_builtin(program, snippet))
        return false;
    bool is_declared = is_declared_by(&program->preamble, name);
    for (size_t k = 0; k < program->operator_count; k++)
        is_declared |= is_declared_by(&program->operators[k].preamble, name);
    return is_declared;
}

/* ---- The names that a snippet sees ---- */

static void bind_predefined(const function *at, const char *type, const char *name,
                            const char *value) {
    if (!is_hidden(at->program, at->snippet, name))
        jf_text_printf(at->source, "    %s %s = %s;\n", type, name, value);
}

static void bind_params(const function *at) {
    const jf_record *params = at->snippet->scope.params;
    for (size_t k = 0; k < params->count; k++) {
        const jf_member *param = &params->members[k];
        jf_text_printf(at->source, "    const %s %s%s = jf_p->%s;\n", jf_type_name(param->type),
                       param->is_pointer || param->length > 0 ? "*" : "", param->name, param->name);
    }
}

static void put_component(jf_text *source, size_t index, jf_type type, const char *component) {
    const jf_type stored = jf_stored_type(type);
    if (stored != type)
        jf_text_printf(source, "jf_widen_%s", jf_type_name(type));
    jf_text_printf(source, "(((const %s *)jf_e.jf_input[%zu])[%s]);\n", jf_type_name(stored), index,
                   component);
}

/* `input` is what the snippet calls the program's input `index`. */
static void bind_input(const function *at, const jf_member *input, size_t index) {
    const jf_type given = at->program->inputs.members[index].type;
    const jf_type seen = jf_type_seen(input->type);
    const char *type = jf_type_name(seen);
    if (input->length == 0) {
        jf_text_printf(at->source, "    %s %s = ", type, input->name);
        put_component(at->source, index, given, "0");
    } else if (jf_stored_type(given) == seen) {
        jf_text_printf(at->source, "    const %s *%s = (const %s *)jf_e.jf_input[%zu];\n", type,
                       input->name, type, index);
    } else {
        jf_text_printf(at->source, "    %s %s[%zu];\n    JF_FOR(jf_k, %zu) %s[jf_k] = ", type,
                       input->name, input->length, input->length, input->name);
        put_component(at->source, index, given, "jf_k");
    }
}

static void bind_element(const function *at) {
    const jf_record *inputs = at->snippet->scope.inputs;
    if (at->op != NULL && at->op->takes_complex)
        jf_text_put(at->source, "    const jf_value *x = (const jf_value *)jf_e.jf_input[0];\n");
    else if (at->op != NULL && !at->op->reads_inputs)
        jf_text_printf(at->source, "    %s %s = jf_v;\n", jf_type_name(inputs->members[0].type),
                       inputs->members[0].name);
    else
        for (size_t k = 0; k < inputs->count; k++)
            bind_input(at, &inputs->members[k], k);
    bind_predefined(at, "i64", "i", "jf_at.jf_i");
    bind_predefined(at, "i64", "j", "jf_at.jf_j");
    bind_predefined(at, "i64", "g", "jf_at.jf_g");
}

static void bind_finish(const function *at, const char *operand) {
    const jf_member *only = &at->snippet->scope.operand->members[0];
    if (jf_indexes_operand(at->snippet) && !is_hidden(at->program, at->snippet, "a"))
        jf_text_printf(at->source, "    const %s *a = jf_a.%s;\n", jf_type_name(only->type),
                       only->name);
    else /* no GPU thread could hold a copy of a selection */
        bind_predefined(at,
                        at->program->selected > 0 && at->op == NULL ? "JF_IN(jf_folded)" : operand,
                        "a", "jf_a");
    bind_predefined(at, "i64", "n", "jf_n");
    bind_predefined(at, "i64", "g", "jf_g");
}

static void bind_names(const function *at, const char *operand) {
    bind_params(at);
    switch (at->snippet->scope.stage) {
    case JF_STAGE_MAP:
        bind_element(at);
        break;
    case JF_STAGE_COMBINE:
        bind_predefined(at, operand, "a", "jf_a");
        bind_predefined(at, operand, "b", "jf_b");
        break;
    case JF_STAGE_FINISH:
        bind_finish(at, operand);
        break;
    case JF_STAGE_EMPTY:
        break;
    }
}

/* ---- The snippet's text ---- */

static void put_value(const function *at, size_t index) {
    const jf_assignment *assignment = &at->snippet->assignments[index];
    const bool is_cut = assignment->member != NULL && assignment->cut_from != JF_TYPE_NONE;
    if (is_cut)
        jf_text_printf(at->source, "jf_%s_to_%s(", jf_type_name(assignment->cut_from),
                       jf_type_name(assignment->member->type));
    jf_text_put(at->source, "(");
    jf_put_marked_text(at->source, at->program, at->code, assignment->begin, assignment->end);
    jf_put_mark(at->source, at->program, (jf_mark){at->code, JF_MARK_CLOSE, index});
    jf_text_put(at->source, ")");
    if (assignment->is_array)
        jf_text_printf(at->source, "[%zu + jf_k]", assignment->array_offset);
    jf_text_put(at->source, is_cut ? ")" : "");
}

static void put_assignment(const function *at, size_t index) {
    const jf_assignment *assignment = &at->snippet->assignments[index];
    const jf_member *member = assignment->member;
    const bool is_loop = assignment->is_array || (member != NULL && member->length > 0);
    jf_put_mark(at->source, at->program, (jf_mark){at->code, JF_MARK_ASSIGNMENT, index});
    if (is_loop)
        jf_text_printf(at->source, "JF_FOR(jf_k, %zu) ", assignment->count);
    jf_text_put(at->source, "jf_r");
    if (member != NULL && !at->snippet->scope.target->is_scalar)
        jf_text_printf(at->source, ".%s", member->name);
    if (member != NULL && member->length > 0)
        jf_text_printf(at->source, "[%zu + jf_k]", assignment->first);
    jf_text_put(at->source, " = ");
    put_value(at, index);
    jf_text_put(at->source, ";");
}

/* Where statements set the components of a `map` for named operators, `r` is an array. */
static size_t components_of_r(const function *at) {
    const jf_record *values = &at->program->values;
    return at->snippet->scope.target == values ? values->members[0].length : 0;
}

static void put_statements(const function *at, const char *type) {
    const jf_tokens *code = &at->snippet->tokens;
    const size_t components = components_of_r(at);
    if (components > 0)
        jf_text_printf(at->source, "    jf_value r[%zu] = JF_ZERO;\n    {", components);
    else
        jf_text_printf(at->source, "    %s r = JF_ZERO;\n    {", type);
    jf_put_marked_text(at->source, at->program, at->code, code->first, code->end);
    jf_put_mark(at->source, at->program, (jf_mark){at->code, JF_MARK_CLOSE, 0});
    jf_text_put(at->source, ";}");
    if (components > 0)
        jf_text_printf(at->source, " JF_FOR(jf_k, %zu) jf_r.value[jf_k] = r[jf_k];", components);
}

static void put_signature(jf_text *source, jf_stage stage, const char *name, const char *type,
                          const char *operand) {
    jf_text_printf(source, "\nJF_INLINE %s %s(const jf_params *jf_p", type, name);
    if (stage == JF_STAGE_MAP)
        jf_text_put(source, ", jf_element jf_e, jf_value jf_v, jf_indices jf_at");
    else if (stage == JF_STAGE_COMBINE)
        jf_text_printf(source, ", JF_IN(%s) jf_a, JF_IN(%s) jf_b", operand, operand);
    else if (stage == JF_STAGE_FINISH)
        jf_text_printf(source, ", JF_IN(%s) jf_a, i64 jf_n, i64 jf_g", operand);
    jf_text_put(source, ") {\n");
}

/* An absent `finish` gives its operand, and any other absent snippet zeroes. */
static void put_function(function at, jf_stage stage, const char *name, const char *type,
                         const char *operand) {
    put_signature(at.source, stage, name, type, operand);
    const bool is_given = jf_snippet_is_given(at.snippet);
    const bool returns_r = at.snippet->is_statements && components_of_r(&at) == 0;
    if (!returns_r)
        jf_text_printf(at.source, "    %s jf_r = %s;\n", type,
                       !is_given && stage == JF_STAGE_FINISH ? "jf_a" : "JF_ZERO");
    if (is_given) {
        at.code = jf_program_code_number(at.program, &at.snippet->tokens);
        bind_names(&at, operand);
        if (at.snippet->is_statements)
            put_statements(&at, type);
        for (size_t k = 0; k < at.snippet->assignment_count; k++)
            put_assignment(&at, k);
        jf_put_unmarked(at.source);
    }
    jf_text_printf(at.source, "    return %s;\n}\n", returns_r ? "r" : "jf_r");
}

static void put_operator(jf_text *source, const jf_program *program, size_t index) {
    static const char *const stems[] = {[JF_STAGE_MAP] = "map",
                                        [JF_STAGE_COMBINE] = "combine",
                                        [JF_STAGE_EMPTY] = "empty",
                                        [JF_STAGE_FINISH] = "finish"};
    const jf_operator *op = &program->operators[index];
    const jf_snippet *const snippets[] = {&op->map, &op->combine, &op->empty, &op->finish};
    char acc[32];
    char out[32];
    snprintf(acc, sizeof acc, "jf_acc%zu", index);
    snprintf(out, sizeof out, "jf_out%zu", index);
    for (int stage = op->owner == index ? JF_STAGE_MAP : JF_STAGE_FINISH; stage <= JF_STAGE_FINISH;
         stage++) {
        char name[48];
        snprintf(name, sizeof name, "jf_%s%zu", stems[stage], index);
        put_function((function){source, program, op, snippets[stage], 0}, (jf_stage)stage, name,
                     stage == JF_STAGE_FINISH ? out : acc, acc);
    }
}

static void put_own_snippets(jf_text *source, const jf_program *program) {
    put_function((function){source, program, NULL, &program->where, 0}, JF_STAGE_MAP,
                 "jf_user_where", "bool", NULL);
    put_function((function){source, program, NULL, &program->key, 0}, JF_STAGE_MAP, "jf_user_key",
                 "i64", NULL);
    put_function((function){source, program, NULL, &program->map, 0}, JF_STAGE_MAP, "jf_user_map",
                 "jf_values", NULL);
    put_function((function){source, program, NULL, &program->empty, 0}, JF_STAGE_EMPTY,
                 "jf_user_empty", "jf_folded", NULL);
    put_function((function){source, program, NULL, &program->finish, 0}, JF_STAGE_FINISH,
                 "jf_user_finish", "jf_result", "jf_folded");
}

/* ---- Preambles ---- */

static void put_preambles(jf_text *source, const jf_program *program) {
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++) {
        if (!jf_program_uses_preamble(program, number))
            continue;
        /* What it declares hides the library's macro of that name. */
        for (const jf_token *name = NULL; (name = jf_next_declared(code, name)) != NULL;)
            jf_text_printf(source, "#undef %.*s\n", (int)name->length, name->start);
        jf_put_marked_text(source, program, number, code->first, code->end);
        /* Any unfinished declaration goes wrong here, where the error is still the preamble's. */
        jf_put_mark(source, program, (jf_mark){number, JF_MARK_CLOSE, 0});
        jf_text_printf(source, "static const int jf_end_of_preamble%zu = 0;", number);
        jf_put_unmarked(source);
    }
}

/* Code that the translator could not read has a syntax error, which the compiler reports first. If
 * it finds none, the code must still not run, since it lacks its checks. */
static void put_error_for_unread(jf_text *source, const jf_program *program) {
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++) {
        if (code->unread == NULL)
            continue;
        jf_put_mark(source, program, (jf_mark){number, JF_MARK_UNREAD, 0});
        jf_text_put(source, "typedef char jf_unread[-1];\n");
    }
}

void jf_put_functions(jf_text *source, const jf_program *program, bool is_cuda) {
    jf_put_library(source, program);
    jf_text_put(source, "\n/* ======== the spec's code ======== */\n\n");
    if (is_cuda)
        jf_text_put(source, "namespace jf_user {\n");

    /* Built-ins come first, out of reach of the user's names. */
    for (size_t k = 0; k < program->operator_count; k++)
        if (program->operators[k].is_builtin)
            put_operator(source, program, k);
    put_preambles(source, program);
    for (size_t k = 0; k < program->operator_count; k++)
        if (!program->operators[k].is_builtin)
            put_operator(source, program, k);
    put_own_snippets(source, program);
    put_error_for_unread(source, program);
    if (is_cuda)
        jf_text_put(source, "} // namespace jf_user\n");
}
