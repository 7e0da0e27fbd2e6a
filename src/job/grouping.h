/* Checks a job's grouping, and lowers it to columns and a cut: see templates/prelude/cut.h. */
#ifndef JF_JOB_GROUPING_H
#define JF_JOB_GROUPING_H

#include "job/request.h"

/* Checks all that needs no data. The shape must have been checked. */
jf_status jf_check_grouping(const jf_reducer *reducer, const jf_job *job);

/* Sets the source and the cut of the request's pass, from its job and its layout. */
void jf_lower_grouping(jf_request *request);

/* The axes that give a job its columns, if it has any. */
uint64_t jf_kept_axes(const jf_job *job);

/* Puts the kept axes in the order that they have in memory, with the output's index as a last view,
 * and returns how many columns they make. */
int64_t jf_make_columns(const jf_layout *whole, uint64_t kept, jf_layout *columns);

#endif
