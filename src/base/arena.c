#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct jf_arena_block {
    struct jf_arena_block *older;
    max_align_t payload[];
};

void *jf_arena_array(jf_arena *arena, size_t count, size_t size) {
    struct jf_arena_block *block = calloc(1, sizeof *block + count * size);
    if (block == NULL)
        return NULL;
    block->older = arena->newest;
    arena->newest = block;
    return block->payload;
}

char *jf_arena_string(jf_arena *arena, const char *start, size_t length) {
    char *copy = jf_arena_array(arena, length + 1, 1);
    if (copy != NULL)
        memcpy(copy, start, length);
    return copy;
}

char *jf_arena_printf(jf_arena *arena, const char *format, ...) {
    char *formatted = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = jf_arena_string(arena, formatted, (size_t)length);
    free(formatted);
    return copy;
}

void jf_arena_free(jf_arena *arena) {
    while (arena->newest != NULL) {
        struct jf_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
