/* Settles, from a text's first lines, its delimiter and its header. docs/files.md has the rules. */
#ifndef JITFOLD_COMMAND_DIALECT_H
#define JITFOLD_COMMAND_DIALECT_H

#include "files/columns.h"
#include "files/rows.h"

typedef struct dialect {
    char delimiter;
    size_t width;
    int64_t first_line;     /* what starts before this is a title, a comment or the header */
    column_names names;     /* none if there is no header; the caller frees them */
    bool has_header;        /* that is not a comment */
    bool is_certain;        /* a flag or a snippet says that the header is one */
    bool starts_with_digit; /* a usual row does */
    bool has_mark[2];       /* some column has a decimal point, or a comma */
} dialect;

outcome find_dialect(const file *source, const reading *how, dialect *found);

#endif
