/* Tells what a cell of a text holds. strtod reads the numbers. */
#ifndef JITFOLD_COMMAND_CELLS_H
#define JITFOLD_COMMAND_CELLS_H

#include "files/table.h"

typedef enum cell_kind {
    MISSING_CELL,
    INTEGER_CELL,
    REAL_CELL,
    WORD_CELL
} cell_kind;

typedef struct cell {
    cell_kind kind;
    char decimal_mark;   /* of a number that has one; else 0 */
    bool may_be_integer; /* that mark could be of thousands, as in 1,234 */
    double value;        /* unless it is a word or an integer */
    char plain[512];     /* as C writes it; a longer cell is a word */
} cell;

void read_cell(const reading *how, const char *text, cell *found);

static inline bool is_number(const cell *of) {
    return of->kind == INTEGER_CELL || of->kind == REAL_CELL;
}

/* Drops blanks, and then single quotes, from both ends. Returns the new start. */
const char *trim(const char *text, size_t *length);

/* In any letter case; commas split the list. */
bool is_in_list(const char *list, const char *text);

#endif
