/* Gathers elements through a task's read function, in few and long reads whatever the strides. */
#ifndef JF_RUN_READING_H
#define JF_RUN_READING_H

#include "run/task.h"

/* One call of that function. Returns 0 or an errno value. */
int jf_read_bytes(const jf_task *task, size_t input, int64_t offset, size_t size, void *to);

/* As jf_gather, for a layout of one input whose origin is an offset. Returns 0 or an errno
 * value. */
int jf_read_elements(const jf_task *task, size_t input, const jf_layout *layout, int64_t first,
                     int64_t count, void *packed);

#endif
