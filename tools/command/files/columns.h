/* Chooses among the named columns of a text file, or the fields of a structured array. */
#ifndef JITFOLD_COMMAND_COLUMNS_H
#define JITFOLD_COMMAND_COLUMNS_H

#include "files/names.h"
#include "files/table.h"

enum {
    MOST_CHOSEN = 256,
    MOST_LABEL_COLUMNS = 16
};

typedef struct chosen_column {
    size_t place;
    char spelling[LONGEST_NAME + 1]; /* of its input; empty if that is the next of x, y and z */
    bool is_text;                    /* it is compared with strings, or only counted */
} chosen_column;

typedef struct choice {
    chosen_column of[MOST_CHOSEN];
    size_t count;        /* 0 if the command line has no wish */
    size_t side_by_side; /* of the first, which are folded each by itself, as one input; or 0 */
    size_t labels[MOST_LABEL_COLUMNS], label_count;
} choice;

/* Whether the command line asks for columns by name, and these are such. Only a flag can ask for
 * them where they `have_numbers`. */
bool has_columns(const reading *how, const column_names *names, bool have_numbers);

/* --column and --by may also count the `width` columns, from 1. */
outcome choose_columns(const reading *how, const char *file_name, const column_names *names,
                       size_t width, choice *chosen);

bool is_label(const choice *chosen, size_t place);

/* To end a message about a file that has more than is wanted: `advice`, if --column applies. */
const char *column_advice(const reading *how, const char *advice);

#endif
