#ifndef JF_JOB_REDUCER_H
#define JF_JOB_REDUCER_H

#include "job/context.h"

struct jf_reducer {
    atomic_size_t references; /* the caller's, and one for each partial */
    jf_context *context;
    jf_program program;
    jf_kernel_set kernels;
};

#endif
