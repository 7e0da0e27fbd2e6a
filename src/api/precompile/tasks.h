/* From a batch to the kernels that it asks for, each once. */
#ifndef JF_API_PRECOMPILE_TASKS_H
#define JF_API_PRECOMPILE_TASKS_H

#include "kernel/build.h"

enum {
    JF_MOST_TARGETS = 64
};

typedef struct jf_build_task {
    size_t reducer, target;    /* indices */
    const jf_program *program; /* NULL for a kernel that serves every spec */
    jf_variant variant;
    jf_hash key;
} jf_build_task;

/* Starts zeroed. Free `items` even after a failure. */
typedef struct jf_build_tasks {
    jf_target targets[JF_MOST_TARGETS];
    size_t target_count;
    jf_build_task *items; /* by reducer, then by target */
    size_t count;
} jf_build_tasks;

jf_status jf_list_build_tasks(const jf_batch *batch, jf_build_tasks *tasks);

/* The kernel of that name, if any of the targets has one. */
jf_status jf_kernel_named(const char *name, const jf_target *targets, size_t target_count,
                          jf_kernel_kind *kind);

#endif
