/* The loops that one would write by hand. They are built with -O3 for this very machine. */
#ifndef JITFOLD_BENCH_CPU_RIVALS_H
#define JITFOLD_BENCH_CPU_RIVALS_H

#include <stdint.h>

/* Gives a float. */
void unordered_simd_sum(const float *values, int64_t count, void *sum);

/* Gives an int64_t. */
void plain_argmax(const float *values, int64_t count, void *index);

typedef struct csr_matrix {
    int64_t rows;
    int32_t *starts, *columns;
    double *values;
} csr_matrix;

void plain_csr_product(const csr_matrix *matrix, const double *vector, double *product);

#endif
