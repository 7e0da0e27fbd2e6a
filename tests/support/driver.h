/* The calls of the driver under test that a program beside jitfold would make. */
#ifndef JITFOLD_TESTS_DRIVER_H
#define JITFOLD_TESTS_DRIVER_H

#include "support/harness.h"

/* The stand-in has none of those from `measure_memory` on. */
typedef struct driver_calls {
    int (*retain)(void **context, int device);
    int (*release)(int device);
    int (*push)(void *context);
    int (*pop)(void **context);
    int (*current)(void **context);
    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
    int (*allocate_pinned)(void **memory, size_t size);
    int (*free_pinned)(void *memory);
    int (*measure_memory)(size_t *free_bytes, size_t *all_bytes);
    int (*swap_capture_mode)(int *mode);
    int (*begin_capture)(void *stream, int mode);
    int (*end_capture)(void *stream, void **graph);
    int (*instantiate)(void **replay, void *graph, unsigned long long flags);
    int (*launch_graph)(void *replay, void *stream);
    int (*reserve)(char **address, size_t size, size_t alignment, char *wanted, uint64_t flags);
    int (*free_reservation)(char *address, size_t size);
    int (*create_memory)(uint64_t *memory, size_t size, const void *properties, uint64_t flags);
    int (*map)(char *address, size_t size, size_t offset, uint64_t memory, uint64_t flags);
    int (*set_access)(char *address, size_t size, const void *access, size_t count);
    int (*get_resource)(int device, void *resource, int type);
    int (*describe_resources)(void **description, void *resources, unsigned count);
    int (*create_green_context)(void **green, void *description, int device, unsigned flags);
    int (*create_green_stream)(void **stream, void *green, unsigned flags, int priority);
} driver_calls;

/* The first call must not race with another. */
const driver_calls *driver(void);

/* Makes a device's primary context the current one, and undoes that. */
void enter_device(int device);
void leave_device(int device);

/* It does not wait for the default stream. */
void *stream_on(int device);

#endif
