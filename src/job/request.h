/* A job that has been checked. This is the one place where a caller's job is validated. */
#ifndef JF_JOB_REQUEST_H
#define JF_JOB_REQUEST_H

#include "job/reducer.h"

/* Where an array of the job is. To the CPU, all memory is the device's. */
typedef enum jf_site {
    JF_SITE_DEVICE,
    JF_SITE_PINNED,
    JF_SITE_PAGEABLE,
    JF_SITE_CALLBACK
} jf_site;

/* It points into itself, so it must not be moved. */
typedef struct jf_request {
    jf_job job;
    jf_layout layout; /* as the job gives it */
    jf_layout positions, columns;
    jf_pass pass; /* the whole job as one pass, were all its inputs on the device */
    jf_site input_sites[JF_MAX_INPUTS], offsets_site, output_site;
    max_align_t params[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    max_align_t init[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
} jf_request;

static inline bool jf_has_offsets_on_gpu(const jf_device *device, const jf_request *request) {
    return request->offsets_site == JF_SITE_DEVICE && device->target.kind != JF_TARGET_CPU;
}

/* Reads the shape, layout and options: all that planning needs. Inputs may be left out. */
jf_status jf_request_read_shape(const jf_reducer *reducer, const jf_job *job, jf_request *request);

/* Then the data, offsets, params, init, output and workspace. The device must be entered. */
jf_status jf_request_read_data(const jf_reducer *reducer, jf_request *request);

/* Some of those steps, for callers that have no use for the others. */
jf_status jf_request_read_inputs(const jf_reducer *reducer, jf_request *request);
jf_status jf_request_read_params(const jf_reducer *reducer, jf_request *request);
jf_status jf_request_read_output(const jf_reducer *reducer, jf_request *request);
jf_status jf_request_read_init(const jf_reducer *reducer, jf_request *request);

/* Zero is the default. */
jf_status jf_check_block_size(size_t block_size);

#endif
