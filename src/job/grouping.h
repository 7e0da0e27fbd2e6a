/* Checks a job's grouping, and lowers it to columns and a cut: see templates/prelude/cut.h. */
#ifndef JF_JOB_GROUPING_H
#define JF_JOB_GROUPING_H

#include "job/request.h"

/* Checks all that needs no data. The shape must have been checked. */
jf_status jf_check_grouping(const jf_reducer *reducer, const jf_job *job);

/* Sets the source and the cut of the request's pass, from its job and its layout. */
void jf_lower_grouping(jf_request *request);

/* Of offsets that the host can read. */
jf_status jf_check_offsets(const jf_cut *cut);

#endif
