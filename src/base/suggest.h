/* Finds the name that a misspelt one was meant to be. */
#ifndef JF_BASE_SUGGEST_H
#define JF_BASE_SUGGEST_H

#include <stddef.h>

enum {
    JF_LONGEST_SUGGESTION = 64
};

typedef struct jf_suggestion {
    const char *typed;
    size_t typed_length;
    size_t distance; /* that a candidate must beat */
    /* "; did you mean 'sum'?", to end a message with, or "" while nothing is near. */
    char hint[JF_LONGEST_SUGGESTION + 24];
} jf_suggestion;

jf_suggestion jf_suggestion_for(const char *typed, size_t length);

/* Of equally near candidates, the first wins. */
void jf_suggestion_offer(jf_suggestion *suggestion, const char *candidate);

#endif
