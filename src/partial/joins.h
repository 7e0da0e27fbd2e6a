/* Combines accumulators that lie anywhere on the host, many at a time.
 *
 * Joins are first noted, each with a level above that of any join whose result it takes. A level's
 * operands are then gathered into two rows, which one launch folds. So a million joins along the
 * seams of two partials take a few dozen launches, and no kernel of their own. */
#ifndef JF_PARTIAL_JOINS_H
#define JF_PARTIAL_JOINS_H

#include "base/text.h"
#include "run/task.h"

enum {
    JF_JOIN_LEVELS = 64
};

/* Of `width` neighbouring items on each side. `to` may be either of those. */
typedef struct jf_join {
    const char *left, *right;
    char *to;
    int64_t width;
} jf_join;

/* Starts zeroed but for the first two. */
typedef struct jf_joins {
    const jf_task *task; /* has the kernels and the params */
    bool are_of_tallies;
    jf_text levels[JF_JOIN_LEVELS];
    int64_t widths[JF_JOIN_LEVELS];
} jf_joins;

/* Its number in its level. If there is no memory for it, running the joins fails. */
static inline size_t jf_note_join(jf_joins *joins, int level, jf_join join) {
    jf_join *room = (jf_join *)jf_text_extend(&joins->levels[level], sizeof join);
    if (room != NULL)
        *room = join;
    joins->widths[level] += join.width;
    return joins->levels[level].length / sizeof join - 1;
}

/* Gives a join whose result no other takes another place for it. */
static inline void jf_redirect_join(jf_joins *joins, int level, size_t number, char *to) {
    if (!joins->levels[level].failed)
        ((jf_join *)joins->levels[level].data)[number].to = to;
}

/* Runs them all, and frees them. The device must be entered. */
jf_status jf_run_joins(jf_joins *joins);

/* Drops those that are noted, and runs none. */
void jf_forget_joins(jf_joins *joins);

#endif
