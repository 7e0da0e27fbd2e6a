/* A piece of the user's text, and where it came from, so that an error can point into it. */
#ifndef JF_SPEC_SOURCE_TEXT_H
#define JF_SPEC_SOURCE_TEXT_H

#include "base/error.h"

typedef struct jf_source_text {
    const char *text;  /* NULL if the user gave none */
    const char *field; /* such as "combine"; NULL for the whole of a file */
    const char *file;  /* NULL unless it came from one */
    size_t line;       /* in that file, of the first character, counted from 0 */
    size_t column;
} jf_source_text;

/* Of a byte in a source text, counted from 0. */
typedef struct jf_place {
    size_t line, column;
} jf_place;

jf_place jf_source_text_place(const jf_source_text *source_text, size_t offset);

/* The byte at a place, or the nearest one before it. */
size_t jf_source_text_offset(const jf_source_text *source_text, jf_place place);

/* Sets the error to the place, the message, the user's line, and a caret under byte `offset`. */
void jf_set_error_at(const jf_source_text *source_text, size_t offset, const char *format, ...)
    JF_PRINTF(3);

#define jf_refuse(source_text, offset, ...)                                                        \
    (jf_set_error_at(source_text, offset, __VA_ARGS__), JF_ERROR_SPEC)

#endif
