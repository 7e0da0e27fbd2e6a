/* A file of keys or offsets. It may hold integers of any type, bools, or floats that are all whole,
 * as numpy.savetxt writes them. */
#ifndef JITFOLD_COMMAND_INTEGERS_H
#define JITFOLD_COMMAND_INTEGERS_H

#include "files/table.h"

/* Messages start with `flag`. Close the table even if this fails. */
outcome open_integers(const char *flag, const char *path, table *opened);

static inline bool holds_floats(const array *numbers) {
    return numbers->type == JF_TYPE_F32 || numbers->type == JF_TYPE_F64;
}

/* -1 if none is larger. A u64 that no i64 holds counts as the largest that one does. */
outcome find_largest(const array *numbers, int64_t *largest);

/* As a jf_read_function does, from an array of i64 with an element for each record of the file. */
int read_integers(const array *numbers, int64_t offset, size_t size, void *to);

#endif
