/* Sorts keys with templates/cuda/sort.cu. */
#ifndef JF_BACKEND_CUDA_SORT_H
#define JF_BACKEND_CUDA_SORT_H

#include "backend/cuda/device.h"

/* What a sort runs with. `stray` and `key_fault` are as in jf_sort_arguments. */
typedef struct jf_sort_call {
    const jf_cuda_kernel *kernel;
    char *room; /* of the shape's size */
    void *stream;
    bool is_capturing;
    jf_fault *stray, key_fault;
} jf_sort_call;

jf_status jf_cuda_enqueue_sort(const jf_sort *sort, const jf_sort_call *call);

/* The back end's `sort`. */
jf_status jf_cuda_sort(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort, void *stream,
                       int64_t *stray);

#endif
