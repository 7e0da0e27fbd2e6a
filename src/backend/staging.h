/* Carries data to a device and results back, while the device works.
 *
 * It has two buffers, each with as many bytes on the host as on the device. While one is on its way
 * and being folded, the host fills the other. On the CPU the two sides are the same memory. */
#ifndef JF_BACKEND_STAGING_H
#define JF_BACKEND_STAGING_H

#include "kernel/store.h"
#include "spec/fault.h"

enum {
    JF_BUFFERS = 2,
    JF_BUFFER_ALIGNMENT = 256
};

/* The first member of each back end's own state. One call uses it at a time. */
typedef struct jf_staging {
    char *on_host[JF_BUFFERS], *on_device[JF_BUFFERS];
    char *stack_memory; /* more room on the device, for what outlasts a buffer */
    jf_fault *fault;    /* on the host, where kernels can write */
} jf_staging;

typedef struct jf_staging_calls {
    /* The sizes are multiples of the alignment. `stream` is where the work will be. */
    jf_status (*open)(jf_device *device, size_t buffer_size, size_t stack_memory_size, void *stream,
                      jf_staging **staging);
    /* Waits until nothing is on its way, even after a failure. */
    void (*close)(jf_device *device, jf_staging *staging);

    /* From a buffer or from pinned memory. Work that is enqueued later waits for it. */
    jf_status (*send)(jf_staging *staging, void *to, const void *from, size_t size);
    /* After the work so far, brings back any results, and then the buffer is free. */
    jf_status (*dispatch)(jf_staging *staging, size_t buffer, void *to, const void *from,
                          size_t size);
    jf_status (*await)(jf_staging *staging, size_t buffer);
} jf_staging_calls;

#endif
