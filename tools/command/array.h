/* Arrays that were read from files, and NumPy's broadcasting between them. */
#ifndef JITFOLD_COMMAND_ARRAY_H
#define JITFOLD_COMMAND_ARRAY_H

#include <stdbool.h>

#include "report.h"

/* A file's bytes. Writing to them leaves the file as it is. Starts zeroed. */
typedef struct contents {
    char *bytes;
    size_t size;
    bool is_mapped;
} contents;

typedef struct array {
    const char *name; /* for messages */
    contents file;
    char *data;
    jf_type type;
    size_t ndim;
    int64_t shape[JF_MAX_DIMS];
    int64_t strides[JF_MAX_DIMS];
} array;

/* "-" is standard input. Close the array even if this fails. */
outcome array_open(const char *path, array *opened);
void array_close(array *opened);

int64_t array_count(const array *of);

/* Gives strides with no gaps, the last axis fastest unless `is_column_major`. */
void array_pack(array *of, bool is_column_major);

/* Moves the elements to new, aligned memory in row-major order. */
outcome array_repack(array *of);

/* Drops the last axes, which must hold the `components` of one element. */
outcome array_take_components(array *of, const char *input, size_t components);

/* Gives all the arrays one shape, with stride zero where an axis is stretched. */
outcome arrays_broadcast(array *arrays, size_t count);

#endif
