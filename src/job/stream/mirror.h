/* Runs a job by keys on whole copies of its arrays, since a group's elements may lie anywhere. */
#ifndef JF_JOB_STREAM_MIRROR_H
#define JF_JOB_STREAM_MIRROR_H

#include "job/request.h"

/* Points the request at the copies, and waits for the results. */
jf_status jf_run_mirrored(jf_reducer *reducer, jf_request *request);

#endif
