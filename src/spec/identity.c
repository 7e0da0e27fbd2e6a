#include "spec/identity.h"

#include <string.h>

#include "base/text.h"

static void put_record(jf_text *text, const jf_record *record) {
    for (size_t k = 0; k < record->count; k++) {
        const jf_member *member = &record->members[k];
        jf_text_printf(text, "%s%s %s %zu,", jf_type_name(member->type),
                       member->is_pointer ? "*" : "", record->is_scalar ? "" : member->name,
                       member->length);
    }
    jf_text_put(text, "\n");
}

/* Where a space between two tokens changes what they mean. */
static bool are_one_word(const jf_token *token, const jf_token *next) {
    static const char operators[] = " ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= -> ## ";
    if (next->kind != JF_TOKEN_SYMBOL || token->start + token->length != next->start)
        return false;
    if (token->kind != JF_TOKEN_SYMBOL)
        return token->in_directive && *next->start == '(' && jf_token_is(token - 1, "define");
    return strstr(operators, (char[]){' ', *token->start, *next->start, ' ', '\0'}) != NULL;
}

static bool ends_directive(const jf_token *token, const jf_token *next) {
    const char *gap = token->start + token->length;
    const char *line_end =
        next->kind != JF_TOKEN_END ? memchr(gap, '\n', (size_t)(next->start - gap)) : NULL;
    return token->in_directive && line_end != NULL && line_end[-1] != '\\';
}

static void put_code(jf_text *text, const jf_tokens *code) {
    for (const jf_token *token = code->first; token != code->end; token++) {
        jf_text_append(text, token->start, token->length);
        jf_text_put(text, are_one_word(token, token + 1)     ? ""
                          : ends_directive(token, token + 1) ? "\r"
                                                             : " ");
    }
    jf_text_put(text, "\n");
}

/* A built-in's text may be rewritten, as long as its accumulator's fields mean the same. */
static void put_operator(jf_text *text, const jf_operator *op) {
    put_record(text, &op->acc);
    if (op->is_builtin) {
        jf_text_printf(text, "%s %zu\n", op->name, op->copies);
        return;
    }
    jf_text_printf(text, "%zu\n", op->copies);
    put_record(text, &op->inputs);
    put_code(text, &op->preamble);
    put_code(text, &op->map.tokens);
    put_code(text, &op->combine.tokens);
    put_code(text, &op->empty.tokens);
    put_code(text, &op->finish.tokens);
}

static void put_spec(jf_text *text, const jf_program *program) {
    jf_text_printf(text, "%zu%s\n", jf_type_size(program->kept_type),
                   program->departs_from_c ? " untyped" : "");
    put_record(text, &program->inputs);
    put_record(text, &program->params);
    put_record(text, &program->values);
    put_record(text, program->result);
    put_code(text, &program->preamble);
    put_code(text, &program->where.tokens);
    put_code(text, &program->map.tokens);
    put_code(text, &program->empty.tokens);
    put_code(text, &program->finish.tokens);
    for (size_t k = 0; k < program->operator_count; k++)
        put_operator(text, &program->operators[k]);
}

jf_status jf_identify(const jf_program *program, const void *params, jf_identity *identity) {
    jf_text text = {0};
    put_spec(&text, program);
    const size_t spec_length = text.length;
    for (size_t k = 0; k < program->params.count; k++) {
        const jf_member *param = &program->params.members[k];
        if (!param->is_pointer)
            jf_text_append(&text, (const char *)params + param->offset, jf_member_size(param));
    }
    const jf_status status = jf_text_status(&text);
    if (status == JF_OK)
        *identity =
            (jf_identity){jf_hash_bytes(text.data, spec_length),
                          jf_hash_bytes(text.data + spec_length, text.length - spec_length)};
    jf_text_free(&text);
    return status;
}
