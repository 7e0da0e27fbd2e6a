/* Runs a plan on a GPU: finds its scratch, and launches its steps. */
#ifndef JF_BACKEND_CUDA_RUN_H
#define JF_BACKEND_CUDA_RUN_H

#include "backend/backend.h"

jf_status jf_cuda_run(jf_device *device, jf_kernel_set *kernels, const jf_steps *plan,
                      const jf_bindings *bindings);

#endif
