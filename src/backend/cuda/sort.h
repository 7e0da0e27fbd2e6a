/* Sorts keys with templates/cuda/sort.cu. */
#ifndef JF_BACKEND_CUDA_SORT_H
#define JF_BACKEND_CUDA_SORT_H

#include "backend/backend.h"

jf_status jf_cuda_sort(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort);

#endif
