/* A job that has been checked. This is the one place where a caller's job is validated. */
#ifndef JF_JOB_REQUEST_H
#define JF_JOB_REQUEST_H

#include "job/reducer.h"

/* It points into itself, so it must not be moved. */
typedef struct jf_request {
    jf_job job;
    jf_layout layout; /* as the job gives it */
    jf_layout positions, columns;
    jf_pass pass; /* the whole job as one pass, were all its inputs on the device */
    bool is_on_host[JF_MAX_INPUTS];
    bool has_host_inputs, has_host_offsets;
    max_align_t params[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    max_align_t init[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
} jf_request;

/* Reads the shape, layout and options: all that planning needs. Inputs may be left out. */
jf_status jf_request_read_shape(const jf_reducer *reducer, const jf_job *job, jf_request *request);

/* Then the data, offsets, params, init, output and workspace. The device must be entered. */
jf_status jf_request_read_data(const jf_reducer *reducer, jf_request *request);

/* That step for the params alone. */
jf_status jf_request_read_params(const jf_reducer *reducer, jf_request *request);

/* Zero is the default. */
jf_status jf_check_block_size(size_t block_size);

#endif
