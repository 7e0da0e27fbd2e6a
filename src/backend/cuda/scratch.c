#include "backend/cuda/scratch.h"

#include <stdlib.h>

#include "base/numbers.h"

/* Most jobs fit one step. A stream's block grows in steps, and rarely, since that has to wait. */
enum {
    SIZE_STEP = 1 << 20
};

/* Recording an event adds a microsecond to a call, and keeps launches from overlapping. So the
 * first blocks have none, and stay with their streams; only programs with more streams pay. */
enum {
    BLOCKS_WITHOUT_EVENT = 16
};

void jf_scratch_pool_open(jf_scratch_pool *pool) {
    pthread_mutex_init(&pool->lock, NULL);
    pool->blocks = NULL;
    pool->blocks_made = 0;
}

static void destroy_block(jf_scratch *block, bool has_driver) {
    if (has_driver && block->memory != NULL)
        jf_cuda.free(block->memory);
    if (has_driver && block->pinned_result != NULL)
        jf_cuda.free_pinned(block->pinned_result);
    if (has_driver && block->last_use != NULL)
        jf_cuda.destroy_event(block->last_use);
    free(block);
}

void jf_scratch_pool_close(jf_scratch_pool *pool, bool has_driver) {
    while (pool->blocks != NULL) {
        jf_scratch *block = pool->blocks;
        pool->blocks = block->next;
        destroy_block(block, has_driver);
    }
    pthread_mutex_destroy(&pool->lock);
}

static bool is_idle(const jf_scratch *block) {
    return !block->is_in_flight ||
           (block->last_use != NULL && jf_cuda.query_event(block->last_use) == 0);
}

static jf_scratch *hold_safe_block(jf_scratch_pool *pool, unsigned long long stream_id,
                                   size_t size) {
    jf_scratch *found = NULL;
    pthread_mutex_lock(&pool->lock);
    for (jf_scratch *block = pool->blocks; found == NULL && block != NULL; block = block->next)
        if (!block->is_held && block->stream_id == stream_id)
            found = block;
    for (jf_scratch *block = pool->blocks; found == NULL && block != NULL; block = block->next)
        if (!block->is_held && block->size >= size && is_idle(block))
            found = block;
    if (found != NULL) {
        found->is_held = true;
        found->stream_id = stream_id;
    }
    pthread_mutex_unlock(&pool->lock);
    return found;
}

/* If this fails, the block is left with the size 0. */
static jf_status grow_block(jf_scratch *block, size_t size, void *stream) {
    void *memory = NULL;
    if (block->memory != NULL) {
        JF_TRY(jf_cuda_check(wait_stream(stream), "waiting for scratch memory"));
        jf_cuda.free(block->memory);
    }
    block->memory = NULL;
    block->size = 0;
    size = jf_round_up(JF_MAX(size, 1), SIZE_STEP);
    const jf_status status = jf_cuda_check(alloc(&memory, size), "allocating scratch memory");
    if (status != JF_OK)
        return jf_fail(status, "%s; the job needs %zu bytes of it", jf_last_error(), size);
    block->memory = memory;
    JF_TRY(jf_cuda_check(set_words(memory, 0, 1, stream), "clearing scratch memory"));
    block->size = size;
    return JF_OK;
}

static jf_status hold_new_block(jf_scratch_pool *pool, unsigned long long stream_id,
                                jf_scratch **block) {
    jf_scratch *fresh = malloc(sizeof *fresh);
    if (fresh == NULL)
        return jf_out_of_memory();
    *fresh = (jf_scratch){.stream_id = stream_id, .is_held = true};
    const jf_status status =
        pool->blocks_made++ < BLOCKS_WITHOUT_EVENT
            ? JF_OK
            : jf_cuda_check(create_event(&fresh->last_use, JF_CUDA_EVENT_WITHOUT_TIMING),
                            "creating an event");
    if (status != JF_OK) {
        free(fresh);
        return status;
    }
    pthread_mutex_lock(&pool->lock);
    fresh->next = pool->blocks;
    pool->blocks = fresh;
    pthread_mutex_unlock(&pool->lock);
    *block = fresh;
    return JF_OK;
}

jf_status jf_scratch_acquire(jf_scratch_pool *pool, void *stream, size_t size, jf_scratch **block) {
    /* Handles are reused once a stream is destroyed, perhaps with work in flight. Ids are not. */
    unsigned long long stream_id = 0;
    JF_TRY(jf_cuda_check(stream_id(stream, &stream_id), "identifying the stream"));
    *block = hold_safe_block(pool, stream_id, size);
    if (*block == NULL)
        JF_TRY(hold_new_block(pool, stream_id, block));
    const jf_status status = (*block)->size >= size ? JF_OK : grow_block(*block, size, stream);
    if (status != JF_OK)
        jf_scratch_release(pool, *block, stream, false);
    return status;
}

void jf_scratch_release(jf_scratch_pool *pool, jf_scratch *block, void *stream, bool is_done) {
    /* With no event to tell when it is safe, the block stays held for good. */
    if (!is_done && block->last_use != NULL && jf_cuda.record_event(block->last_use, stream) != 0)
        return;
    pthread_mutex_lock(&pool->lock);
    block->is_in_flight = !is_done;
    block->is_held = false;
    pthread_mutex_unlock(&pool->lock);
}
