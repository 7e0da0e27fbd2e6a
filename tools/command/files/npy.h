/* NumPy's .npy format: a magic string, a version, a Python dict as text, then the elements. */
#ifndef JITFOLD_COMMAND_NPY_H
#define JITFOLD_COMMAND_NPY_H

#include "files/table.h"

/* Also true of a file that ends inside the magic string. */
bool is_npy(const file *source);

outcome read_npy(const reading *how, table *opened);

/* Sets the array's type, components, byte order and record size from a code such as "<f4". */
bool read_type_code(const char *code, array *described);

/* All that comes before an array of the reducer's results. False if there is no memory. */
bool write_npy_header(FILE *to, const jf_reducer *reducer, size_t ndim, const int64_t *shape);

#endif
