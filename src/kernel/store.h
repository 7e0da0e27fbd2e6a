/* Gets a kernel onto a device: from memory, else from disk, else from the compiler. */
#ifndef JF_KERNEL_STORE_H
#define JF_KERNEL_STORE_H

#include <pthread.h>
#include <stdatomic.h>

#include "cache/folder.h"
#include "kernel/build.h"

enum {
    JF_STORE_BUCKETS = 256,
    JF_BLOCK_SIZE_CLASSES = 11 /* by log2, up to JF_MAX_BLOCK_SIZE */
};

typedef struct jf_device jf_device;

/* How kernels get onto a device, and off it. `load` and `unload` come between `enter` and
 * `leave`. */
typedef struct jf_loader {
    jf_device *device;
    const jf_target *target;
    jf_status (*enter)(jf_device *device);
    void (*leave)(jf_device *device);
    jf_status (*load)(jf_device *device, jf_variant variant, const jf_image *image, void **kernel);
    void (*unload)(void *kernel, bool is_entered);
} jf_loader;

/* A context's kernels, by the hash of their source. One stays loaded while a reducer uses it, and
 * then while it is among the last few hundred to fall idle. */
typedef struct jf_kernel_store {
    jf_loader loader;
    jf_cache_folder folder;
    bool may_compile;
    pthread_mutex_t lock;
    struct jf_stored_kernel *buckets[JF_STORE_BUCKETS];
    size_t idle_count;
    uint64_t releases;
    atomic_uint_fast64_t memory_hits, disk_hits, misses, compiles;
} jf_kernel_store;

/* `store` starts zeroed. Close it even if this fails. */
jf_status jf_kernel_store_open(jf_kernel_store *store, const jf_options *options,
                               const jf_logger *logger);
void jf_kernel_store_close(jf_kernel_store *store, bool is_entered);

/* A reducer's kernels, so that a call finds its own without generating or hashing any text. */
typedef struct jf_kernel_set {
    jf_kernel_store *store;
    const jf_program *program; /* NULL in the set for kernels that serve every spec */
    jf_tuning tuning;
    _Atomic(struct jf_stored_kernel *) loaded[JF_KERNEL_KIND_COUNT][JF_BLOCK_SIZE_CLASSES];
    atomic_uint logged_kinds; /* a bit for each that the log has heard of in a plan */
    atomic_bool is_in_graph;  /* its kernels must then last as long as the context */
} jf_kernel_set;

bool jf_has_kernel(const jf_kernel_set *kernels, jf_variant variant);

/* What the loader's `load` made of it. */
jf_status jf_get_kernel(jf_kernel_set *kernels, jf_variant variant, void **kernel);

/* Lets go of them all. Where that unloads idle ones, it waits for the whole device. */
void jf_kernel_set_close(jf_kernel_set *kernels);

#endif
