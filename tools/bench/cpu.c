/* The CPU back end on one thread, against the loops of cpu_rivals.c. */
#include <stdio.h>
#include <stdlib.h>

#include "bench.h"
#include "cpu_rivals.h"

enum {
    ROUNDS = 11
};

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    if (memory == NULL)
        die("out of memory");
    return memory;
}

/* Uniform in [-1, 1). The caller frees them. */
static float *random_floats(int64_t count) {
    float *values = allocate(count, sizeof *values);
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

/* The reducer keeps its context alive. */
static jf_reducer *on_one_thread(const jf_spec *spec) {
    jf_options options = JF_OPTIONS_INIT;
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    jf_device_info device = JF_DEVICE_INFO_INIT;
    options.device = "cpu";
    options.threads = 1;
    require_ok(jf_context_create(&options, &context));
    require_ok(jf_reducer_create(context, spec, &reducer));
    require_ok(jf_context_device(context, &device));
    fprintf(stderr, "below, one thread of %s\n", device.name);
    jf_context_destroy(context);
    return reducer;
}

/* Takes turns with the rival, so that both see the machine in the same state. */
static timing race(const char *op, const float *values, int64_t count, void *result, size_t size,
                   void (*rival)(const float *, int64_t, void *), void *rival_result) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 x";
    spec.op = op;
    jf_reducer *reducer = on_one_thread(&spec);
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

/* Five entries in each row, near the diagonal. They are small whole numbers, so any order of
 * additions gives the same product. */
static csr_matrix banded_matrix(int64_t rows) {
    const csr_matrix matrix = {rows, allocate(rows + 1, sizeof(int32_t)),
                               allocate(5 * rows, sizeof(int32_t)),
                               allocate(5 * rows, sizeof(double))};
    for (int32_t entry = 0; entry < 5 * rows; entry++) {
        matrix.starts[entry / 5 + 1] = entry + 1;
        matrix.columns[entry] = (int32_t)((entry / 5 + entry % 5 * 37) % rows);
        matrix.values[entry] = entry % 7 - 3;
    }
    return matrix;
}

static timing cpu_short(void) {
    const csr_matrix matrix = banded_matrix(element_count() / 128);
    double *vector = allocate(3 * matrix.rows, sizeof *vector);
    double *products[] = {vector + matrix.rows, vector + 2 * matrix.rows};
    for (int64_t k = 0; k < matrix.rows; k++)
        vector[k] = (double)(k % 11);
    jf_reducer *reducer = on_one_thread(
        &(jf_spec){sizeof(jf_spec), .inputs = "f64 value, i32 column",
                   .params = "const f64 *vector", .map = "value * vector[column]", .op = "sum"});
    const jf_job job = {sizeof job,
                        .ndim = 1,
                        .shape = &(int64_t){5 * matrix.rows},
                        .inputs = (jf_input[]){{.data = matrix.values}, {.data = matrix.columns}},
                        .input_count = 2,
                        .params = (const void *)&vector,
                        .params_size = sizeof vector,
                        .output = products[0],
                        .output_size = (size_t)matrix.rows * sizeof *vector,
                        .grouping = JF_GROUPING_OFFSETS,
                        .offsets = matrix.starts,
                        .segment_count = matrix.rows,
                        .offset_type = JF_TYPE_I32};
    double ours[ROUNDS];
    double theirs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double start = microseconds_now();
        require_ok(jf_run(reducer, &job));
        const double middle = microseconds_now();
        plain_csr_product(&matrix, vector, products[1]);
        theirs[round] = microseconds_now() - middle;
        ours[round] = middle - start;
    }
    require_same_bits(products[0], products[1], job.output_size);
    jf_reducer_destroy(reducer);
    free(vector);
    free(matrix.starts);
    free(matrix.columns);
    free(matrix.values);
    return (timing){median(ours, ROUNDS), median(theirs, ROUNDS)};
}

const bench_case cpu_cases[] = {
    {"cpu-sum", cpu_sum}, {"cpu-argmax", cpu_argmax}, {"cpu-short", cpu_short}, {NULL, NULL}};
