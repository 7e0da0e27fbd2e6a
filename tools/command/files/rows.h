/* Reads a text row by row. libcsv splits the rows; this finds the lines, and their comments. */
#ifndef JITFOLD_COMMAND_ROWS_H
#define JITFOLD_COMMAND_ROWS_H

#include <csv.h>
#include <inttypes.h>

#include "files/table.h"

/* Besides a character, a delimiter can be one of these. */
enum {
    BLANKS = ' ',      /* any run of spaces and tabs */
    WHOLE_LINES = '\0' /* a line is one cell */
};

enum {
    MOST_CELLS = 1 << 22
};

typedef struct row_reader {
    const file *source; /* in UTF-8, or anything else in which ASCII is itself */
    const reading *how;
    char delimiter;
    bool strips_marks; /* from comments, so that a header can be found in one */

    /* The row, which lasts until the next. A blank line has one empty cell. */
    char **cells;
    size_t width;
    int64_t line, next_line;
    bool has_mark, has_space_after_mark; /* it starts as a comment does */
    bool starts_with_quote;
    const char *fault; /* why the reading ended early, at `line` */

    struct csv_parser parser;
    char *bytes, *text; /* what is read of the file, and what the cells point to */
    size_t room, at, filled, used;
    int64_t offset;
    bool is_whole;
    bool is_plain; /* the bytes have no carriage return, zero or # */
} row_reader;

/* Close it even if it has a fault. */
void rows_open(row_reader *rows, const file *source, const reading *how, char delimiter);
void rows_close(row_reader *rows);

/* False at the end, which a fault is too. */
bool next_row(row_reader *rows);

#define refuse_line(source, line, format, ...)                                                     \
    fail("%s:%" PRId64 ": " format, (source)->name, (int64_t)(line), __VA_ARGS__)

#endif
