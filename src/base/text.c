#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

char *jf_text_extend(jf_text *text, size_t length) {
    if (text->failed)
        return NULL;
    const size_t needed = text->length + length + 1;
    if (text->data == NULL || needed > text->capacity) {
        const size_t capacity = JF_MAX(needed, 2 * text->capacity + 256);
        char *data = realloc(text->data, capacity);
        if (data == NULL) {
            text->failed = true;
            return NULL;
        }
        text->data = data;
        text->capacity = capacity;
    }
    char *room = text->data + text->length;
    text->length += length;
    room[length] = '\0';
    return room;
}

void jf_text_append(jf_text *text, const void *bytes, size_t length) {
    char *room = jf_text_extend(text, length);
    if (room != NULL && length > 0)
        memcpy(room, bytes, length);
}

void jf_text_put(jf_text *text, const char *string) {
    jf_text_append(text, string, strlen(string));
}

void jf_text_printf(jf_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *room = jf_text_extend(text, length);
    if (room == NULL)
        return;
    va_start(arguments, format);
    vsnprintf(room, length + 1, format, arguments);
    va_end(arguments);
}

void jf_text_shorten(jf_text *text, size_t length) {
    char *less = 4 * (length + 1) < text->capacity ? realloc(text->data, length + 1) : NULL;
    if (less != NULL)
        *text = (jf_text){less, .capacity = length + 1, .failed = text->failed};
    text->length = length;
    text->data[length] = '\0';
}

const char *jf_text_string(const jf_text *text) {
    return text->data != NULL ? text->data : "";
}

jf_status jf_text_status(const jf_text *text) {
    return text->failed ? jf_out_of_memory() : JF_OK;
}

void jf_text_free(jf_text *text) {
    free(text->data);
    *text = (jf_text){0};
}

const char *jf_next_line(const char *line) {
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}
