/* Turns the rows of a text into numbers of 8 bytes each, and notes what could be misread. */
#ifndef JITFOLD_COMMAND_CONVERT_H
#define JITFOLD_COMMAND_CONVERT_H

#include "files/dialect.h"
#include "files/labels.h"

/* The first cell of some kind. */
typedef struct seen_cell {
    int64_t line; /* 0 if there has been none */
    char text[48];
} seen_cell;

typedef struct input {
    jf_type type;
    bool is_declared, has_reals;
    seen_cell huge, inexact; /* integers that i64, or f64, can't hold */
} input;

typedef struct parser {
    const file *source;
    const reading *how;
    dialect form;
    choice chosen; /* with none, every column that has a name or a value is taken */
    input inputs[MOST_CHOSEN];
    bool *is_taken;
    bool has_learnt;              /* of a type or a column, so that what was written is wrong */
    seen_cell marked[2], grouped; /* with a point and with a comma; such as 1,234 */
    bool has_fractions;           /* which show that a mark is not of thousands */
    labels *labels;

    /* Of one reading. */
    row_reader from;
    FILE *spool;
    int64_t rows, cells, first_empty_line, doubtful_line;
    bool is_ragged;
    seen_cell total;
} parser;

/* One reading, of at most so many lines. It writes to the spool from its start. */
outcome read_rows(parser *state, int64_t most_lines);

#endif
