#ifndef JF_JOB_CONTEXT_H
#define JF_JOB_CONTEXT_H

#include "backend/kernels.h"

struct jf_context {
    atomic_size_t references; /* the caller's, and one for each reducer and set of groups */
    jf_logger logger;
    jf_device *device;
    size_t piece_size;
    size_t threads; /* the most that a call may use */
    jf_kernel_store store;
    jf_kernel_set shared_kernels; /* those that serve every spec */
};

/* For the first line of a public call. */
#define JF_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if ((pointer) == NULL)                                                                     \
            return jf_refuse_argument("%s: '%s' is NULL", __func__, #pointer);                     \
    } while (0)

#endif
