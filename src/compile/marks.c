#include "compile/marks.h"

#include <stdlib.h>
#include <string.h>

/* Past this, a column is given up: a line of many values would take its length squared. */
enum {
    LONGEST_INDENT = 1000
};

void jf_put_mark(jf_text *source, const jf_program *program, jf_mark mark) {
    jf_text_printf(source, "\n#line 1 \"<%zu:%s%c%zu>\"\n", mark.code,
                   jf_program_code(program, mark.code, NULL)->source_text.field, (char)mark.kind,
                   mark.assignment);
}

static jf_source_text translated(const jf_tokens *code) {
    return (jf_source_text){.text = code->translation};
}

void jf_put_marked_text(jf_text *source, const jf_program *program, size_t number,
                        const jf_token *begin, const jf_token *end) {
    const jf_tokens *code = jf_program_code(program, number, NULL);
    const jf_source_text text = translated(code);
    const size_t start = code->translated_starts[begin - code->first];
    const jf_place place = jf_source_text_place(&text, start);
    jf_text_printf(source, "\n#line %zu \"<%zu:%s>\"\n%*s%.*s\n", place.line + 1, number,
                   code->source_text.field, place.column <= LONGEST_INDENT ? (int)place.column : 0,
                   "", (int)(code->translated_starts[end - code->first] - start),
                   text.text + start);
}

size_t jf_offset_of_marked(const jf_tokens *code, jf_place place) {
    const jf_source_text text = translated(code);
    const size_t offset = jf_source_text_offset(&text, place);
    const jf_token *token = code->first;
    while (token < code->end && code->translated_starts[token + 1 - code->first] <= offset)
        token++;
    return token < code->end ? jf_token_offset(code, token)
                             : jf_token_offset(code, token - 1) + token[-1].length;
}

void jf_put_unmarked(jf_text *source) {
    jf_text_put(source, "\n#line 1 \"<generated>\"\n");
}

const char *jf_read_mark(const char *text, jf_mark *mark) {
    char *at = NULL;
    if (text[0] != '<')
        return NULL;
    *mark = (jf_mark){.code = strtoul(text + 1, &at, 10)};
    if (at == text + 1 || *at != ':')
        return NULL;
    at += strcspn(at, ">=?;\n");
    mark->kind = (jf_mark_kind)*at;
    if (*at == JF_MARK_ASSIGNMENT || *at == JF_MARK_UNREAD || *at == JF_MARK_CLOSE)
        mark->assignment = strtoul(at + 1, &at, 10);
    return *at == '>' ? at + 1 : NULL;
}
