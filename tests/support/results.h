/* Folds that give their result as text, so that a test can state it as a user would read it. */
#ifndef JITFOLD_TESTS_RESULTS_H
#define JITFOLD_TESTS_RESULTS_H

#include "support/numbers.h"

/* The components, split by spaces: integers in full, floats to 7 or 15 digits, "nan", "-0". */
char *result_text(const jf_reducer *reducer, const void *result);

/* Folds one input with `job`'s params and init. Many faults hide on one path, so it is done from
 * the host and the device, packed and strided, and all must agree. */
char *fold_every_way(jf_reducer *reducer, jf_job job, const void *values, int64_t count);

#define assert_folds(spec, values, wanted)                                                         \
    assert_string_equal(fold_every_way(reducer_for(spec), JOB(), values, COUNT_OF(values)), wanted)

#define WITH_PARAMS(record) JOB(.params = &(record), .params_size = sizeof(record))
#define WITH_INIT(record) JOB(.init = &(record), .init_size = sizeof(record))

#endif
