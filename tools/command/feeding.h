/* Runs the job that the command has put together, reading its files as the library asks. */
#ifndef JITFOLD_COMMAND_FEEDING_H
#define JITFOLD_COMMAND_FEEDING_H

#include <pthread.h>

#include "grouping.h"
#include "inputs.h"
#include "meter.h"
#include "output.h"
#include "values.h"

enum {
    MOST_DEVICES = 64
};

typedef struct device {
    jf_context *context;
    jf_reducer *reducer;
    record params;
} device;

/* All that `reduce` or `scan` holds. Starts zeroed, and must not be moved. */
typedef struct reduction {
    device devices[MOST_DEVICES];
    size_t device_count, sharers;
    int64_t folded[MOST_DEVICES]; /* elements, by each of those that share the work */
    inputs files;
    grouping groups;
    output results;
    record init;
    /* For the first device. Its inputs are read from the files, and its results written. */
    jf_job job;
    jf_input views[JF_MAX_INPUTS];

    pthread_mutex_t lock; /* of what follows */
    meter bar;
    int64_t bytes_read, bytes_expected; /* the latter is 0 if it is not known */
} reduction;

/* From files that can be read in any order. */
outcome fold_at_once(reduction *work);

/* A long table by labels, block after block, so that its keys need not fit in memory. */
outcome fold_in_blocks(reduction *work);

/* A whole array, chunk after chunk, as pipes need. */
outcome fold_in_chunks(reduction *work);

#endif
