/* Numbers of any element type, read and written without the library's help. */
#ifndef JITFOLD_TESTS_NUMBERS_H
#define JITFOLD_TESTS_NUMBERS_H

#include "support/harness.h"

bool is_float_type(jf_type type);
bool is_complex_type(jf_type type);

/* Exact for every type, since a long double holds 64 bits or more. A complex type's `index` counts
 * parts. */
long double number_at(jf_type type, const void *values, int64_t index);

/* Bools are 0 or any other byte, integers take any value, and floats lie within +-256 and have
 * random low bits. They last until the end of the test. */
void *random_numbers(jf_type type, uint64_t seed, int64_t count);

/* One component of one field of a reducer's result. */
long double result_number(const jf_reducer *reducer, const void *result, size_t field,
                          int64_t component);
size_t count_scalars(jf_field field);
jf_field result_field(const jf_reducer *reducer, size_t index);

/* Whether all their bytes are the same, but for the sign and the payload of a NaN. */
bool are_same_results(const jf_reducer *reducer, const char *one, const char *other);

#endif
