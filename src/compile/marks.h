/* `#line` marks tell the compiler whose text it is reading, so that its errors can be shown in the
 * user's own. The file name in a mark is `<3:combine>` for the text of source text 3, as numbered
 * by jf_program_code. For the code around one of its assignments it is `<3:combine=0>`, with `=` or
 * `;` for the part. No path is in it, so a spec has one cache key wherever its file lies. */
#ifndef JF_COMPILE_MARKS_H
#define JF_COMPILE_MARKS_H

#include "base/text.h"
#include "spec/program.h"

typedef enum jf_mark_kind {
    JF_MARK_TEXT = '>',
    JF_MARK_ASSIGNMENT = '=', /* what comes before the value */
    JF_MARK_UNREAD = '?',     /* an error of ours, for code that the translator could not read */
    JF_MARK_CLOSE = ';'       /* what comes after the value, or after the whole source text */
} jf_mark_kind;

typedef struct jf_mark {
    size_t code;
    jf_mark_kind kind;
    size_t assignment; /* past the last one for the whole source text */
} jf_mark;

/* Starts a line of generated code that belongs to the user's text. */
void jf_put_mark(jf_text *source, const jf_program *program, jf_mark mark);

/* Puts the translation of the tokens [begin, end), at its own line and column. */
void jf_put_marked_text(jf_text *source, const jf_program *program, size_t number,
                        const jf_token *begin, const jf_token *end);

/* The byte of the user's text that a place in its translation came from. */
size_t jf_offset_of_marked(const jf_tokens *code, jf_place place);

/* What follows is nobody's but ours. */
void jf_put_unmarked(jf_text *source);

/* Reads a mark's file name. Returns what follows it, or NULL if `text` starts with no such name. */
const char *jf_read_mark(const char *text, jf_mark *mark);

#endif
