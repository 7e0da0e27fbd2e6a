/* What the files of the stand-in libcuda share. */
#ifndef JITFOLD_SIM_DRIVER_H
#define JITFOLD_SIM_DRIVER_H

#include <pthread.h>

#include "backend/cuda/driver.h"
#include "control.h"
#include "machine.h"

/* The library's own prototypes, so that the two can't drift apart, and those that tests call. */
#define DECLARE(member, symbol, parameters) int symbol parameters;
JF_CUDA_CALLS(DECLARE)
JF_CUDA_LATER_CALLS(DECLARE)
int cuCtxGetCurrent(void **context);

enum {
    INVALID_VALUE = 1,
    NO_DEVICE = 100,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209,
    UNSUPPORTED_PTX = 222,
    ILLEGAL_ADDRESS = 700
};

extern sim_controls sim_control;

/* Held through a launch, and while the list of allocations changes. */
extern pthread_mutex_t sim_lock;

/* The ordinal of this thread's current context, or -1. */
int sim_current_device(void);

/* The status that a call should fail with: for want of a context, or because a test says so. */
int sim_admit_call(void);
#define ADMIT_CALL()                                                                               \
    do {                                                                                           \
        const int refusal = sim_admit_call();                                                      \
        if (refusal != 0)                                                                          \
            return refusal;                                                                        \
    } while (0)

void sim_count_objects(long change);

#endif
