/* Chooses among the named columns of a text file, or the fields of a structured array. */
#ifndef JITFOLD_COMMAND_COLUMNS_H
#define JITFOLD_COMMAND_COLUMNS_H

#include "files/table.h"

enum {
    MOST_NAMES = 4096
};

typedef struct column_names {
    char of[MOST_NAMES][LONGEST_NAME + 1];
    size_t count;
} column_names;

typedef struct choice {
    size_t places[JF_MAX_INPUTS];
    size_t count; /* 0 if the command line has no wish */
} choice;

/* Whether a snippet has that word in it, in any letter case, and how it spells it. */
bool snippets_name(const reading *how, const char *name, char spelling[LONGEST_NAME + 1]);

/* Whether it is x, y or z. */
bool is_unnamed_input(const char *name);

/* Whether the command line asks for columns by name, and these are such. */
bool has_columns(const reading *how, const column_names *names);

/* --column may also count the `width` columns, from 1. */
outcome choose_columns(const reading *how, const char *file_name, const column_names *names,
                       size_t width, choice *chosen);

/* To end a message about a file that has more than is wanted: `advice`, if --column applies. */
const char *column_advice(const reading *how, const char *advice);

/* For a message: the first few, split by commas. */
typedef struct names_text {
    char text[256];
} names_text;
names_text describe_names(const column_names *names);

#endif
