/* NumPy's .npy format: a magic string, a version, a Python dict as text, then the elements. */
#ifndef JITFOLD_COMMAND_NPY_H
#define JITFOLD_COMMAND_NPY_H

#include "array.h"

/* Fills in the rest of an array from its `file`. */
outcome read_npy(array *opened);

#endif
