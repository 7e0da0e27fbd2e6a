/* A sparse matrix times a vector, as one reduction: the rows of a CSR matrix are segments, and
 * `map` looks each entry's column up in the vector. Rows of very different lengths cost the same
 * for each entry. The values are small whole numbers, so a plain loop must give exactly the same
 * answer. */
#include <jitfold.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIZE = 20000,
    MOST_ENTRIES = 2000000
};

static int32_t row_starts[SIZE + 1], columns[MOST_ENTRIES];
static double values[MOST_ENTRIES], vector[SIZE], product[SIZE];

/* Most rows have a few entries or none, and every thousandth is full. */
static void make_problem(void) {
    uint32_t state = 1;
    int32_t entry = 0;
    for (int32_t row = 0; row < SIZE; row++) {
        state = state * 1664525 + 1013904223;
        const int32_t length = row % 1000 == 7 ? SIZE : (int32_t)(state >> 28);
        for (int32_t k = 0; k < length; k++, entry++) {
            columns[entry] = (row + 7 * k) % SIZE;
            values[entry] = entry % 9 - 4;
        }
        row_starts[row + 1] = entry;
        vector[row] = row % 5 - 2;
    }
}

/* Inputs may stay in host memory, but what a param points to must be on the device. */
static jf_status multiply(jf_reducer *reducer, const void *vector_on_device) {
    const int64_t entries = row_starts[SIZE];
    const jf_input inputs[] = {{values, NULL, JF_TYPE_F64}, {columns, NULL, JF_TYPE_I32}};
    jf_job job = JF_JOB_INIT;
    job.ndim = 1;
    job.shape = &entries;
    job.inputs = inputs;
    job.input_count = 2;
    job.params = &vector_on_device;
    job.params_size = sizeof vector_on_device;
    job.grouping = JF_GROUPING_OFFSETS;
    job.offsets = row_starts;
    job.offset_type = JF_TYPE_I32;
    job.segment_count = SIZE;
    job.output = product;
    job.output_size = sizeof product;
    return jf_run(reducer, &job);
}

static jf_status multiply_by_fold(jf_context *context) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f64 value, i32 column";
    spec.params = "const f64 *vector";
    spec.map = "value * vector[column]";
    spec.op = "sum";

    jf_reducer *reducer = NULL;
    void *on_device = NULL;
    jf_status status = jf_reducer_create(context, &spec, &reducer);
    if (status == JF_OK)
        status = jf_alloc(context, sizeof vector, &on_device);
    if (status == JF_OK)
        status = jf_copy(context, on_device, vector, sizeof vector);
    if (status == JF_OK)
        status = multiply(reducer, on_device);
    if (status != JF_OK)
        fprintf(stderr, "csr_product: %s\n", jf_last_error());
    jf_free(context, on_device);
    jf_reducer_destroy(reducer);
    return status;
}

static int count_wrong_rows(void) {
    int wrong = 0;
    for (int32_t row = 0; row < SIZE; row++) {
        double sum = 0;
        for (int32_t entry = row_starts[row]; entry < row_starts[row + 1]; entry++)
            sum += values[entry] * vector[columns[entry]];
        wrong += sum != product[row];
    }
    return wrong;
}

int main(void) {
    jf_context *context = NULL;
    if (jf_context_create(NULL, &context) != JF_OK) {
        fprintf(stderr, "csr_product: %s\n", jf_last_error());
        return EXIT_FAILURE;
    }
    make_problem();
    const jf_status status = multiply_by_fold(context);
    jf_context_destroy(context);
    if (status != JF_OK)
        return EXIT_FAILURE;
    const int wrong = count_wrong_rows();
    printf("%d rows with %d entries in all: %d differ from a plain loop.\n", SIZE, row_starts[SIZE],
           wrong);
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
