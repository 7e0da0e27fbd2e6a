#include "spec/traits.h"

#include <string.h>

#include "base/numbers.h"

/* ---- Operators ---- */

static bool has_tokens(const jf_tokens *tokens, const char *const *texts, size_t count) {
    if ((size_t)(tokens->end - tokens->first) != count)
        return false;
    for (size_t k = 0; k < count; k++)
        if (!jf_token_is(tokens->first + k, texts[k]))
            return false;
    return true;
}

bool jf_operator_adds(const jf_operator *op) {
    static const char *const plus[] = {"a", "+", "b"};
    static const char *const wrapping[] = {"wrapping_add", "(", "a", ",", "b", ")"};
    return op->acc.is_scalar &&
           (has_tokens(&op->combine.tokens, plus, JF_COUNT_OF(plus)) ||
            (op->is_builtin && has_tokens(&op->combine.tokens, wrapping, JF_COUNT_OF(wrapping))));
}

static bool is_builtin_among(const jf_operator *op, const char *names) {
    const jf_token name = {.start = op->name, .length = strlen(op->name)};
    return op->is_builtin && jf_token_is_one_of(&name, names);
}

jf_law jf_law_of(const jf_program *program, const jf_operator *op) {
    const bool of_floats = jf_type_is_float(program->variables.type[JF_VARIABLE_T]);
    if (is_builtin_among(op, " count "))
        return JF_LAW_COUNTS;
    if (is_builtin_among(op, " argmin argmax nanargmin nanargmax "))
        return JF_LAW_BY_INDEX;
    if (is_builtin_among(op, " top bottom "))
        return JF_LAW_SELECTS;
    if (is_builtin_among(op, " exact_sum "))
        return of_floats ? JF_LAW_EXACT_SUM : JF_LAW_COMMUTES;
    if (!op->is_said_exact &&
        !is_builtin_among(
            op, " min max nanmin nanmax nancount absmax any all bit_and bit_or bit_xor ") &&
        (of_floats || !is_builtin_among(op, " sum prod nansum nanprod norm1 compensated_sum ")))
        return JF_LAW_ORDERED;
    return jf_operator_adds(op) && !jf_type_is_float(op->acc.members[0].type) &&
                   op->acc.size >= sizeof(int32_t)
               ? JF_LAW_ADDS
               : JF_LAW_COMMUTES;
}

bool jf_program_finds_extreme(const jf_program *program) {
    const jf_operator *op = &program->operators[0];
    return op->acc.size == program->acc_size && is_builtin_among(op, " argmin argmax ");
}

bool jf_program_associates_exactly(const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (jf_law_of(program, &program->operators[k]) == JF_LAW_ORDERED)
            return false;
    return true;
}

static bool takes_any_order(const jf_program *program) {
    return jf_program_associates_exactly(program) && program->selected == 0;
}

/* ---- Names ---- */

/* A macro of the preamble may paste a name together. */
static bool may_name(const jf_tokens *code, const char *name) {
    for (const jf_token *token = code->first; token < code->end; token++)
        if (jf_token_is(token, name) || (jf_token_is(token, "#") && jf_token_is(token + 1, "#")))
            return true;
    return false;
}

static bool is_in_fold(const jf_program *program, const jf_snippet *snippet) {
    return snippet != &program->key &&
           (snippet != &program->where || jf_program_has_holes(program));
}

/* Of the snippets of one stage, and of the user's preambles, whose macros those may use. */
static bool stage_may_name(const jf_program *program, jf_stage stage, const char *name) {
    const jf_snippet *snippet = NULL;
    const jf_tokens *code = NULL;
    for (size_t k = 0; (code = jf_program_code(program, k, &snippet)) != NULL; k++)
        if ((snippet != NULL ? snippet->scope.stage == stage && is_in_fold(program, snippet)
                             : jf_program_uses_preamble(program, k)) &&
            may_name(code, name))
            return true;
    return false;
}

bool jf_program_may_see_index(const jf_program *program) {
    return stage_may_name(program, JF_STAGE_MAP, "i");
}

bool jf_program_may_see_indices(const jf_program *program) {
    return jf_program_may_see_index(program) || stage_may_name(program, JF_STAGE_MAP, "j") ||
           stage_may_name(program, JF_STAGE_MAP, "g");
}

bool jf_program_may_see_output(const jf_program *program) {
    return stage_may_name(program, JF_STAGE_MAP, "g") ||
           stage_may_name(program, JF_STAGE_FINISH, "g");
}

/* An operator that takes the values has an `x` of its own, which is not the program's. */
bool jf_program_may_see_input(const jf_program *program, size_t input) {
    const char *name = program->inputs.members[input].name;
    bool may = may_name(&program->map.tokens, name) || may_name(&program->preamble, name) ||
               (jf_program_has_holes(program) && may_name(&program->where.tokens, name));
    for (const jf_operator *op = program->operators;
         op < program->operators + program->operator_count; op++) {
        may |= !op->is_builtin && may_name(&op->preamble, name);
        if (op->reads_inputs && input < op->inputs.count)
            may |= stage_may_name(program, JF_STAGE_MAP, op->inputs.members[input].name);
    }
    return may;
}

bool jf_program_allows_tables(const jf_program *program) {
    return takes_any_order(program) && !stage_may_name(program, JF_STAGE_MAP, "j");
}

bool jf_keying_may_name(const jf_program *program, const char *name) {
    return may_name(&program->key.tokens, name) || may_name(&program->where.tokens, name);
}

bool jf_program_is_exact(const jf_program *program) {
    return program->inputs.count > 0 && jf_program_allows_tables(program) &&
           !jf_program_may_see_index(program) && !jf_keying_may_name(program, "i") &&
           !jf_keying_may_name(program, "j");
}
