/* A task's offsets as the host sees them, wherever they are: a window at a time, and checked. */
#ifndef JF_RUN_OFFSETS_H
#define JF_RUN_OFFSETS_H

#include "run/task.h"

/* `window` cuts the task's positions into its next few segments. */
typedef jf_status (*jf_window_visitor)(void *user, const jf_cut *window);

/* Stops at the first bad offset, before its window is visited. */
jf_status jf_visit_offsets(const jf_task *task, jf_window_visitor visit, void *user);
jf_status jf_check_offsets(const jf_task *task);

#endif
