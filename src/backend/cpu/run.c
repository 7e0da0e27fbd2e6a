#include "backend/cpu/run.h"

#include <fenv.h>

#include "backend/cpu/fold.h"
#include "backend/cpu/keys.h"
#include "backend/cpu/scan.h"
#include "backend/cpu/tables.h"

static jf_cpu_runner runner_for(const jf_problem *problem) {
    if (problem->scanning.is_on)
        return jf_cpu_scan;
    return jf_has_keys(problem) ? jf_cpu_use_tables : jf_cpu_fold;
}

jf_status jf_cpu_run(jf_device *device, jf_kernel_set *kernels, const jf_steps *plan,
                     const jf_bindings *bindings) {
    (void)device;
    void *module = NULL;
    JF_TRY(jf_get_kernel(kernels, plan->items[0].variant, &module));
    jf_fault fault = 0;
    jf_kernel_params room;
    const jf_cpu_call call = {
        module,
        &kernels->tuning,
        &plan->items[0],
        bindings,
        jf_params_for_kernel(kernels->program, bindings->params, &fault, &room),
        &fault};

    /* The caller's rounding mode, or its flushing of subnormals, would change the bits. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const jf_status status = plan->sorts
                                 ? jf_cpu_sort_and_run(&call, plan, runner_for(&plan->problem))
                                 : runner_for(&plan->problem)(&call, &plan->problem);
    fesetenv(&callers);
    return status != JF_OK ? status : jf_report_fault(kernels->program, fault);
}
