/* A job's offsets as the host sees them, wherever they are: a window at a time, and checked. */
#ifndef JF_JOB_OFFSETS_H
#define JF_JOB_OFFSETS_H

#include "job/request.h"

/* `window` cuts the job's positions into its next few segments. */
typedef jf_status (*jf_window_visitor)(void *user, const jf_cut *window);

/* Stops at the first bad offset, before its window is visited. */
jf_status jf_visit_offsets(const jf_context *context, const jf_request *request,
                           jf_window_visitor visit, void *user);
jf_status jf_check_offsets(const jf_context *context, const jf_request *request);

#endif
