/* Partials of format version 1, in which no operators shared an accumulator, and the built-ins of
 * floats had only the fields that can overflow: the first of `mean` and `prod`, and the first four
 * of the variance and its kin. */
#ifndef JF_PARTIAL_MIGRATE_H
#define JF_PARTIAL_MIGRATE_H

#include "spec/program.h"

/* A copy with those accumulators, which borrows the rest. Free its arena, even if this fails. */
jf_status jf_program_of_version_1(const jf_program *program, jf_program *old);

/* `to` starts zeroed. What had overflowed or underflowed stays so. */
void jf_migrate_accumulator(const jf_program *old, const char *from, const jf_program *program,
                            char *to);

#endif
