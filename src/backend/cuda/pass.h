/* Runs a pass on a GPU: chooses its kernel, and finds its scratch. */
#ifndef JF_BACKEND_CUDA_PASS_H
#define JF_BACKEND_CUDA_PASS_H

#include "backend/kernels.h"

jf_status jf_cuda_prepare(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                          jf_grouping grouping, jf_plan *plan);
jf_status jf_cuda_run(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass);

#endif
