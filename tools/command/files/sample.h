/* What the first lines of a text look like when they are split by one delimiter. */
#ifndef JITFOLD_COMMAND_SAMPLE_H
#define JITFOLD_COMMAND_SAMPLE_H

#include "files/rows.h"

enum {
    SAMPLE_LINES = 1000,
    MOST_COMMENTS = 100 /* past these, only the last of each run is kept */
};

/* What matters of a row that is not empty. Its names are among its words. */
typedef struct row {
    int64_t line, next_line;
    size_t width, numbers, words, names, years;
    size_t run;          /* of rows up to this one that have numbers and its width */
    double first_number; /* -1 unless it is an integer */
    bool is_comment, follows_gap;
    bool is_named;  /* it has the columns that the command line asks for */
    bool repeats;   /* its first two cells are the same */
    bool counts_up; /* its numbers do, by one */
    bool starts_empty, starts_with_quote, starts_with_name, starts_with_digit, ends_empty;
    bool is_grouped, has_zero_group; /* it could be one number, as 1,234 could; as 1,000 must */
} row;

/* Starts zeroed. */
typedef struct sample {
    const reading *how;
    char delimiter;
    row rows[SAMPLE_LINES + MOST_COMMENTS + 1], *end; /* which is zeroed */
    /* A usual row: the last with a number that is as wide as the one above, or else the last. */
    const row *model;
    size_t rows_with_numbers;
    bool has_pair;    /* the model is of the first kind */
    bool has_list;    /* some row is of several numbers and no words */
    bool has_words;   /* some column does */
    bool has_mark[2]; /* some number has a decimal point, or a comma */
    bool fills_last_column, is_too_wide;
} sample;

void take_sample(const file *source, const reading *how, char delimiter, sample *made);

/* The next that is no comment, or the end. */
const row *row_below(const row *above);

#endif
