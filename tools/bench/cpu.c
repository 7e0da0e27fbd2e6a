/* The CPU back end on one thread, against the loops of cpu_rivals.c. */
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"
#include "cpu_rivals.h"

enum {
    ROUNDS = 11
};

/* Uniform in [-1, 1). The caller frees them. */
static float *random_floats(int64_t count) {
    float *values = malloc((size_t)count * sizeof *values);
    if (values == NULL)
        die("out of memory");
    uint64_t state = 1;
    for (int64_t k = 0; k < count; k++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[k] = (float)(state >> 40) * 0x1p-23F - 1;
    }
    return values;
}

static float defined_sum(const float *values, int64_t count) {
    if (count == 1)
        return values[0];
    const int64_t half = (int64_t)1 << (63 - __builtin_clzll((uint64_t)count - 1));
    return defined_sum(values, half) + defined_sum(values + half, count - half);
}

/* Takes turns with the rival, so that both see the machine in the same state. */
static timing race(const char *op, const float *values, int64_t count, void *result, size_t size,
                   void (*rival)(const float *, int64_t, void *), void *rival_result) {
    jf_options options = JF_OPTIONS_INIT;
    jf_spec spec = JF_SPEC_INIT;
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    jf_device_info device = JF_DEVICE_INFO_INIT;
    options.device = "cpu";
    options.threads = 1;
    spec.inputs = "f32 x";
    spec.op = op;
    require_ok(jf_context_create(&options, &context));
    require_ok(jf_reducer_create(context, &spec, &reducer));
    require_ok(jf_context_device(context, &device));
    fprintf(stderr, "cpu-%s: one thread of %s\n", op, device.name);

    const void *inputs[] = {values};
    double ours[ROUNDS];
    double theirs[ROUNDS];
    require_ok(jf_reduce(reducer, inputs, count, result, size));
    for (int round = 0; round < ROUNDS; round++) {
        const double start = microseconds_now();
        require_ok(jf_reduce(reducer, inputs, count, result, size));
        const double middle = microseconds_now();
        rival(values, count, rival_result);
        theirs[round] = microseconds_now() - middle;
        ours[round] = middle - start;
    }
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
    return (timing){median(ours, ROUNDS), median(theirs, ROUNDS)};
}

static int64_t element_count(void) {
    return ((int64_t)1 << 28) / shrink_factor;
}

static timing cpu_sum(void) {
    float *values = random_floats(element_count());
    float sum = 0;
    float unordered = 0;
    const timing times =
        race("sum", values, element_count(), &sum, sizeof sum, unordered_simd_sum, &unordered);
    const float defined = defined_sum(values, element_count());
    require_same_bits(&sum, &defined, sizeof sum);
    free(values);
    return times;
}

/* With no NaN, the plain loop's answer is the definition's. */
static timing cpu_argmax(void) {
    float *values = random_floats(element_count());
    int64_t index = 0;
    int64_t plain = 0;
    const timing times =
        race("argmax", values, element_count(), &index, sizeof index, plain_argmax, &plain);
    require_same_bits(&index, &plain, sizeof index);
    free(values);
    return times;
}

const bench_case cpu_cases[] = {{"cpu-sum", cpu_sum}, {"cpu-argmax", cpu_argmax}, {NULL, NULL}};
