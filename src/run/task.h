/* A task is a problem with all that it takes to run it: kernels, memory, and where each array
 * is. */
#ifndef JF_RUN_TASK_H
#define JF_RUN_TASK_H

#include "backend/backend.h"
#include "base/numbers.h"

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
    /* A few segments cost no more by a launch for each, and then need no kernels for offsets. */
    bool folds_one_by_one;
    /* A scan may start after this many elements. Their subtrees are on the host, a row for each and
     * the longest first. */
    int64_t earlier_count;
    const char *earlier_subtrees;
} jf_task;

static inline jf_device *jf_device_of(const jf_task *task) {
    return task->kernels->store->loader.device;
}

/* Where a tally has its accumulator; see templates/prelude/entries.h. */
enum {
    JF_TALLY_ACC_AT = sizeof(int64_t)
};

static inline size_t jf_tally_size(const jf_program *program) {
    return JF_TALLY_ACC_AT + jf_round_up(program->acc_size, sizeof(int64_t));
}

/* Of what the task gives for each output. */
static inline size_t jf_output_size(const jf_task *task) {
    const jf_program *program = task->kernels->program;
    if (task->problem.finishes)
        return program->result->size;
    return jf_has_keys(&task->problem) ? jf_tally_size(program) : program->acc_size;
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
