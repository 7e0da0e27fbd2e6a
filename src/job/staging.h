/* Runs a job of one run whose inputs are in host memory on a device that can't read them there. */
#ifndef JF_JOB_STAGING_H
#define JF_JOB_STAGING_H

#include "job/request.h"

/* Copies and folds one aligned power-of-two piece at a time, then folds the pieces' accumulators,
 * so the input need not fit the device. Waits for the result. */
jf_status jf_run_staged(jf_reducer *reducer, const jf_request *request);

#endif
