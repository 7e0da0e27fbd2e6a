/* Where results go: lines of text, JSON, or a .npy file. */
#ifndef JITFOLD_COMMAND_OUTPUT_H
#define JITFOLD_COMMAND_OUTPUT_H

#include <limits.h>
#include <stdio.h>

#include "options.h"

/* Starts zeroed. Close it even if opening fails. */
typedef struct output {
    const jf_reducer *reducer;
    const labels *labels; /* of axis 0, or NULL */
    size_t ndim;
    int64_t shape[JF_MAX_DIMS];
    int64_t written;
    int64_t header_size; /* of a .npy file in which results can go to their places; else 0 */
    bool has_told_failure;
    FILE *waiting; /* results from `written` on, once any has come out of turn */
    bool is_json, is_npy;
    FILE *stream;
    const char *path;
    char target[PATH_MAX], temporary[PATH_MAX + 16]; /* if it is to be renamed */
} output;

outcome output_open(const options *parsed, const jf_reducer *reducer, const labels *by, size_t ndim,
                    const int64_t *shape, output *opened);

/* As a jf_write_at_function does. */
int output_write(output *to, int64_t first, const void *results, size_t count);

/* Only after success does a file take its name. */
outcome output_close(output *opened, outcome so_far);

/* For a signal handler that is about to end the process. */
void remove_unfinished_output(void);

#endif
