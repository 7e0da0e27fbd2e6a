/* One GPU, and a kernel that is loaded on it. */
#ifndef JF_BACKEND_CUDA_DEVICE_H
#define JF_BACKEND_CUDA_DEVICE_H

#include "backend/cuda/conveyor.h"
#include "backend/cuda/faults.h"
#include "backend/cuda/scratch.h"
#include "backend/kernels.h"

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
    jf_idle_conveyors conveyors;
} jf_cuda_device;

typedef struct jf_occupancy {
    int block_size;
    int blocks_per_multiprocessor;
} jf_occupancy;

typedef struct jf_cuda_kernel {
    void *module;
    void *function;
    int registers;
    bool awaits_previous_launch; /* true of code for sm_90 and later */
    jf_occupancy as_compiled;
    jf_occupancy best; /* at the power of two, no larger, that the driver advises */
} jf_cuda_kernel;

/* On the whole GPU. */
static inline int64_t jf_resident_blocks(const jf_cuda_device *gpu, jf_occupancy occupancy) {
    return occupancy.blocks_per_multiprocessor * (int64_t)gpu->base.info.processors;
}

/* Where it can, the launch starts before the one ahead of it ends: templates/cuda/launch.cuh. */
jf_status jf_cuda_launch_kernel(const jf_cuda_kernel *kernel, jf_cuda_launch launch,
                                bool is_capturing, const void **arguments);

/* Refuses a stream of another context, unless that is a green one of this GPU, and tells whether it
 * is being captured into a graph. */
jf_status jf_cuda_inspect_stream(const jf_cuda_device *device, void *stream, bool *is_capturing);

#endif
