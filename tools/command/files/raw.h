/* Files that hold nothing but elements, which --dtype, --shape and --skip describe. */
#ifndef JITFOLD_COMMAND_RAW_H
#define JITFOLD_COMMAND_RAW_H

#include "files/table.h"

/* Sets what read_type_code does, from the text of --dtype. */
outcome read_dtype(const char *text, array *described);

outcome read_raw(const reading *how, table *opened);

/* Gives the open axis its length, now that the data is known to be `size` bytes in steps of
 * `step`. */
outcome end_raw(table *opened, int64_t size, int64_t step);

#endif
