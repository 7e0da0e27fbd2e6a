/* The calls of the driver under test that a program beside jitfold would make. */
#ifndef JITFOLD_TESTS_DRIVER_H
#define JITFOLD_TESTS_DRIVER_H

#include "support/harness.h"

/* The stand-in has none of those for graphs, and does not measure memory. */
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
} driver_calls;

/* The first call must not race with another. */
const driver_calls *driver(void);

/* Makes a device's primary context the current one, and undoes that. */
void enter_device(int device);
void leave_device(int device);

/* It does not wait for the default stream. */
void *stream_on(int device);

#endif
