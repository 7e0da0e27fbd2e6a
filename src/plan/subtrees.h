/* An aligned run of 2^k positions is a subtree of the fixed order, so a range of positions is the
 * few longest such runs: [3, 13) is 3, 4-7, 8-11 and 12. */
#ifndef JF_PLAN_SUBTREES_H
#define JF_PLAN_SUBTREES_H

#include "base/numbers.h"

enum {
    JF_MOST_SUBTREES = 2 * 62 + 1
};

/* Of the subtree that starts at `first`, in a range that ends at `end`. */
static inline int64_t jf_subtree_length(int64_t first, int64_t end) {
    const int64_t longest = jf_power_of_two_at_most(end - first);
    return first > 0 ? JF_MIN(first & -first, longest) : longest;
}

static inline size_t jf_subtree_count(int64_t first, int64_t end) {
    /* They grow up to the most aligned position of the range, and shrink from there. */
    const int shift = jf_log2((uint64_t)(first ^ end));
    const int64_t peak = end >> shift << shift;
    return (size_t)__builtin_popcountll((uint64_t)(peak - first)) +
           (size_t)__builtin_popcountll((uint64_t)(end - peak));
}

#endif
