#ifndef JF_API_REDUCER_H
#define JF_API_REDUCER_H

#include "api/context.h"

struct jf_reducer {
    atomic_size_t references; /* the caller's, and one for each partial */
    jf_context *context;
    jf_program program;
    jf_kernel_set kernels;
};

#endif
