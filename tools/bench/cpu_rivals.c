#include "cpu_rivals.h"

/* Enough independent sums to fill several vector registers, and so to hide the adder's latency. */
enum {
    LANES = 64
};

void unordered_simd_sum(const float *values, int64_t count, void *sum) {
    float lanes[LANES] = {0};
    int64_t done = 0;
    for (; done + LANES <= count; done += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += values[done + lane];
    float total = 0;
    for (; done < count; done++)
        total += values[done];
    for (int lane = 0; lane < LANES; lane++)
        total += lanes[lane];
    *(float *)sum = total;
}

void plain_csr_product(const csr_matrix *matrix, const double *vector, double *product) {
    for (int64_t row = 0; row < matrix->rows; row++) {
        double sum = 0;
        for (int32_t entry = matrix->starts[row]; entry < matrix->starts[row + 1]; entry++)
            sum += matrix->values[entry] * vector[matrix->columns[entry]];
        product[row] = sum;
    }
}

void plain_argmax(const float *values, int64_t count, void *index) {
    float best = values[0];
    int64_t at = 0;
    for (int64_t k = 1; k < count; k++) {
        if (values[k] > best) {
            best = values[k];
            at = k;
        }
    }
    *(int64_t *)index = at;
}
