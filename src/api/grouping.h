/* A job's grouping: its checks, and the problem that it poses. */
#ifndef JF_API_GROUPING_H
#define JF_API_GROUPING_H

#include "api/reducer.h"

jf_status jf_check_grouping(const jf_reducer *reducer, const jf_job *job);

/* A bit for each axis that is folded or cut. */
uint64_t jf_folded_axes(const jf_job *job);

/* Of a job that has passed that check, whose inputs have this layout. */
void jf_pose_problem(const jf_job *job, const jf_layout *layout, jf_problem *problem);

#endif
