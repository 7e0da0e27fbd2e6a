/* What the examples share. A real program would clean up after a failure, rather than exit. */
#ifndef JITFOLD_EXAMPLE_H
#define JITFOLD_EXAMPLE_H

#include <jitfold.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(jf_status status) {
    if (status == JF_OK)
        return;
    fprintf(stderr, "%s\n", jf_last_error());
    exit(1);
}

static inline void *allocate(size_t size) {
    void *memory = malloc(size);
    check(memory != NULL ? JF_OK : jf_set_last_error(JF_ERROR_MEMORY, "out of memory"));
    return memory;
}

/* A job over one contiguous array. */
static inline jf_job flat_job(const jf_input *input, const int64_t *count, void *output,
                              size_t output_size) {
    jf_job job = JF_JOB_INIT;
    job.ndim = 1;
    job.shape = count;
    job.inputs = input;
    job.input_count = input != NULL;
    job.output = output;
    job.output_size = output_size;
    return job;
}

/* In [0, 1). */
static inline float random_float(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (float)(*state >> 40) * 0x1p-24F;
}

#endif
