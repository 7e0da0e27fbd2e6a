/* Runs a pass on the CPU's threads. */
#ifndef JF_BACKEND_CPU_FOLD_H
#define JF_BACKEND_CPU_FOLD_H

#include "backend/kernels.h"

jf_status jf_cpu_prepare(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                         jf_grouping grouping, jf_plan *plan);
jf_status jf_cpu_run(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass);

#endif
