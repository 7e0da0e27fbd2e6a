/* The words of snippets that could name columns, and the strings that they are compared with.
 *
 * A kernel knows no text. So a column that is compared with strings becomes numbers that are in the
 * same order among those strings. With "b" and "d", those are 1 and 3, and the cells a, b, c and z
 * are 0, 1, 2 and 4. */
#ifndef JITFOLD_COMMAND_MENTIONS_H
#define JITFOLD_COMMAND_MENTIONS_H

#include "files/array.h"

enum {
    SNIPPET_COUNT = 3,
    /* So that what replaces a name or a string is no longer than it. */
    MOST_ODD_NAMES = 100,
    MOST_STRINGS = 499
};

/* A stretch of a snippet. */
typedef struct token {
    char *at;
    size_t length;
} token;

typedef struct mention {
    token word, string;              /* the second may be empty */
    char *name, *value;              /* those with no backticks, quotes or escapes */
    char spelling[LONGEST_NAME + 1]; /* the name, unless C does not allow it */
    bool has_odd_escape;
} mention;

/* Starts zeroed. Free it even if finding fails. */
typedef struct mentions {
    char *snippets[SNIPPET_COUNT];
    mention *of;
    size_t count, odd_names;
    const char *strings[MOST_STRINGS]; /* in order, each once */
    size_t string_count;
} mentions;

/* In the map, the where and the key, which is the order of `snippets`. What the spec declares is no
 * column. */
outcome find_mentions(const jf_spec *spec, mentions *found);
void free_mentions(mentions *found);

bool is_spelt(const mentions *all, const char *spelling);
int64_t rank_among_strings(const mentions *all, const char *text);

/* Puts C in `snippets`, in place of the names and the strings of these inputs. */
void rewrite_snippets(mentions *all, const array *inputs, size_t count);

#endif
