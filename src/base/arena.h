/* Allocations that are all freed together, so that a parser can fail anywhere and leak nothing. */
#ifndef JF_BASE_ARENA_H
#define JF_BASE_ARENA_H

#include "base/error.h"

/* Starts zeroed. */
typedef struct jf_arena {
    struct jf_arena_block *newest;
} jf_arena;

/* Zeroed memory. These three give NULL if there is none. */
void *jf_arena_array(jf_arena *arena, size_t count, size_t size);
char *jf_arena_string(jf_arena *arena, const char *start, size_t length);
char *jf_arena_printf(jf_arena *arena, const char *format, ...) JF_PRINTF(2);

void jf_arena_free(jf_arena *arena);

#endif
