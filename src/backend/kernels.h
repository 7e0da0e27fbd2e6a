/* Gets a kernel onto a device: from memory, else from disk, else from the compiler. */
#ifndef JF_BACKEND_KERNELS_H
#define JF_BACKEND_KERNELS_H

#include <pthread.h>
#include <stdatomic.h>

#include "backend/backend.h"
#include "cache/folder.h"

enum {
    JF_STORE_BUCKETS = 256,
    JF_BLOCK_SIZE_CLASSES = 11 /* by log2, up to JF_MAX_BLOCK_SIZE */
};

/* A context's kernels, by the hash of their source. One stays loaded while a reducer uses it, and
 * then while it is among the last few hundred to fall idle. */
typedef struct jf_kernel_store {
    jf_device *device;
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
struct jf_kernel_set {
    jf_kernel_store *store;
    const jf_program *program; /* NULL in the set for kernels that serve every spec */
    jf_tuning tuning;
    _Atomic(struct jf_stored_kernel *) loaded[JF_KERNEL_KIND_COUNT][JF_BLOCK_SIZE_CLASSES];
    atomic_bool is_in_graph; /* its kernels must then last as long as the context */
};

/* What the back end's `load` made of it. */
jf_status jf_get_kernel(jf_kernel_set *kernels, jf_variant variant, void **kernel);

/* Lets go of them all. Where that unloads idle ones, it waits for the whole device. */
void jf_kernel_set_close(jf_kernel_set *kernels);

#endif
