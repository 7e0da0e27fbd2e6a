#include "run/task.h"

#include "plan/describe.h"
#include "run/chunker.h"
#include "run/scan_chunks.h"
#include "run/table_chunks.h"
#include "run/whole_copy.h"

static jf_status measure(void *opaque, jf_variant variant, jf_kernel_limits *limits) {
    jf_kernel_set *kernels = opaque;
    jf_device *device = kernels->store->loader.device;
    void *kernel = NULL;
    JF_TRY(jf_get_kernel(kernels, variant, &kernel));
    *limits = device->backend->measure(kernel);
    return JF_OK;
}

jf_status jf_plan_on_device(jf_kernel_set *kernels, const jf_problem *problem, jf_steps *plan) {
    const jf_device *device = kernels->store->loader.device;
    const jf_machine machine = {
        .is_cpu = device->is_host,
        .processors = (int64_t)(device->is_host ? device->threads : device->info.processors),
        .preferred = device->preferred,
        .measure = measure,
        .user = kernels};
    return jf_make_plan(problem, &kernels->tuning, &machine, plan);
}

/* A job may have thousands of chunks, so only a plan with a new kernel is worth telling of. */
static void log_if_new(jf_kernel_set *kernels, const jf_steps *plan) {
    const jf_logger *logger = kernels->store->folder.logger;
    if (logger->function == NULL)
        return;
    const unsigned kinds = jf_kinds_in(plan);
    if ((kinds & ~atomic_fetch_or(&kernels->logged_kinds, kinds)) != 0)
        jf_log_plan(logger, plan);
}

static jf_status run_plan(jf_kernel_set *kernels, const jf_steps *plan,
                          const jf_bindings *bindings) {
    jf_device *device = kernels->store->loader.device;
    log_if_new(kernels, plan);
    return device->backend->run(device, kernels, plan, bindings);
}

jf_status jf_run_on_device(jf_kernel_set *kernels, const jf_problem *problem,
                           const jf_bindings *bindings) {
    jf_steps plan;
    JF_TRY(jf_plan_on_device(kernels, problem, &plan));
    return run_plan(kernels, &plan, bindings);
}

static jf_status run_in_place(jf_task *task) {
    jf_steps plan;
    JF_TRY(jf_plan_on_device(task->kernels, &task->problem, &plan));
    const size_t size = plan.summary.workspace_size;
    if (task->allocate != NULL && size > 0) {
        task->bindings.workspace_size = size;
        if ((task->bindings.workspace = task->allocate(task->user, size)) == NULL)
            return jf_fail(JF_ERROR_MEMORY,
                           "the job's allocator has no room for a workspace of %zu bytes", size);
        if ((uintptr_t)task->bindings.workspace % sizeof(uint64_t) != 0)
            return jf_refuse_argument(
                "the job's allocator gave %p, which is not aligned to 8 bytes",
                task->bindings.workspace);
    }
    task->bindings.waits |= task->bindings.sink_is_on_host;
    return run_plan(task->kernels, &plan, &task->bindings);
}

/* The name of an array that has to be moved to or from the device, or NULL. */
static const char *array_to_move(const jf_task *task) {
    for (size_t input = 0; input < jf_input_count(&task->problem); input++)
        if (task->input_sites[input] != JF_SITE_DEVICE)
            return input < task->kernels->program->inputs.count ? "an input" : "the array of keys";
    if (task->earlier_count > 0)
        return "the partial";
    if (task->offsets_site != JF_SITE_DEVICE)
        return "the array of offsets";
    const bool is_large = (size_t)jf_output_count(&task->problem) >
                          JF_LARGEST_HOST_SINK / task->kernels->program->result->size;
    const jf_site site = task->output_site;
    return site == JF_SITE_DEVICE || (site == JF_SITE_PAGEABLE && !is_large) ? NULL : "the output";
}

jf_status jf_run_task(jf_task *task) {
    jf_device *device = jf_device_of(task);
    if (jf_output_count(&task->problem) == 0)
        return JF_OK;
    const char *array = array_to_move(task);
    if (array == NULL)
        return run_in_place(task);
    const jf_status waited = device->backend->wait(device, task->bindings.stream);
    if (waited != JF_OK)
        return jf_fail(waited, "%s is in host memory, so the job must wait: %s", array,
                       jf_last_error());
    const bool has_keys = jf_has_keys(&task->problem);
    const bool scans = task->problem.scanning.is_on;
    if (has_keys && !scans && task->kernels->tuning.has_tables)
        return jf_run_through_table(task);
    if (has_keys || task->problem.cut.permutation_size != 0)
        return jf_run_on_whole_copies(task);
    return scans ? jf_scan_in_chunks(task) : jf_run_in_chunks(task);
}
