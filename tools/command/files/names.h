/* The names of a text's columns, or of a structured array's fields. */
#ifndef JITFOLD_COMMAND_NAMES_H
#define JITFOLD_COMMAND_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
typedef struct column_names {
    char **of;
    size_t count;
} column_names;

/* False if there is no memory. */
bool add_name(column_names *names, const char *name, size_t length);
void free_names(column_names *names);

/* Returns how many have that name. Its own letter case decides between those that differ in it. */
size_t find_name(const char *item, size_t length, const column_names *names, size_t *place);

/* For a message: the first few, split by commas. */
typedef struct names_text {
    char text[256];
} names_text;
names_text describe_names(const column_names *names);

#endif
