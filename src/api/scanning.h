/* The checks of a job that is a scan, and its problem. */
#ifndef JF_API_SCANNING_H
#define JF_API_SCANNING_H

#include "api/request.h"

/* Also refuses the fields of a scan in a job that is none. */
jf_status jf_check_scanning(const jf_reducer *reducer, const jf_job *job);

/* As jf_pose_problem. */
void jf_pose_scan(const jf_job *job, const jf_layout *layout, jf_problem *problem);

/* Gives the task what the job's `after` holds. The request has its params. */
jf_status jf_read_earlier(const jf_reducer *reducer, jf_request *request);

/* For a scan with neither an `empty` nor an init: refuses it, or has it report if it needs one. */
jf_status jf_scan_without_empty(jf_task *task);

#endif
