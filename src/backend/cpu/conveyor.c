/* The CPU has done its work when a call returns, so nothing is ever on its way. */
#include "backend/cpu/conveyor.h"

#include <stdlib.h>
#include <string.h>

static jf_status open_conveyor(jf_device *device, size_t tray_size, size_t shelf_size, void *stream,
                               jf_conveyor **conveyor) {
    (void)device, (void)stream;
    char *memory =
        aligned_alloc(JF_TRAY_ALIGNMENT, JF_TRAY_ALIGNMENT + JF_TRAYS * tray_size + shelf_size);
    if (memory == NULL)
        return jf_out_of_memory();
    jf_conveyor *made = *conveyor = (jf_conveyor *)memory;
    made->fault = (jf_fault *)(made + 1);
    memory += JF_TRAY_ALIGNMENT;
    for (size_t tray = 0; tray < JF_TRAYS; tray++, memory += tray_size)
        made->on_host[tray] = made->on_device[tray] = memory;
    made->shelf = memory;
    return JF_OK;
}

static void close_conveyor(jf_device *device, jf_conveyor *conveyor) {
    (void)device;
    free(conveyor);
}

static jf_status send(jf_conveyor *conveyor, void *to, const void *from, size_t size) {
    (void)conveyor;
    if (to != from && size > 0)
        memcpy(to, from, size);
    return JF_OK;
}

static jf_status dispatch(jf_conveyor *conveyor, size_t tray, void *to, const void *from,
                          size_t size) {
    (void)tray;
    return send(conveyor, to, from, size);
}

static jf_status await(jf_conveyor *conveyor, size_t tray) {
    (void)conveyor, (void)tray;
    return JF_OK;
}

const jf_conveyor_calls jf_cpu_conveyor = {open_conveyor, close_conveyor, send, dispatch, await};
