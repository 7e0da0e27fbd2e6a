/* Cuts a job into slabs that fit a tray: for data or results that are not on the device, and for
 * partials.
 *
 * A slab is as many whole segments as fit. A longer segment is cut into subtrees from its own
 * start, and rows that are too wide are cut into blocks of columns, one segment at a time. So each
 * slab's results are the job's next. */
#ifndef JF_JOB_STREAM_SPLITTER_H
#define JF_JOB_STREAM_SPLITTER_H

#include "job/stream/loader.h"
#include "job/stream/subtrees.h"

/* It points into itself, so it must not be moved. */
typedef struct jf_splitter {
    jf_loader loader;
    int64_t most_rows, most_columns, most_segments; /* of a slab; the first is a power of two */

    /* The block of columns at hand, as a pass that lacks only its cut and its sink. */
    jf_pass model;
    jf_layout positions, columns;
} jf_splitter;

/* The shelf gets room for `subtrees` rows. Close its loader in the end, unless this fails. */
jf_status jf_splitter_open(jf_splitter *splitter, jf_reducer *reducer, const jf_request *request,
                           size_t subtrees);

/* An empty stack on the shelf, for a range from `first`. */
jf_subtrees jf_splitter_stack(const jf_splitter *splitter, int64_t first);

/* Pushes the job's `length` positions from `start`. Their `j` is their place in the stack's range,
 * and the first one's `i` is `first_i`. */
jf_status jf_splitter_push(jf_splitter *splitter, jf_subtrees *stack, int64_t start, int64_t length,
                           int64_t first_i);

/* Makes the stack's results the job's next. */
jf_status jf_splitter_finish(jf_splitter *splitter, const jf_subtrees *stack);

/* For any grouping but keys. */
jf_status jf_run_split(jf_reducer *reducer, const jf_request *request);

#endif
