/* jitfold-bench times jitfold and a rival on the same random data, in one process. */
#ifndef JITFOLD_BENCH_BENCH_H
#define JITFOLD_BENCH_BENCH_H

#include <jitfold.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Medians, in microseconds. */
typedef struct timing {
    double ours, rival;
} timing;

/* A case ends the process if a call fails, or if jitfold's bits are not the definition's. */
typedef struct bench_case {
    const char *name;
    timing (*run)(void);
} bench_case;

/* Each list ends with a case of no name. */
extern const bench_case cpu_cases[];
extern const bench_case gpu_cases[];

/* Tells the card and the rivals' versions on standard error. False if there is no GPU. */
int introduce_gpu(void);

/* Inputs are 1 GiB, divided by this. It is 1 unless --shrink is given. */
extern int64_t shrink_factor;

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
void require_ok(jf_status status);
void require_same_bits(const void *ours, const void *defined, size_t size);

double microseconds_now(void);

/* Sorts the samples. */
double median(double *samples, size_t count);

#ifdef __cplusplus
}
#endif

#endif
