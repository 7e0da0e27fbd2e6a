/* Device scratch for calls that bring no workspace.
 *
 * Calls in flight must never share a block, yet a call should cost no allocation. A stream runs
 * its calls in order, so the block that it used last is safe for it at once. Any other block is
 * safe once its last use is known to be over: that call waited, or its event has passed. */
#ifndef JF_BACKEND_CUDA_SCRATCH_H
#define JF_BACKEND_CUDA_SCRATCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "backend/cuda/driver.h"

typedef struct jf_scratch {
    struct jf_scratch *next;
    void *memory; /* its first word is zero whenever no kernel is using it */
    size_t size;
    void *pinned_result; /* host memory that a kernel can write; NULL until it is needed */
    void *last_use;      /* an event, or NULL */
    unsigned long long stream_id;
    bool is_held; /* by a call that is still enqueuing */
    bool is_in_flight;
} jf_scratch;

typedef struct jf_scratch_pool {
    pthread_mutex_t lock;
    jf_scratch *blocks;
    atomic_size_t blocks_made;
} jf_scratch_pool;

void jf_scratch_pool_open(jf_scratch_pool *pool);

/* No work may be in flight. Without the driver, only host memory is freed. */
void jf_scratch_pool_close(jf_scratch_pool *pool, bool has_driver);

jf_status jf_scratch_acquire(jf_scratch_pool *pool, void *stream, size_t size, jf_scratch **block);

/* `is_done` if the caller has waited for the stream. */
void jf_scratch_release(jf_scratch_pool *pool, jf_scratch *block, void *stream, bool is_done);

#endif
