/* The stand-in's devices, contexts, streams and events. All work is done by the time a call
 * returns, so there is never anything to wait for. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "driver.h"

enum {
    MOST_DEVICES = 8,
    DEEPEST_CONTEXT_STACK = 8
};

sim_controls sim_control = {.device_count = 3,
                            .largest_allocation = 1L << 30,
                            .capability = 90,
                            .multiprocessors = 2,
                            .most_resident_blocks = 4,
                            .largest_advised_block = 1024};
pthread_mutex_t sim_lock = PTHREAD_MUTEX_INITIALIZER;

/* A context's handle is the address of its element: the primary ones, then a green one each. */
static char contexts[2 * MOST_DEVICES];
static _Thread_local char *context_stack[DEEPEST_CONTEXT_STACK];
static _Thread_local int context_depth;

typedef struct stream_state {
    void *context;
    unsigned long long id;
} stream_state;

int sim_current_device(void) {
    return context_depth > 0 ? (int)(context_stack[context_depth - 1] - contexts) % MOST_DEVICES
                             : -1;
}

static int injected_failure(void) {
    if (sim_control.is_lost)
        return ILLEGAL_ADDRESS;
    if (sim_control.calls_until_failure <= 0 || --sim_control.calls_until_failure > 0)
        return 0;
    sim_control.is_lost = sim_control.injected_status == ILLEGAL_ADDRESS;
    return sim_control.injected_status;
}

int sim_admit_call(void) {
    return context_depth == 0 ? INVALID_CONTEXT : injected_failure();
}

void sim_count_objects(long change) {
    __atomic_add_fetch(&sim_control.live_objects, change, __ATOMIC_RELAXED);
}

int cuInit(unsigned flags) {
    return flags == 0 ? 0 : INVALID_VALUE;
}

int cuDriverGetVersion(int *version) {
    const char *asked = getenv("SIM_DRIVER_VERSION");
    *version = asked != NULL ? (int)strtol(asked, NULL, 10) : 13000;
    return 0;
}

int cuGetErrorName(int status, const char **name) {
    *name = status == JF_CUDA_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_OTHER";
    return 0;
}

int cuGetErrorString(int status, const char **text) {
    *text = status == JF_CUDA_OUT_OF_MEMORY ? "out of memory" : "the stand-in refused";
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = sim_control.device_count;
    return injected_failure();
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return ordinal < sim_control.device_count ? injected_failure() : NO_DEVICE;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, (size_t)size, "Stand-in GPU %d", device);
    return injected_failure();
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) {
    *bytes = (size_t)(device + 1) << 30;
    return injected_failure();
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    (void)device;
    switch (attribute) {
    case JF_CUDA_DEVICE_MULTIPROCESSORS:
        *value = sim_control.multiprocessors;
        break;
    case JF_CUDA_DEVICE_THREADS_PER_MULTIPROCESSOR:
        *value = 1024;
        break;
    case JF_CUDA_DEVICE_CAPABILITY_MAJOR:
        *value = sim_control.capability / 10;
        break;
    case JF_CUDA_DEVICE_CAPABILITY_MINOR:
        *value = sim_control.capability % 10;
        break;
    case JF_CUDA_DEVICE_READS_PAGEABLE_MEMORY:
        *value = 0;
        break;
    case JF_CUDA_DEVICE_SHARES_MANAGED_MEMORY:
        *value = !sim_control.keeps_managed_memory;
        break;
    default:
        return INVALID_VALUE;
    }
    return injected_failure();
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    const int status = injected_failure();
    if (status == 0) {
        *context = &contexts[device];
        sim_count_objects(1);
    }
    return status;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    (void)device;
    sim_count_objects(-1);
    return 0;
}

int cuCtxPushCurrent_v2(void *context) {
    if (context_depth == DEEPEST_CONTEXT_STACK)
        sim_abort("contexts are pushed and never popped");
    /* A lost device can still be selected, and so let go of. */
    const int status = injected_failure();
    if (status != 0 && !sim_control.is_lost)
        return status;
    context_stack[context_depth++] = context;
    return 0;
}

int cuCtxPopCurrent_v2(void **context) {
    if (context_depth == 0)
        sim_abort("a context is popped that was never pushed");
    *context = context_stack[--context_depth];
    return 0;
}

int cuCtxGetCurrent(void **context) {
    *context = context_depth > 0 ? context_stack[context_depth - 1] : NULL;
    return 0;
}

int cuCtxGetDevice(int *device) {
    *device = sim_current_device();
    return sim_admit_call();
}

int cuCtxSynchronize(void) {
    __atomic_fetch_add(&sim_control.whole_device_waits, 1, __ATOMIC_RELAXED);
    return context_depth > 0 ? 0 : INVALID_CONTEXT;
}

int cuStreamCreate(void **stream, unsigned flags) {
    static atomic_ullong last_id;
    (void)flags;
    ADMIT_CALL();
    stream_state *made = malloc(sizeof *made);
    if (made == NULL)
        return JF_CUDA_OUT_OF_MEMORY;
    *made = (stream_state){context_stack[context_depth - 1] +
                               (sim_control.makes_green_streams ? MOST_DEVICES : 0),
                           ++last_id};
    *stream = made;
    sim_count_objects(1);
    return 0;
}

int cuStreamDestroy_v2(void *stream) {
    free(stream);
    sim_count_objects(-1);
    return 0;
}

int cuStreamSynchronize(void *stream) {
    (void)stream;
    if (sim_control.is_capturing)
        sim_abort("waiting for a stream spoils its capture");
    __atomic_fetch_add(&sim_control.stream_waits, 1, __ATOMIC_RELAXED);
    return sim_admit_call();
}

int cuStreamGetId(void *stream, unsigned long long *id) {
    if (sim_control.is_capturing)
        sim_abort("asking for a stream's id spoils its capture");
    *id = stream != NULL ? ((stream_state *)stream)->id : 0;
    return sim_admit_call();
}

int cuStreamGetCtx(void *stream, void **context) {
    ADMIT_CALL();
    *context =
        stream != NULL ? ((stream_state *)stream)->context : context_stack[context_depth - 1];
    return 0;
}

int cuStreamGetGreenCtx(void *stream, void **green) {
    char *context = stream != NULL ? ((stream_state *)stream)->context : contexts;
    *green = context >= contexts + MOST_DEVICES ? context : NULL;
    return sim_admit_call();
}

int cuStreamIsCapturing(void *stream, int *status) {
    (void)stream;
    *status = sim_control.is_capturing;
    return sim_admit_call();
}

int cuEventCreate(void **event, unsigned flags) {
    (void)flags;
    ADMIT_CALL();
    *event = contexts;
    sim_count_objects(1);
    return 0;
}

int cuEventDestroy_v2(void *event) {
    (void)event;
    sim_count_objects(-1);
    return 0;
}

int cuEventRecord(void *event, void *stream) {
    (void)stream;
    return event != NULL ? sim_admit_call() : INVALID_VALUE;
}

int cuEventQuery(void *event) {
    return event != NULL ? 0 : INVALID_VALUE;
}

int cuEventSynchronize(void *event) {
    return event != NULL ? sim_admit_call() : INVALID_VALUE;
}

int cuStreamWaitEvent(void *stream, void *event, unsigned flags) {
    (void)stream;
    return event != NULL && flags == 0 ? sim_admit_call() : INVALID_VALUE;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    static _Thread_local int own;
    const int old = own;
    own = *mode;
    *mode = old;
    return 0;
}
