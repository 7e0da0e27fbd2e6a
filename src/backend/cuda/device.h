/* One GPU, and a kernel that is loaded on it. */
#ifndef JF_BACKEND_CUDA_DEVICE_H
#define JF_BACKEND_CUDA_DEVICE_H

#include "backend/backend.h"
#include "backend/cuda/faults.h"
#include "backend/cuda/scratch.h"
#include "backend/cuda/staging.h"

typedef struct jf_cuda_device {
    jf_device base;
    int ordinal;
    int handle;
    void *context; /* the primary one */
    int threads_per_multiprocessor;
    int reads_pageable_memory;
    int shares_managed_memory; /* with the host, while a kernel runs */
    jf_scratch_pool scratch;
    jf_faults faults;
    jf_idle_stagings stagings;
} jf_cuda_device;

typedef struct jf_cuda_kernel {
    void *module;
    void *function;
    bool awaits_previous_launch; /* true of code for sm_90 and later */
    jf_kernel_limits limits;
} jf_cuda_kernel;

/* Whether a launch may start before the one ahead of it ends: templates/cuda/launch.cuh. */
bool jf_cuda_starts_early(const jf_cuda_kernel *kernel, bool is_capturing);

jf_status jf_cuda_launch_kernel(const jf_cuda_kernel *kernel, jf_cuda_launch launch,
                                bool is_capturing, const void **arguments);

/* Refuses a stream of another context, unless that is a green one of this GPU, and tells whether it
 * is being captured into a graph. */
jf_status jf_cuda_inspect_stream(const jf_cuda_device *device, void *stream, bool *is_capturing);

#endif
