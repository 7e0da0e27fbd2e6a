#include "base/suggest.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

static int lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Insertions, deletions, changes and swaps of neighbours cost one each; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char cost[JF_LONGEST_SUGGESTION + 1][JF_LONGEST_SUGGESTION + 1];
    for (size_t row = 0; row <= a_length; row++) {
        for (size_t column = 0; column <= b_length; column++) {
            int best = (int)(row + column);
            if (row > 0 && column > 0) {
                const int change = lower_case(a[row - 1]) != lower_case(b[column - 1]);
                best = JF_MIN(cost[row - 1][column], cost[row][column - 1]) + 1;
                best = JF_MIN(best, cost[row - 1][column - 1] + change);
            }
            if (row > 1 && column > 1 && a[row - 1] == b[column - 2] && a[row - 2] == b[column - 1])
                best = JF_MIN(best, cost[row - 2][column - 2] + 1);
            cost[row][column] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

jf_suggestion jf_suggestion_for(const char *typed, size_t length) {
    return (jf_suggestion){.typed = typed, .typed_length = length, .distance = length / 2 + 1};
}

void jf_suggestion_offer(jf_suggestion *suggestion, const char *candidate) {
    const size_t length = strlen(candidate);
    if (length > JF_LONGEST_SUGGESTION || suggestion->typed_length > JF_LONGEST_SUGGESTION)
        return;
    const size_t distance =
        edit_distance(suggestion->typed, suggestion->typed_length, candidate, length);
    if (distance >= suggestion->distance)
        return;
    suggestion->distance = distance;
    snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean '%s'?", candidate);
}
