/* Copies have a stream of their own, so that they overlap the kernels. Pinning memory takes longer
 * than filling it, so a device keeps a few conveyors from one call to the next. */
#ifndef JF_BACKEND_CUDA_CONVEYOR_H
#define JF_BACKEND_CUDA_CONVEYOR_H

#include <stdatomic.h>
#include <stdbool.h>

#include "backend/conveyor.h"

enum {
    JF_IDLE_CONVEYORS = 8
};

/* Starts zeroed. */
typedef struct jf_idle_conveyors {
    _Atomic(struct jf_cuda_conveyor *) kept[JF_IDLE_CONVEYORS];
} jf_idle_conveyors;

/* Without the driver, only host memory is freed. */
void jf_idle_conveyors_close(jf_idle_conveyors *idle, bool has_driver);

extern const jf_conveyor_calls jf_cuda_conveyor_calls;

#endif
