/* Runs a plan on the CPU's threads. */
#ifndef JF_BACKEND_CPU_FOLD_H
#define JF_BACKEND_CPU_FOLD_H

#include "backend/backend.h"

jf_status jf_cpu_run(jf_device *device, jf_kernel_set *kernels, const jf_steps *plan,
                     const jf_bindings *bindings);

#endif
