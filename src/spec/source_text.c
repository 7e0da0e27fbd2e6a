#include "spec/source_text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

/* Of a longer line, an error shows this many bytes on each side of the fault. */
enum {
    EXCERPT_REACH = 72
};

jf_place jf_source_text_place(const jf_source_text *source_text, size_t offset) {
    jf_place place = {0, 0};
    for (size_t at = 0; at < offset; at++)
        place = source_text->text[at] == '\n' ? (jf_place){place.line + 1, 0}
                                              : (jf_place){place.line, place.column + 1};
    return place;
}

size_t jf_source_text_offset(const jf_source_text *source_text, jf_place place) {
    const char *line = source_text->text;
    for (; place.line > 0 && strchr(line, '\n') != NULL; place.line--)
        line = strchr(line, '\n') + 1;
    const size_t length = strcspn(line, "\n");
    return (size_t)(line - source_text->text) + JF_MIN(place.column, length);
}

static bool continues_character(char byte) {
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static void describe_place(const jf_source_text *source_text, jf_place place, char *text,
                           size_t size) {
    const size_t line = 1 + source_text->line + place.line;
    const size_t column = 1 + place.column + (place.line == 0 ? source_text->column : 0);
    if (source_text->file == NULL)
        snprintf(text, size, "%s:%zu:%zu", source_text->field, line, column);
    else if (source_text->field == NULL)
        snprintf(text, size, "%s:%zu:%zu", source_text->file, line, column);
    else
        snprintf(text, size, "%s:%zu:%zu: %s", source_text->file, line, column, source_text->field);
}

/* Copies the line around `fault`, with control characters blanked. Returns the caret's column. */
static int copy_excerpt(const char *fault, size_t column, char *excerpt) {
    const char *begin = fault - JF_MIN(column, EXCERPT_REACH);
    const size_t rest = strcspn(fault, "\n");
    const char *end = fault + JF_MIN(rest, EXCERPT_REACH);
    while (begin < fault && (continues_character(*begin) || *begin == ' ' || *begin == '\t'))
        begin++;
    while (end > fault && continues_character(*end))
        end--;

    int caret = 0;
    for (const char *at = begin; at < end; at++) {
        *excerpt++ = (char)((unsigned char)*at < ' ' ? ' ' : *at);
        caret += at < fault && !continues_character(*at);
    }
    *excerpt = '\0';
    return caret;
}

void jf_set_error_at(const jf_source_text *source_text, size_t offset, const char *format, ...) {
    char message[JF_MESSAGE_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    const jf_place place = jf_source_text_place(source_text, offset);
    char heading[JF_MESSAGE_CAPACITY / 4];
    describe_place(source_text, place, heading, sizeof heading);
    char excerpt[2 * EXCERPT_REACH + 1];
    const int caret = copy_excerpt(source_text->text + offset, place.column, excerpt);
    jf_set_error("%s: %s\n    %s\n    %*s^", heading, message, excerpt, caret, "");
}
