/* The CPU has done its work when a call returns, so nothing is ever on its way. */
#include "backend/cpu/staging.h"

#include <stdlib.h>
#include <string.h>

static jf_status open_staging(jf_device *device, size_t buffer_size, size_t stack_memory_size,
                              void *stream, jf_staging **staging) {
    (void)device, (void)stream;
    char *memory = aligned_alloc(
        JF_BUFFER_ALIGNMENT, JF_BUFFER_ALIGNMENT + JF_BUFFERS * buffer_size + stack_memory_size);
    if (memory == NULL)
        return jf_out_of_memory();
    jf_staging *made = *staging = (jf_staging *)memory;
    made->fault = (jf_fault *)(made + 1);
    memory += JF_BUFFER_ALIGNMENT;
    for (size_t buffer = 0; buffer < JF_BUFFERS; buffer++, memory += buffer_size)
        made->on_host[buffer] = made->on_device[buffer] = memory;
    made->stack_memory = memory;
    return JF_OK;
}

static void close_staging(jf_device *device, jf_staging *staging) {
    (void)device;
    free(staging);
}

static jf_status send(jf_staging *staging, void *to, const void *from, size_t size) {
    (void)staging;
    if (to != from && size > 0)
        memcpy(to, from, size);
    return JF_OK;
}

static jf_status dispatch(jf_staging *staging, size_t buffer, void *to, const void *from,
                          size_t size) {
    (void)buffer;
    return send(staging, to, from, size);
}

static jf_status await(jf_staging *staging, size_t buffer) {
    (void)staging, (void)buffer;
    return JF_OK;
}

const jf_staging_calls jf_cpu_staging = {open_staging, close_staging, send, dispatch, await};
