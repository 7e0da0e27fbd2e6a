/* Moves a task's data through the staging buffers: fills each with inputs, and delivers its
 * results.
 *
 * A buffer's round is: take it, send what the problems need, run them, and dispatch it. */
#ifndef JF_RUN_TRANSFER_H
#define JF_RUN_TRANSFER_H

#include "base/threads.h"
#include "run/stack.h"

/* The most that one buffer must hold, and the bytes of the stack memory. */
typedef struct jf_room {
    int64_t elements[JF_MAX_INPUTS]; /* of each input that is not on the device */
    int64_t offsets, results;
    size_t stack_size;
} jf_room;

typedef struct jf_transfer {
    const jf_task *task;
    jf_bindings bindings; /* for the problems that run on the staged data */
    const jf_staging_calls *calls;
    jf_staging *staging;
    jf_pool *pool; /* started for the first large gather */
    size_t input_at[JF_MAX_INPUTS], offsets_at, shifts_at, results_at;

    size_t buffer;
    bool is_out[JF_BUFFERS];
    int64_t results_owed[JF_BUFFERS], results_dispatched;
    jf_layout outputs_owed[JF_BUFFERS]; /* which outputs those are */
} jf_transfer;

/* The bytes of an element, in those of the task's inputs that are not on the device. */
int64_t jf_sent_element_size(const jf_task *task);

/* Waits for the task's stream, whose earlier work may be writing host memory. */
jf_status jf_transfer_open(jf_transfer *transfer, const jf_task *task, const jf_room *room);

/* Unloads the last results if `status` is JF_OK, and returns the first failure. */
jf_status jf_transfer_close(jf_transfer *transfer, jf_status status);

jf_status jf_transfer_take_buffer(jf_transfer *transfer);

/* Runs a problem whose arrays are on the device, as `sink` is. */
jf_status jf_transfer_run(const jf_transfer *transfer, const jf_problem *problem, void *sink);

/* An empty stack for the task's next columns, and for a range from `first`. */
jf_stack jf_transfer_stack(const jf_transfer *transfer, int64_t column_count, int64_t first);

/* Takes a buffer, and makes the stack's results the task's next. */
jf_status jf_transfer_finish(jf_transfer *transfer, const jf_stack *stack);

/* Where the buffer has room on the device for an input, and where the next results belong. */
char *jf_transfer_room(const jf_transfer *transfer, size_t input);
void *jf_transfer_sink(const jf_transfer *transfer);

/* Sends `count` elements from position `first` of `source`, a layout of that input alone. */
jf_status jf_transfer_send_input(jf_transfer *transfer, size_t input, const jf_layout *source,
                                 int64_t first, int64_t count, void *to);

/* Sends each input of a chunk that is not on the device, and points the chunk to the copies. Its
 * positions and its columns must each be a box. */
jf_status jf_transfer_send_box(jf_transfer *transfer, jf_problem *chunk);

/* Sends the offsets and any shifts of the window's segments from `first`, as those of `cut`, which
 * starts at 0. */
jf_status jf_transfer_send_offsets(jf_transfer *transfer, const jf_cut *window, int64_t first,
                                   jf_cut *cut);

/* The task's next `count` results are, or will be, at `results` on the device. */
jf_status jf_transfer_dispatch(jf_transfer *transfer, const void *results, int64_t count);

/* The same for any outputs, whose indices are the offsets in a layout of one view. */
jf_status jf_transfer_dispatch_to(jf_transfer *transfer, const void *results,
                                  const jf_layout *outputs);

#endif
