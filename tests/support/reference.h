/* The built-in operators as a textbook defines them: plain loops in long double, which has the
 * range and the precision to be naive in. They share nothing with templates/ops. */
#ifndef JITFOLD_TESTS_REFERENCE_H
#define JITFOLD_TESTS_REFERENCE_H

#include "support/numbers.h"

typedef struct expectation {
    long double value;
    long double scale; /* of a rounding error; 0 where the value must be exact */
} expectation;

/* Of at least one value, with no NaN among them. */
expectation expect_builtin(const char *name, jf_type type, const void *values, int64_t count);

#endif
