/* Runs a plan on the CPU, where it is one step. */
#ifndef JF_BACKEND_CPU_RUN_H
#define JF_BACKEND_CPU_RUN_H

#include "backend/backend.h"
#include "backend/cpu/module.h"

/* One run of a plan. */
typedef struct jf_cpu_call {
    const jf_cpu_module *module;
    const jf_tuning *tuning;
    const jf_step *step;
    const jf_bindings *bindings;
    const void *params; /* as the kernel takes them */
    jf_fault *fault;
} jf_cpu_call;

typedef jf_status (*jf_cpu_runner)(const jf_cpu_call *call, const jf_problem *problem);

jf_status jf_cpu_run(jf_device *device, jf_kernel_set *kernels, const jf_steps *plan,
                     const jf_bindings *bindings);

#endif
