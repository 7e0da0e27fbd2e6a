/* Copies have a stream of their own, so that they overlap the kernels. Pinning memory takes longer
 * than filling it, so a device keeps a few stagings from one call to the next. */
#ifndef JF_BACKEND_CUDA_STAGING_H
#define JF_BACKEND_CUDA_STAGING_H

#include <stdatomic.h>
#include <stdbool.h>

#include "backend/staging.h"

enum {
    JF_IDLE_STAGINGS = 8
};

/* Starts zeroed. */
typedef struct jf_idle_stagings {
    _Atomic(struct jf_cuda_staging *) kept[JF_IDLE_STAGINGS];
} jf_idle_stagings;

/* Without the driver, only host memory is freed. */
void jf_idle_stagings_close(jf_idle_stagings *idle, bool has_driver);

extern const jf_staging_calls jf_cuda_staging_calls;

#endif
