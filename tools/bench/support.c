#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench.h"

int64_t shrink_factor = 1;

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("jitfold-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void require_ok(jf_status status) {
    if (status != JF_OK)
        die("%s", jf_last_error());
}

void require_same_bits(const void *ours, const void *defined, size_t size) {
    if (memcmp(ours, defined, size) != 0)
        die("the result's bits are not those of the recursive definition");
}

double microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare_samples(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_samples);
    return samples[count / 2];
}
