/* A task is a problem with all that it takes to run it: kernels, memory, and where each array is.
 */
#ifndef JF_RUN_TASK_H
#define JF_RUN_TASK_H

#include "backend/backend.h"

/* Where an array is. To the CPU, all memory is the device's. */
typedef enum jf_site {
    JF_SITE_DEVICE,
    JF_SITE_PINNED,
    JF_SITE_PAGEABLE,
    JF_SITE_CALLBACK,
    JF_SITE_FIELDS /* an output that is an array for each field, in host memory */
} jf_site;

typedef struct jf_task {
    jf_kernel_set *kernels;
    jf_problem problem;
    jf_bindings bindings;
    jf_site input_sites[JF_MAX_INPUTS], offsets_site, output_site;
    const jf_fields *host_fields;
    /* For the arrays that come from or go to a callback. */
    jf_read_function read;
    jf_write_function write;
    jf_write_at_function write_at;
    jf_allocate_function allocate; /* for the workspace, if no array has to be moved */
    void *user;
    /* A scan may start after this many elements. Their subtrees are on the host, the longest first.
     */
    int64_t earlier_count;
    const char *earlier_subtrees;
} jf_task;

static inline jf_device *jf_device_of(const jf_task *task) {
    return task->kernels->store->loader.device;
}

static inline bool jf_has_offsets_on_gpu(const jf_task *task) {
    return task->offsets_site == JF_SITE_DEVICE && !jf_device_of(task)->is_host;
}

/* In all of these the device must be entered. */

/* Plans for the kernels' device, which loads those that are chosen. */
jf_status jf_plan_on_device(jf_kernel_set *kernels, const jf_problem *problem, jf_steps *plan);

/* For a problem that has outputs, and all its arrays on the device. */
jf_status jf_run_on_device(jf_kernel_set *kernels, const jf_problem *problem,
                           const jf_bindings *bindings);

/* For arrays at any sites. It may rewrite the task. */
jf_status jf_run_task(jf_task *task);

#endif
