/* Runs a job of several groups on a device that can't reach some of its arrays. */
#ifndef JF_JOB_MIRROR_H
#define JF_JOB_MIRROR_H

#include "job/request.h"

/* Gives each such array a copy on the device, so all must fit there. Waits for the outputs. */
jf_status jf_run_mirrored(jf_reducer *reducer, jf_request *request);

#endif
