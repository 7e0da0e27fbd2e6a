/* Numbers as text: results on their way out, and params and `init` on their way in. */
#ifndef JITFOLD_COMMAND_VALUES_H
#define JITFOLD_COMMAND_VALUES_H

#include <stdbool.h>
#include <stdio.h>

#include "report.h"

/* Room for a reducer's params or its init. */
typedef struct record {
    _Alignas(8) char bytes[JF_MAX_RECORD_SIZE];
} record;

/* The second gives a complex field as an array of its parts. */
jf_field declared_field_at(const jf_reducer *reducer, jf_role role, size_t index);
jf_field field_at(const jf_reducer *reducer, jf_role role, size_t index);

/* Up to `end`: every component of every field, split by spaces. Floats have the fewest digits that
 * read back exactly. */
void print_result(FILE *stream, const jf_reducer *reducer, const void *result, char end);

/* A result of one field is its value, and any other an object. NaN and the infinities, which JSON
 * lacks, are the strings "nan", "inf" and "-inf". */
void print_json(FILE *stream, const jf_reducer *reducer, const void *result);

/* In quotes. A byte that is not UTF-8 is taken as Latin-1. */
void print_json_string(FILE *stream, const char *text);

/* False unless all the text is a value of that type. */
bool parse_number(const char *text, jf_type type, void *bytes);

/* Gives every component of a field the one value. */
outcome fill_field(const char *text, const jf_field *field, record *values);

/* Fills `count` fields from values split by commas or spaces. Messages start with `flag`. */
outcome parse_fields(const char *flag, const char *text, const jf_reducer *reducer, jf_role role,
                     size_t first, size_t count, record *values);

#endif
