/* A file of any format, as the arrays that a job takes from it. */
#ifndef JITFOLD_COMMAND_TABLE_H
#define JITFOLD_COMMAND_TABLE_H

#include "files/mentions.h"

/* What the command line says about reading files. Each string may be NULL. */
typedef struct reading {
    const char *dtype, *shape; /* of raw files */
    int64_t skip;              /* -1 if not given */
    /* Of text; check_reading has passed these. */
    const char *delimiter, *decimal, *thousands, *quote, *comment, *missing, *empty_rows;
    int64_t skipped_lines;

    /* Ways to choose among named columns or fields: by --column, else those that the spec declares;
     * and those that its snippets name. */
    const char *columns, *by;
    const char *declared[JF_MAX_INPUTS + 1];
    const mentions *mentions; /* never NULL */

    jf_type declared_types[JF_MAX_INPUTS]; /* in which a text is read, where the spec gives them */
    bool has_header, has_no_header;
    bool declares_array, has_other_files, only_counts;
    bool needs_shape; /* the job's result depends on more than the elements' order */
    bool is_plain;    /* keys, offsets or a param, to which none of this applies */
} reading;

typedef struct labels labels;

/* Starts zeroed, and must not be moved. Close it even if opening fails. */
typedef struct table {
    file source;
    bool is_raw;
    bool heeds_dtype; /* though it is not raw */
    array arrays[JF_MAX_INPUTS];
    size_t array_count;
    bool has_columns; /* from which the arrays were chosen */
    bool is_text, folds_each_column;
    labels *labels;        /* of --by */
    int64_t doubtful_line; /* of the first empty row that was left out between others; else 0 */
    /* A raw pipe, whose axis `open_axis` is as long as it turns out to be, and 1 until then. */
    bool is_endless;
    size_t open_axis;
} table;

/* Refuses a flag of text whose value means nothing. */
outcome check_reading(const reading *how);

outcome table_open(const char *path, const reading *how, table *opened);
void table_close(table *opened);

/* Spools a pipe, so that it can be read in any order. */
outcome table_settle(table *opened);

/* Once a pipe has ended, after `size` bytes in all: fails unless that is as promised, and gives an
 * endless one its length. */
outcome table_check_size(table *opened, int64_t size);

/* Opens a file that holds one array, which flags have no say in, and settles it. A text is read as
 * `type`, unless that is JF_TYPE_NONE. */
outcome table_open_plain(const char *path, jf_type type, table *opened);

#endif
