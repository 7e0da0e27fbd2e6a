#include "backend/cuda/conveyor.h"

#include <stdlib.h>

#include "backend/cuda/device.h"
#include "base/numbers.h"

enum {
    /* Sizes are rounded up, so that similar calls can use one conveyor. */
    SIZE_STEP = 256 << 10
};

typedef struct jf_cuda_conveyor {
    jf_conveyor base;
    void *host_memory, *device_memory;
    size_t host_size, device_size;
    void *copy_stream, *work_stream;
    void *sent, *freed[JF_TRAYS]; /* events */
} cuda_conveyor;

static void destroy(cuda_conveyor *own, bool has_driver) {
    if (own != NULL && has_driver) {
        for (size_t tray = 0; tray < JF_TRAYS; tray++)
            if (own->freed[tray] != NULL)
                jf_cuda.destroy_event(own->freed[tray]);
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

void jf_idle_conveyors_close(jf_idle_conveyors *idle, bool has_driver) {
    for (size_t k = 0; k < JF_IDLE_CONVEYORS; k++)
        destroy(idle->kept[k], has_driver);
}

static jf_status create_event(void **event) {
    return jf_cuda_check(create_event(event, JF_CUDA_EVENT_WITHOUT_TIMING), "creating an event");
}

static jf_status equip(cuda_conveyor *own, jf_device *device) {
    JF_TRY(jf_cuda_check(create_stream(&own->copy_stream, JF_CUDA_STREAM_NON_BLOCKING),
                         "creating a stream"));
    JF_TRY(create_event(&own->sent));
    for (size_t tray = 0; tray < JF_TRAYS; tray++)
        JF_TRY(create_event(&own->freed[tray]));
    JF_TRY(
        jf_cuda_check(alloc_pinned(&own->host_memory, own->host_size), "allocating pinned memory"));
    return device->backend->alloc(device, own->device_size, &own->device_memory);
}

static jf_status obtain(jf_cuda_device *gpu, size_t host_size, size_t device_size,
                        cuda_conveyor **own) {
    *own = NULL;
    for (size_t k = 0; k < JF_IDLE_CONVEYORS && *own == NULL; k++)
        *own = atomic_exchange(&gpu->conveyors.kept[k], NULL);
    if (*own != NULL && (*own)->host_size >= host_size && (*own)->device_size >= device_size)
        return JF_OK;

    /* Never smaller in either way, or two kinds of call could take turns at replacing it. */
    const cuda_conveyor old = *own != NULL ? **own : (cuda_conveyor){0};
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

static jf_status open_conveyor(jf_device *device, size_t tray_size, size_t shelf_size, void *stream,
                               jf_conveyor **conveyor) {
    const size_t trays_size = JF_TRAYS * tray_size;
    cuda_conveyor *own = NULL;
    JF_TRY(obtain((jf_cuda_device *)device, trays_size + sizeof(jf_fault), trays_size + shelf_size,
                  &own));
    for (size_t tray = 0; tray < JF_TRAYS; tray++) {
        own->base.on_host[tray] = (char *)own->host_memory + tray * tray_size;
        own->base.on_device[tray] = (char *)own->device_memory + tray * tray_size;
    }
    own->base.shelf = (char *)own->device_memory + trays_size;
    own->base.fault = (jf_fault *)((char *)own->host_memory + trays_size);
    own->work_stream = stream;
    *conveyor = &own->base;
    return JF_OK;
}

static void close_conveyor(jf_device *device, jf_conveyor *conveyor) {
    jf_idle_conveyors *idle = &((jf_cuda_device *)device)->conveyors;
    cuda_conveyor *own = (cuda_conveyor *)conveyor;
    const bool is_at_rest =
        (jf_cuda.wait_stream(own->copy_stream) | jf_cuda.wait_stream(own->work_stream)) == 0;
    for (size_t k = 0; k < JF_IDLE_CONVEYORS && is_at_rest; k++) {
        cuda_conveyor *none = NULL;
        if (atomic_compare_exchange_strong(&idle->kept[k], &none, own))
            return;
    }
    if (!is_at_rest)
        jf_cuda.wait_context();
    destroy(own, true);
}

static jf_status send(jf_conveyor *conveyor, void *to, const void *from, size_t size) {
    const cuda_conveyor *own = (const cuda_conveyor *)conveyor;
    static const char doing[] = "copying to the GPU";
    JF_TRY(jf_cuda_check(copy(to, from, size, own->copy_stream), doing));
    JF_TRY(jf_cuda_check(record_event(own->sent, own->copy_stream), doing));
    return jf_cuda_check(follow_event(own->work_stream, own->sent, 0), doing);
}

static jf_status dispatch(jf_conveyor *conveyor, size_t tray, void *to, const void *from,
                          size_t size) {
    const cuda_conveyor *own = (const cuda_conveyor *)conveyor;
    if (size > 0)
        JF_TRY(jf_cuda_check(copy(to, from, size, own->work_stream), "copying from the GPU"));
    return jf_cuda_check(record_event(own->freed[tray], own->work_stream), "recording an event");
}

static jf_status await(jf_conveyor *conveyor, size_t tray) {
    return jf_cuda_check(wait_event(((const cuda_conveyor *)conveyor)->freed[tray]),
                         "waiting for the GPU");
}

const jf_conveyor_calls jf_cuda_conveyor_calls = {open_conveyor, close_conveyor, send, dispatch,
                                                  await};
