/* What the CPU and CUDA back ends have in common. They check no arguments: job/ has done that. */
#ifndef JF_BACKEND_BACKEND_H
#define JF_BACKEND_BACKEND_H

#include "backend/layout.h"
#include "compile/compile.h"

/* A pass folds a run of mapped inputs, or of accumulators, into an accumulator or a finished
 * result. Any aligned power-of-two run is a subtree of the fixed order, so passes over such runs
 * leave a shorter problem of the same kind, and that is how every job is put together. */
typedef struct jf_pass {
    /* The source: `length` accumulators if that pointer is set, else as many elements of the
     * layout from position `first`. All of it is in the device's memory. */
    const jf_layout *layout;
    const void *accumulators;
    int64_t first;
    int64_t length;

    /* The sink: an accumulator, or the result of a group of `group_length` elements. */
    void *sink;
    bool sink_is_on_host; /* the pass then waits for it */
    bool finishes;
    int64_t group_length;

    /* Aligned, and never NULL but for an absent `init`. */
    const void *params;
    const void *init;

    void *stream;
    void *workspace;
    size_t workspace_size;
    int block_size;
    jf_strategy strategy;
} jf_pass;

/* What a device knows of an address. */
typedef struct jf_region {
    bool is_on_device;    /* the CPU's own memory counts, for the CPU */
    bool is_reachable;    /* by a kernel, through that very address */
    uintptr_t begin, end; /* of the allocation around it; both 0 if unknown */
} jf_region;

typedef struct jf_device jf_device;
typedef struct jf_kernel_set jf_kernel_set;

typedef struct jf_backend {
    /* Every other call is made between these two, on one thread. `close` includes `leave`. */
    jf_status (*enter)(jf_device *device);
    void (*leave)(jf_device *device);
    void (*close)(jf_device *device, bool is_entered);

    jf_status (*alloc)(jf_device *device, size_t size, void **memory);
    jf_status (*free)(jf_device *device, void *memory);
    jf_status (*copy)(jf_device *device, void *to, const void *from, size_t size, void *stream);
    jf_status (*wait)(jf_device *device, void *stream);
    jf_status (*locate)(jf_device *device, const void *address, jf_region *region);

    jf_status (*load)(jf_device *device, jf_variant variant, const jf_image *image, void **kernel);
    void (*unload)(void *kernel, bool is_entered);

    /* Loads every kernel that a pass of this length can need, and describes this one. */
    jf_status (*prepare)(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                         jf_plan *plan);
    jf_status (*run)(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass);
} jf_backend;

/* The first member of each back end's own state. */
struct jf_device {
    const jf_backend *backend;
    jf_target target;
    jf_device_info info;
};

jf_status jf_cpu_open(size_t threads, jf_device **device);
void jf_cpu_describe(jf_device_info *info);

/* Without a working driver there are none, and this thread's error says why. */
int jf_cuda_count(void);
jf_status jf_cuda_open(int ordinal, jf_device **device);
jf_status jf_cuda_describe(int ordinal, jf_device_info *info);

#endif
