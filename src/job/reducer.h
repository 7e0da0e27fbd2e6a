#ifndef JF_JOB_REDUCER_H
#define JF_JOB_REDUCER_H

#include "job/context.h"

struct jf_reducer {
    jf_context *context;
    jf_program program;
    jf_kernel_set kernels;
};

#endif
