#include "spec/traits.h"

#include <string.h>

static bool is_exact(const jf_operator *op, jf_type values) {
    const jf_token name = {.start = op->name, .length = strlen(op->name)};
    return op->is_builtin &&
           (jf_token_is_one_of(&name, " min max absmax count any all bit_and bit_or bit_xor ") ||
            (!jf_type_is_float(values) &&
             jf_token_is_one_of(&name, " sum prod norm1 compensated_sum ")));
}

/* A macro of the preamble may name the position, or paste its name together. */
static bool may_see_position(const jf_tokens *code) {
    for (const jf_token *token = code->first; token < code->end; token++)
        if (jf_token_is_one_of(token, " i j # "))
            return true;
    return false;
}

bool jf_program_is_exact(const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (!is_exact(&program->operators[k], program->variables.type[JF_VARIABLE_T]))
            return false;
    return program->inputs.count > 0 && !may_see_position(&program->where.tokens) &&
           !may_see_position(&program->map.tokens) && !may_see_position(&program->preamble);
}
