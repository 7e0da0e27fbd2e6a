/* A piece of the user's text, and where it came from, so that an error can point into it. */
#ifndef JF_SPEC_PASSAGE_H
#define JF_SPEC_PASSAGE_H

#include "base/error.h"

typedef struct jf_passage {
    const char *text;  /* NULL if the user gave none */
    const char *field; /* such as "combine"; NULL for the whole of a file */
    const char *file;  /* NULL unless it came from one */
    size_t line;       /* in that file, of the first character, counted from 0 */
    size_t column;
} jf_passage;

/* Of a byte in a passage, counted from 0. */
typedef struct jf_place {
    size_t line, column;
} jf_place;

jf_place jf_passage_place(const jf_passage *passage, size_t offset);

/* The byte at a place, or the nearest one before it. */
size_t jf_passage_offset(const jf_passage *passage, jf_place place);

/* Sets the error to the place, the message, the user's line, and a caret under byte `offset`. */
void jf_set_error_at(const jf_passage *passage, size_t offset, const char *format, ...)
    JF_PRINTF(3);

#define jf_refuse(passage, offset, ...)                                                            \
    (jf_set_error_at(passage, offset, __VA_ARGS__), JF_ERROR_SPEC)

#endif
