/* Works out, from its first rows, how a text is cut into cells and where its data starts. */
#ifndef JITFOLD_COMMAND_DIALECT_H
#define JITFOLD_COMMAND_DIALECT_H

#include "files/cells.h"
#include "files/columns.h"

typedef struct dialect {
    char delimiter;
    int64_t first_line; /* what starts before this is a title, a comment or the header */
    size_t width;       /* of the header, else of the first row of data */
    /* Of a row of words just above the data that is not its header; else 0. */
    int64_t title_line;
    size_t title_width;
    column_names names;  /* none if there is no header */
    int64_t header_line; /* 0 if there is none, or it is a comment */
    scanner text;
} dialect;

/* Whether a word may be a number gone wrong, such as 1O, $5 or N/A. */
bool is_near_number(const char *word);

outcome find_dialect(const file *source, const reading *how, dialect *found);

#endif
