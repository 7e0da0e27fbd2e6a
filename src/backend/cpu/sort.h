/* Sorts keys by counting them. */
#ifndef JF_BACKEND_CPU_SORT_H
#define JF_BACKEND_CPU_SORT_H

#include "backend/backend.h"

jf_status jf_cpu_sort(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort, void *stream,
                      int64_t *stray);

#endif
