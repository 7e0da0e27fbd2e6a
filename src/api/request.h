/* A job that has been checked. This is the one place where a caller's job is validated. */
#ifndef JF_API_REQUEST_H
#define JF_API_REQUEST_H

#include "api/reducer.h"
#include "run/task.h"

/* It points into itself, so it must not be moved. */
typedef struct jf_request {
    jf_job job;
    jf_layout layout; /* as the job gives it */
    jf_task task;
    jf_fields fields;
    max_align_t params[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    max_align_t init[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
} jf_request;

/* Reads the shape, layout and options: all that planning needs. Inputs may be left out. */
jf_status jf_request_read_shape(jf_reducer *reducer, const jf_job *job, jf_request *request);

/* Then the data, offsets, params, init, output and workspace. The device must be entered. */
jf_status jf_request_read_data(const jf_reducer *reducer, jf_request *request);

/* Some of those steps, for callers that have no use for the others. The last three fill in the task
 * or copy a record; `copy` has room for any. */
jf_status jf_request_read_inputs(const jf_reducer *reducer, jf_request *request);
jf_status jf_request_read_offsets(const jf_reducer *reducer, jf_request *request);
jf_status jf_request_read_results(const jf_reducer *reducer, jf_request *request);
jf_status jf_read_params(const jf_reducer *reducer, const void *bytes, size_t size,
                         max_align_t *copy);
jf_status jf_read_output(jf_task *task, void *output, size_t size);
jf_status jf_read_init(jf_task *task, const void *init, size_t size, max_align_t *copy);

/* Zero is the default. */
jf_status jf_check_block_size(size_t block_size);

#endif
