/* Lays out an entry of a table; templates/prelude/entries.h has the terms. */
#ifndef JF_KERNEL_ENTRIES_H
#define JF_KERNEL_ENTRIES_H

#include "base/text.h"
#include "spec/program.h"

/* All in words of 32 bits. */
typedef struct jf_entry_shape {
    size_t words, shared_words; /* in global and in shared memory, where the count is shorter */
    size_t lock_at, count_at, shared_count_at;
    bool locks, counts;
    bool sums_exactly; /* some cell is an exact sum of floats */
    bool is_light;     /* a few atomics add to it */
} jf_entry_shape;

/* For a program that allows tables. */
jf_entry_shape jf_shape_entry(const jf_program *program);

/* The list of its cells, and the settings that go with it. */
void jf_put_entry(jf_text *source, const jf_program *program);

#endif
