#include "backend/cuda/staging.h"

#include <stdlib.h>

#include "backend/cuda/device.h"
#include "base/numbers.h"

enum {
    /* Sizes are rounded up, so that similar calls can use one staging. */
    SIZE_STEP = 256 << 10
};

typedef struct jf_cuda_staging {
    jf_staging base;
    void *host_memory, *device_memory;
    size_t host_size, device_size;
    void *copy_stream, *work_stream;
    void *sent, *freed[JF_BUFFERS]; /* events */
} cuda_staging;

static void destroy(cuda_staging *own, bool has_driver) {
    if (own != NULL && has_driver) {
        for (size_t buffer = 0; buffer < JF_BUFFERS; buffer++)
            if (own->freed[buffer] != NULL)
                jf_cuda.destroy_event(own->freed[buffer]);
        if (own->sent != NULL)
            jf_cuda.destroy_event(own->sent);
        if (own->copy_stream != NULL)
            jf_cuda.destroy_stream(own->copy_stream);
        if (own->host_memory != NULL)
            jf_cuda.free_pinned(own->host_memory);
        if (own->device_memory != NULL)
            jf_cuda.free(own->device_memory);
    }
    free(own);
}

void jf_idle_stagings_close(jf_idle_stagings *idle, bool has_driver) {
    for (size_t k = 0; k < JF_IDLE_STAGINGS; k++)
        destroy(idle->kept[k], has_driver);
}

static jf_status create_event(void **event) {
    return jf_cuda_check(create_event(event, JF_CUDA_EVENT_WITHOUT_TIMING), "creating an event");
}

static jf_status equip(cuda_staging *own, jf_device *device) {
    JF_TRY(jf_cuda_check(create_stream(&own->copy_stream, JF_CUDA_STREAM_NON_BLOCKING),
                         "creating a stream"));
    JF_TRY(create_event(&own->sent));
    for (size_t buffer = 0; buffer < JF_BUFFERS; buffer++)
        JF_TRY(create_event(&own->freed[buffer]));
    JF_TRY(
        jf_cuda_check(alloc_pinned(&own->host_memory, own->host_size), "allocating pinned memory"));
    return device->backend->alloc(device, own->device_size, &own->device_memory);
}

static jf_status obtain(jf_cuda_device *gpu, size_t host_size, size_t device_size,
                        cuda_staging **own) {
    *own = NULL;
    for (size_t k = 0; k < JF_IDLE_STAGINGS && *own == NULL; k++)
        *own = atomic_exchange(&gpu->stagings.kept[k], NULL);
    if (*own != NULL && (*own)->host_size >= host_size && (*own)->device_size >= device_size)
        return JF_OK;

    /* Never smaller in either way, or two kinds of call could take turns at replacing it. */
    const cuda_staging old = *own != NULL ? **own : (cuda_staging){0};
    destroy(*own, true);
    if ((*own = calloc(1, sizeof **own)) == NULL)
        return jf_out_of_memory();
    (*own)->host_size = JF_MAX(jf_round_up(host_size + 1, SIZE_STEP), old.host_size);
    (*own)->device_size = JF_MAX(jf_round_up(device_size + 1, SIZE_STEP), old.device_size);
    const jf_status status = equip(*own, &gpu->base);
    if (status != JF_OK)
        destroy(*own, true);
    return status;
}

static jf_status open_staging(jf_device *device, size_t buffer_size, size_t stack_memory_size,
                              void *stream, jf_staging **staging) {
    const size_t buffers_size = JF_BUFFERS * buffer_size;
    cuda_staging *own = NULL;
    JF_TRY(obtain((jf_cuda_device *)device, buffers_size + sizeof(jf_fault),
                  buffers_size + stack_memory_size, &own));
    for (size_t buffer = 0; buffer < JF_BUFFERS; buffer++) {
        own->base.on_host[buffer] = (char *)own->host_memory + buffer * buffer_size;
        own->base.on_device[buffer] = (char *)own->device_memory + buffer * buffer_size;
    }
    own->base.stack_memory = (char *)own->device_memory + buffers_size;
    own->base.fault = (jf_fault *)((char *)own->host_memory + buffers_size);
    own->work_stream = stream;
    *staging = &own->base;
    return JF_OK;
}

static void close_staging(jf_device *device, jf_staging *staging) {
    jf_idle_stagings *idle = &((jf_cuda_device *)device)->stagings;
    cuda_staging *own = (cuda_staging *)staging;
    const bool is_at_rest =
        (jf_cuda.wait_stream(own->copy_stream) | jf_cuda.wait_stream(own->work_stream)) == 0;
    for (size_t k = 0; k < JF_IDLE_STAGINGS && is_at_rest; k++) {
        cuda_staging *none = NULL;
        if (atomic_compare_exchange_strong(&idle->kept[k], &none, own))
            return;
    }
    if (!is_at_rest)
        jf_cuda.wait_context();
    destroy(own, true);
}

static jf_status send(jf_staging *staging, void *to, const void *from, size_t size) {
    const cuda_staging *own = (const cuda_staging *)staging;
    static const char doing[] = "copying to the GPU";
    JF_TRY(jf_cuda_check(copy(to, from, size, own->copy_stream), doing));
    JF_TRY(jf_cuda_check(record_event(own->sent, own->copy_stream), doing));
    return jf_cuda_check(follow_event(own->work_stream, own->sent, 0), doing);
}

static jf_status dispatch(jf_staging *staging, size_t buffer, void *to, const void *from,
                          size_t size) {
    const cuda_staging *own = (const cuda_staging *)staging;
    if (size > 0)
        JF_TRY(jf_cuda_check(copy(to, from, size, own->work_stream), "copying from the GPU"));
    return jf_cuda_check(record_event(own->freed[buffer], own->work_stream), "recording an event");
}

static jf_status await(jf_staging *staging, size_t buffer) {
    return jf_cuda_check(wait_event(((const cuda_staging *)staging)->freed[buffer]),
                         "waiting for the GPU");
}

const jf_staging_calls jf_cuda_staging_calls = {open_staging, close_staging, send, dispatch, await};
