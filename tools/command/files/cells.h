/* Cuts a text into cells, and tells which are numbers. Nothing grows with a line's length. */
#ifndef JITFOLD_COMMAND_CELLS_H
#define JITFOLD_COMMAND_CELLS_H

#include "files/array.h"

typedef enum encoding {
    UTF_8, /* or anything else in which ASCII is itself */
    UTF_16_LITTLE,
    UTF_16_BIG
} encoding;

/* From a file's first bytes. `mark_size` is that of a byte-order mark, or 0. */
encoding encoding_of(const file *source, size_t *mark_size);

/* Besides a character, a delimiter can be one of these. */
enum {
    BLANKS = ' ',      /* any run of spaces and tabs */
    WHOLE_LINES = '\n' /* a line is one cell */
};

enum {
    LONGEST_CELL = 511
};

typedef enum cell_kind {
    EMPTY_CELL,
    INTEGER_CELL,
    REAL_CELL,
    WORD_CELL
} cell_kind;

typedef struct cell {
    char
        text[LONGEST_CELL + 1]; /* trimmed and unquoted; a longer one is cut short, and is a word */
    cell_kind kind;
    char decimal_mark; /* of a number that has one; else 0 */
    bool is_quoted, is_in_comment, ends_row;
    bool touches_mark; /* its comment has no space after the #, % or // */
    int64_t line;
    size_t column; /* from 0 */
} cell;

typedef struct scanner {
    const file *source;
    encoding code;
    char delimiter;
    bool reads_comments; /* as rows, rather than skipping them */

    int64_t offset, line;
    size_t column;
    bool is_in_comment, touches_mark;
    int ahead;              /* the next character, or EOF */
    int error;              /* an errno value */
    int64_t unclosed_quote; /* its line; else 0 */
    size_t used, filled;
    unsigned char buffer[64 << 10];
} scanner;

void scanner_start(scanner *text, const file *source, char delimiter);

/* False at the end, which a failure is too. Blank lines have no cells. */
bool scan_cell(scanner *source, cell *found);

/* After the end: reports any failure. */
outcome scanner_finish(const scanner *text);

#endif
