#ifndef JF_JOB_PARTIAL_PARTIAL_H
#define JF_JOB_PARTIAL_PARTIAL_H

#include "job/reducer.h"
#include "spec/identity.h"

/* `accs` has one accumulator for each of the range's subtrees, in order: see stream/subtrees.h. */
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
    jf_reducer *reducer;
    max_align_t params[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    jf_identity identity;
    jf_ranges ranges;
};

size_t jf_range_size(const jf_partial *partial, const jf_range *range);
void jf_ranges_free(jf_ranges *ranges);

/* What a merge does, for ranges from anywhere. `whose` names them in a message. */
jf_status jf_check_identity(const jf_program *program, const jf_identity *own,
                            const jf_identity *other, const char *whose);
jf_status jf_partial_add(jf_partial *partial, const jf_ranges *added);

#endif
