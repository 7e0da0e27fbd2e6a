/* Finds a sample's header and its titles. Only here can a row be left out: from `first_line` on,
 * what does not fit is refused. */
#ifndef JITFOLD_COMMAND_HEADER_H
#define JITFOLD_COMMAND_HEADER_H

#include "files/sample.h"

typedef struct heading {
    const row *header; /* which may be a comment, or NULL */
    bool is_certain;   /* it has the names that are asked for, or --header is given */
    size_t width;
    int64_t first_line;
} heading;

heading find_heading(const sample *of);

#endif
