/* Turns --axis, --every, --offsets, --keys, --by and --groups into a job's grouping. */
#ifndef JITFOLD_COMMAND_GROUPING_H
#define JITFOLD_COMMAND_GROUPING_H

#include "files/table.h"
#include "options.h"

enum {
    ROWS_IN_A_BLOCK = 1 << 21 /* of a long table by labels, whose keys are sorted together */
};

/* Starts zeroed. Release it even if binding fails. */
typedef struct grouping {
    table numbers; /* the offsets or the keys */
    jf_groups *groups;
    bool is_sorted_in_blocks;
    jf_input keys;
    int64_t key_strides[JF_MAX_DIMS];
    size_t ndim; /* of the outputs */
    int64_t shape[JF_MAX_DIMS];
} grouping;

bool has_grouping(const options *parsed);

/* Refuses flags that exclude each other. */
outcome check_grouping_flags(const options *parsed);

/* The job has its shape already. */
outcome bind_grouping(jf_context *context, const options *parsed, const table *first,
                      grouping *held, jf_job *job);

/* As a jf_read_function does, for the offsets or the keys. */
int read_grouping(const grouping *held, size_t input, int64_t offset, size_t size, void *to);

void release_grouping(grouping *held);

#endif
