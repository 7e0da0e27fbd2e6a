/* Cuts a task into chunks that fit a staging buffer: for data or results that are not on the
 * device. Each chunk is a problem of its own, and gets its own plan.
 *
 * A chunk is as many whole segments as fit. A longer segment is cut into subtrees from its own
 * start, and rows that are too wide are cut into blocks of columns, one segment at a time. So each
 * chunk's results are the task's next. */
#ifndef JF_RUN_CHUNKER_H
#define JF_RUN_CHUNKER_H

#include "run/stack.h"
#include "run/transfer.h"

typedef struct jf_chunker {
    jf_transfer transfer;
    int64_t most_rows, most_columns, most_segments; /* of a chunk; the first is a power of two */
    jf_problem block;                               /* the task's, for the columns at hand */
    size_t subtrees;  /* the rows that a segment's stack has room for */
    size_t band_axis; /* see bands.h */
    int64_t band_lines;
} jf_chunker;

/* Pushes `length` positions of a problem whose arrays are on the device, from its cut's `first` on.
 * That spoils its cut. */
jf_status jf_push_subtrees(const jf_transfer *transfer, jf_problem *problem, int64_t length,
                           jf_stack *stack);

/* For any task but one by keys. */
jf_status jf_run_in_chunks(jf_task *task);

#endif
