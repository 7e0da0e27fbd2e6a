#ifndef JF_API_CONTEXT_H
#define JF_API_CONTEXT_H

#include "backend/backend.h"

struct jf_context {
    atomic_size_t references; /* the caller's, and one for each reducer and set of groups */
    jf_logger logger;
    jf_device *device;
    jf_kernel_store store;
    jf_kernel_set shared_kernels; /* those that serve every spec */
};

#endif
