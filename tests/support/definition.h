/* The recursive definition of a fold, which every result is compared with, and seeded data. */
#ifndef JITFOLD_TESTS_DEFINITION_H
#define JITFOLD_TESTS_DEFINITION_H

#include "support/harness.h"

typedef void (*combiner)(void *left, const void *right);

/* Folds `count` accumulators of `size` bytes, at least one, into `result`. */
void defined_fold(const void *accs, size_t size, int64_t count, combiner combine, void *result);

/* Turns each of them into the fold of all up to it. */
void defined_scan(void *accs, size_t size, int64_t count, combiner combine);

void add_f32(void *left, const void *right);
void subtract_f32(void *left, const void *right);

/* A combine of u32 that shows any other order or bracketing. A linear one, such as a * 31 + b * 17,
 * does not: it weighs an element by how many 1s its index has, wherever they are. */
#define MIXED(a, b) (((a) ^ (a) >> 15) * 0x9e3779b1U + ((b) ^ (b) >> 13) * 0x85ebca6bU + 1)
#define MIXED_TEXT(a, b) SPELLED(MIXED(a, b))
#define SPELLED(code) QUOTED(code)
#define QUOTED(code) #code
void mix_u32(void *left, const void *right);

/* 2x2 matrices of u32, row by row. */
extern const char MATRIX_PRODUCT[];
void multiply_matrices(void *left, const void *right);

uint64_t next_random(uint64_t *state);

/* These last until the end of the test. The floats have both signs and many magnitudes, so that
 * any other order of additions gives other bits. No product of the matrices is ever zero. */
float *random_floats(uint64_t seed, int64_t count);
uint32_t *random_matrices(uint64_t seed, int64_t count);

#endif
