/* Gets kernels ready before a job needs them. */
#ifndef JF_RUN_PREPARE_H
#define JF_RUN_PREPARE_H

#include "run/task.h"

/* Loads the kernels that have a bit in `kinds`. Those that must be compiled are, side by side. The
 * device must be entered. */
jf_status jf_load_kernels(jf_kernel_set *kernels, unsigned kinds, int block_size);

#endif
