/* Arrays as they lie in files, and NumPy's broadcasting between them. */
#ifndef JITFOLD_COMMAND_ARRAY_H
#define JITFOLD_COMMAND_ARRAY_H

#include "files/file.h"

enum {
    /* Some of the last may yet become an element's components. */
    MOST_AXES = JF_MAX_DIMS + 4,
    LONGEST_NAME = 127
};

/* A file is a run of records, and an array has an element in each: all of it, or one field. */
typedef struct array {
    file *source;
    char field[LONGEST_NAME + 1]; /* the name of its input, if a snippet gives it one */
    bool is_text;                 /* it has ranks among strings; see mentions.h */
    jf_type type;
    size_t components; /* that the file gives each element, as for complex numbers; else 0 */
    bool is_complex;   /* they are real and imaginary parts, by turns */
    bool is_swapped;   /* its byte order is not this machine's */
    int64_t start, record_size, field_offset;

    size_t ndim;
    int64_t shape[MOST_AXES], strides[MOST_AXES];
} array;

/* Of records that are one element each. A complex type becomes two components. */
void array_set_type(array *of, jf_type type);

/* As specs call it. */
const char *array_type_name(const array *of);

int64_t array_count(const array *of);

/* Gives strides with no gaps between records, the last axis fastest unless `is_column_major`. */
void array_pack(array *of, bool is_column_major);

/* Whether the elements lie in row-major order, one in each record. */
bool array_is_in_order(const array *of);

/* As a jf_read_function does. Each puts the bytes in this machine's order, the first in place. */
void array_unswap(const array *of, void *bytes, size_t size);
int array_read(const array *of, int64_t offset, size_t size, void *to);

/* Every scalar, in row-major order, in memory that the caller frees. */
outcome array_load(const array *of, void **values, size_t *size);

/* Makes each element as long as the input's, from the last axes if need be. If they are not
 * adjacent, the array moves to `own`, a file that the caller closes. */
outcome array_take_components(array *of, const jf_field *input, file *own);

/* Gives all the arrays one shape, with stride zero where an axis is stretched. */
outcome arrays_broadcast(array *arrays, size_t count);

#endif
