/* Carries data to a device and results back, while the device works.
 *
 * It has two trays, each with as many bytes on the host as on the device. While one is on its way
 * and being folded, the host fills the other. On the CPU the two sides are the same memory. */
#ifndef JF_BACKEND_CONVEYOR_H
#define JF_BACKEND_CONVEYOR_H

#include "spec/fault.h"

enum {
    JF_TRAYS = 2,
    JF_TRAY_ALIGNMENT = 256
};

typedef struct jf_device jf_device;

/* The first member of each back end's own state. One call uses it at a time. */
typedef struct jf_conveyor {
    char *on_host[JF_TRAYS], *on_device[JF_TRAYS];
    char *shelf;     /* more room on the device, for what outlasts a tray */
    jf_fault *fault; /* on the host, where kernels can write */
} jf_conveyor;

typedef struct jf_conveyor_calls {
    /* The sizes are multiples of the alignment. `stream` is where the work will be. */
    jf_status (*open)(jf_device *device, size_t tray_size, size_t shelf_size, void *stream,
                      jf_conveyor **conveyor);
    /* Waits until nothing is on its way, even after a failure. */
    void (*close)(jf_device *device, jf_conveyor *conveyor);

    /* From a tray or from pinned memory. Work that is enqueued later waits for it. */
    jf_status (*send)(jf_conveyor *conveyor, void *to, const void *from, size_t size);
    /* After the work so far, brings back any results, and then the tray is free. */
    jf_status (*dispatch)(jf_conveyor *conveyor, size_t tray, void *to, const void *from,
                          size_t size);
    jf_status (*await)(jf_conveyor *conveyor, size_t tray);
} jf_conveyor_calls;

#endif
