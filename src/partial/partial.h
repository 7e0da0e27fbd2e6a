#ifndef JF_PARTIAL_PARTIAL_H
#define JF_PARTIAL_PARTIAL_H

#include "plan/subtrees.h"
#include "run/task.h"
#include "spec/identity.h"

/* `accs` has one accumulator for each of the range's subtrees, in order: see plan/subtrees.h. */
typedef struct jf_range {
    int64_t first, end;
    char *accs;
} jf_range;

/* In order, and no two touch. */
typedef struct jf_ranges {
    jf_range *items;
    size_t count;
} jf_ranges;

struct jf_partial {
    jf_reducer *reducer; /* which it keeps alive, and with it the kernels */
    jf_kernel_set *kernels;
    max_align_t params[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    jf_identity identity;
    jf_ranges ranges;
};

size_t jf_range_size(const jf_partial *partial, const jf_range *range);
void jf_ranges_free(jf_ranges *ranges);
jf_status jf_copy_ranges(const jf_partial *partial, jf_ranges *copy);

/* Adds the fold of a task's one group, as the range from `first`. The device must be entered. */
jf_status jf_partial_fold(jf_partial *partial, const jf_task *task, int64_t first);

/* Refuses ranges that are not one, from 0 to `count`; that may be JF_ANY_COUNT. */
jf_status jf_find_whole_range(const jf_ranges *ranges, int64_t count, jf_range *whole);

/* A task for stored subtrees that cover `length` positions. With its output and its init filled in,
 * and the device entered, the second call gives their result. */
jf_task jf_task_of_stored(const jf_partial *partial, int64_t length);
jf_status jf_finish_range(const jf_task *task, const jf_range *whole);

/* What a merge does, for ranges from anywhere. `whose` names them in a message. */
jf_status jf_check_identity(const jf_program *program, const jf_identity *own,
                            const jf_identity *other, const char *whose);
jf_status jf_partial_add(jf_partial *partial, const jf_ranges *added);

#endif
