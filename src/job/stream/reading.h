/* Gathers elements through a job's read function, in few and long reads whatever the strides. */
#ifndef JF_JOB_STREAM_READING_H
#define JF_JOB_STREAM_READING_H

#include "backend/layout.h"

/* As jf_layout_gather, for a layout of one input whose origin is an offset. Returns 0 or an errno
 * value. */
int jf_read_elements(const jf_job *job, size_t input, const jf_layout *layout, int64_t first,
                     int64_t count, void *packed);

#endif
