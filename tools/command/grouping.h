/* Turns --axis, --every, --offsets and --keys into a job's grouping. */
#ifndef JITFOLD_COMMAND_GROUPING_H
#define JITFOLD_COMMAND_GROUPING_H

#include "array.h"
#include "options.h"

/* Starts zeroed. Release it even if binding fails. */
typedef struct grouping {
    array file; /* of offsets or keys */
    int64_t *widened;
    jf_groups *groups;
    int64_t output_count;
} grouping;

/* Refuses flags that exclude each other. */
outcome check_grouping_flags(const options *parsed);

/* The job has its shape already. */
outcome bind_grouping(jf_context *context, const options *parsed, grouping *held, jf_job *job);
void release_grouping(grouping *held);

#endif
