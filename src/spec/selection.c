#include "spec/selection.h"

#include <stdlib.h>

jf_status jf_read_selection(const jf_tokens *list, const jf_token *name, bool is_builtin,
                            size_t count, size_t *selected) {
    const bool has_brackets = jf_token_is(name + 1, "(");
    if (!is_builtin || !jf_token_is_one_of(name, " top bottom "))
        return has_brackets ? jf_refuse_token(list, name + 1,
                                              "expected ',' between operators; an expression "
                                              "belongs in 'map' or 'combine'")
                            : JF_OK;
    if (!has_brackets)
        return jf_refuse_token(list, name, "say how many, as in '%.*s(10)'", JF_TOKEN_TEXT(name));
    const jf_token *number = name + 2;
    char *end = NULL;
    *selected = number->kind == JF_TOKEN_NUMBER ? strtoull(number->start, &end, 10) : 0;
    if (*selected < 1 || *selected > JF_MOST_SELECTED || end != number->start + number->length ||
        number + 1 != name[1].partner)
        return jf_refuse_token(list, number, "the k of '%.*s(k)' is a whole number from 1 to %d",
                               JF_TOKEN_TEXT(name), JF_MOST_SELECTED);
    if (count > 1)
        return jf_refuse_token(list, name, "'%.*s' can't be fused: give it a spec of its own",
                               JF_TOKEN_TEXT(name));
    return JF_OK;
}

jf_status jf_lay_out_selection(jf_program *program, jf_record *acc) {
    const jf_type t = program->variables.type[JF_VARIABLE_T];
    if (!program->values.is_scalar)
        return jf_refuse(&program->map.tokens.source_text, 0,
                         "'%s' ranks one value of each element, but this gives %zu",
                         program->operators[0].name, jf_record_components(&program->values));
    JF_TRY(
        jf_record_add(&program->arena, acc, (jf_member){"value", t, .length = program->selected}));
    return jf_record_add(&program->arena, acc,
                         (jf_member){"at", JF_TYPE_I64, .length = program->selected});
}

jf_status jf_check_selection(const jf_program *program) {
    if (program->selected == 0)
        return JF_OK;
    if (jf_snippet_is_given(&program->empty))
        return jf_refuse(&program->empty.tokens.source_text, 0,
                         "'%s' takes no 'empty': a slot with no element has -1 in 'at'",
                         program->operators[0].name);
    if (jf_snippet_is_given(&program->finish) && program->result->size > JF_MAX_RECORD_SIZE)
        return jf_refuse(&program->finish.tokens.source_text, 0,
                         "with no 'out', 'finish' gives the whole list, which is past its limit of "
                         "1 KiB: declare what it gives in 'out'");
    return JF_OK;
}
