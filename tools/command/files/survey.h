/* The first reading of a text: finds its shape and types, and refuses what could be misread. */
#ifndef JITFOLD_COMMAND_SURVEY_H
#define JITFOLD_COMMAND_SURVEY_H

#include <inttypes.h>

#include "files/dialect.h"

/* The first cell of some kind. */
typedef struct seen_cell {
    int64_t line; /* 0 if there has been none */
    char text[48];
} seen_cell;

typedef struct parser {
    const char *name;
    const reading *how;
    dialect form;
    choice chosen; /* with none, every column is taken */

    /* What the first reading finds. */
    int64_t rows, cells;
    bool is_ragged, has_words;
    bool is_used[MOST_NAMES], has_gap[MOST_NAMES];
    bool is_real[JF_MAX_INPUTS]; /* for each chosen column, or [0] for all */
    seen_cell huge[JF_MAX_INPUTS], points, commas, total;
    /* Cells that could have thousands marked, as 1,234 has, and whether any shows that they don't.
     */
    seen_cell grouped;
    bool marks_fractions;

    char other_marks[2]; /* decimal marks in the columns that are not taken */
    /* Neighbouring cells that could be one such number, as 1 and 234, and whether any can't be. */
    seen_cell split;
    bool has_unsplit, follows_short_integer;
    int64_t first_label; /* in the first column, while that counts the rows; else -1 */
    bool has_quoted_label;
    bool numbers_columns; /* the first row is 0,1,2 and so on, and the next does not count on */
    bool comment_has_number;
    jf_type types[JF_MAX_INPUTS];

    /* Where the second reading writes. */
    FILE *spool;
    int64_t record[JF_MAX_INPUTS];
} parser;

#define refuse_line(state, line, format, ...)                                                      \
    fail("%s:%" PRId64 ": " format, (state)->name, line, __VA_ARGS__)

typedef outcome (*cell_visitor)(parser *state, const cell *seen);

/* Each cell below the titles and the header, but for comments. */
outcome visit_data(parser *state, const file *source, cell_visitor visit);

/* `state` has its name, its flags, its dialect and its chosen columns, and is otherwise zero. */
outcome survey_text(parser *state, const file *source);

/* Whether a column is part of the table, where none is chosen. */
bool is_taken(const parser *state, size_t column);

#endif
