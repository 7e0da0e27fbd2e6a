#include "spec/traits.h"

#include <string.h>

static bool is_exact(const jf_operator *op, jf_type values) {
    const jf_token name = {.start = op->name, .length = strlen(op->name)};
    return op->is_builtin &&
           (jf_token_is_one_of(&name, " min max absmax count any all bit_and bit_or bit_xor ") ||
            (!jf_type_is_float(values) &&
             jf_token_is_one_of(&name, " sum prod norm1 compensated_sum ")));
}

/* A macro of the preamble may paste a name together. */
static bool may_name(const jf_tokens *code, const char *names) {
    for (const jf_token *token = code->first; token < code->end; token++)
        if (jf_token_is_one_of(token, names) || jf_token_is(token, "#"))
            return true;
    return false;
}

static bool any_code_may_name(const jf_program *program, const char *names) {
    const jf_tokens *code = NULL;
    for (size_t k = 0; (code = jf_program_code(program, k, NULL)) != NULL; k++)
        if (may_name(code, names))
            return true;
    return false;
}

bool jf_program_may_see_index(const jf_program *program) {
    return any_code_may_name(program, " i ");
}

bool jf_program_may_see_output(const jf_program *program) {
    return any_code_may_name(program, " g ");
}

bool jf_program_finds_extreme(const jf_program *program) {
    const jf_operator *op = &program->operators[0];
    const jf_token name = {.start = op->name, .length = strlen(op->name)};
    return op->is_builtin && op->acc.size == program->acc_size &&
           jf_token_is_one_of(&name, " argmin argmax ");
}

bool jf_program_is_exact(const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (!is_exact(&program->operators[k], program->variables.type[JF_VARIABLE_T]))
            return false;
    return program->inputs.count > 0 && !may_name(&program->where.tokens, " i j ") &&
           !may_name(&program->map.tokens, " i j ") && !may_name(&program->preamble, " i j ");
}
