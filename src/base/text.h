/* A growing buffer of text or bytes. Running out of memory is remembered rather than returned, so
 * that a long run of appends needs one check, at its end. */
#ifndef JF_BASE_TEXT_H
#define JF_BASE_TEXT_H

#include <stdbool.h>

#include "base/error.h"

/* Starts zeroed. Once anything is appended, `data` ends in a NUL that `length` does not count. */
typedef struct jf_text {
    char *data;
    size_t length;
    size_t capacity;
    bool failed;
} jf_text;

/* Adds `length` bytes for the caller to fill. NULL if there is no memory. */
char *jf_text_extend(jf_text *text, size_t length);

void jf_text_append(jf_text *text, const void *bytes, size_t length);
void jf_text_put(jf_text *text, const char *string);
void jf_text_printf(jf_text *text, const char *format, ...) JF_PRINTF(2);

/* Keeps the first `length` bytes, and gives back the room of the rest if it can. */
void jf_text_shorten(jf_text *text, size_t length);

/* Never NULL. */
const char *jf_text_string(const jf_text *text);

jf_status jf_text_status(const jf_text *text);

/* Leaves the text empty and ready for use. */
void jf_text_free(jf_text *text);

/* In any string: the start of the next line, or else the NUL. */
const char *jf_next_line(const char *line);

#endif
