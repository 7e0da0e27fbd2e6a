/* Cuts a pass into launches of the rows kernel. This is arithmetic alone: it calls no driver. */
#ifndef JF_BACKEND_CUDA_SCHEDULE_H
#define JF_BACKEND_CUDA_SCHEDULE_H

#include "codegen/tuning.h"
#include "cuda/arguments.h"

enum {
    JF_MOST_LAUNCHES = 8
};

/* What the occupancy queries gave. */
typedef struct jf_capacity {
    int block_size;
    int64_t resident_blocks; /* on the whole GPU */
} jf_capacity;

/* The first folds the pass's source; each later one folds the partials of the one before. */
typedef struct jf_launch {
    int64_t length;
    int64_t grid;
    int span_shift, last_span_shift;
    jf_handover handover;
    size_t partials_offset; /* in the workspace, whose first word is the ticket */
} jf_launch;

typedef struct jf_schedule {
    jf_strategy strategy; /* never JF_STRATEGY_AUTO */
    size_t launch_count;
    jf_launch launches[JF_MOST_LAUNCHES];
    size_t workspace_size; /* 0 if one block does it all */
} jf_schedule;

typedef struct jf_problem {
    int64_t length;
    bool is_of_accumulators;
    size_t acc_size;
    jf_strategy strategy;
} jf_problem;

jf_status jf_make_schedule(jf_problem problem, const jf_tuning *tuning, jf_capacity capacity,
                           jf_schedule *schedule);

#endif
