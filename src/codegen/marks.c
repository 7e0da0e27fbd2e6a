#include "codegen/marks.h"

#include <stdlib.h>
#include <string.h>

/* Past this, a column is given up: a line of many values would take its length squared. */
enum {
    LONGEST_INDENT = 1000
};

void jf_put_mark(jf_text *source, const jf_program *program, jf_mark mark) {
    jf_text_printf(source, "\n#line 1 \"<%zu:%s%c%zu>\"\n", mark.code,
                   jf_program_code(program, mark.code, NULL)->passage.field, (char)mark.kind,
                   mark.assignment);
}

/* Compilers disagree on how wide a tab is. Inside quotes it is data, and must stay. */
static void put_without_tabs(jf_text *source, const char *begin, const char *end) {
    char *copy = jf_text_extend(source, (size_t)(end - begin));
    char quote = '\0';
    for (const char *at = begin; copy != NULL && at < end; at++) {
        if (*at == '\n' || (*at == quote && at[-1] != '\\'))
            quote = '\0';
        else if (quote == '\0' && (*at == '"' || *at == '\''))
            quote = *at;
        *copy++ = (char)(*at == '\t' && quote == '\0' ? ' ' : *at);
    }
}

void jf_put_marked_text(jf_text *source, const jf_program *program, size_t code, const char *begin,
                        const char *end) {
    const jf_passage *passage = &jf_program_code(program, code, NULL)->passage;
    const jf_place place = jf_passage_place(passage, (size_t)(begin - passage->text));
    jf_text_printf(source, "\n#line %zu \"<%zu:%s>\"\n%*s", place.line + 1, code, passage->field,
                   place.column <= LONGEST_INDENT ? (int)place.column : 0, "");
    put_without_tabs(source, begin, end);
    /* A comment that ends in a backslash swallows this line rather than one of ours. */
    jf_text_put(source, "\n");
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
    at += strcspn(at, ">=!~;\n");
    mark->kind = (jf_mark_kind)*at;
    if (*at == JF_MARK_ASSIGNMENT || *at == JF_MARK_GUARD || *at == JF_MARK_WIDTH ||
        *at == JF_MARK_CLOSE)
        mark->assignment = strtoul(at + 1, &at, 10);
    return *at == '>' ? at + 1 : NULL;
}
