/* Runs a pass with the rows kernel, templates/cuda/rows.cu. */
#ifndef JF_BACKEND_CUDA_ROWS_H
#define JF_BACKEND_CUDA_ROWS_H

#include "backend/kernels.h"

jf_status jf_cuda_prepare_rows(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                               jf_plan *plan);
jf_status jf_cuda_run_rows(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass);

#endif
