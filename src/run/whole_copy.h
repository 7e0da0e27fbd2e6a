/* A task by sorted keys can't be cut into chunks, since a group's elements may lie anywhere. So its
 * arrays that are not on the device are copied there whole. */
#ifndef JF_RUN_WHOLE_COPY_H
#define JF_RUN_WHOLE_COPY_H

#include "run/task.h"

jf_status jf_run_on_whole_copies(const jf_task *task);

#endif
