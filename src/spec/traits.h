/* What a planner may assume of a program, beyond that it is associative. */
#ifndef JF_SPEC_TRAITS_H
#define JF_SPEC_TRAITS_H

#include "spec/program.h"

/* Whether no order or bracketing of the elements can change a bit of the result. */
bool jf_program_is_exact(const jf_program *program);

/* Whether a snippet may use `i`, and `g`. */
bool jf_program_may_see_index(const jf_program *program);
bool jf_program_may_see_output(const jf_program *program);

/* Whether the whole accumulator is that of one argmin or argmax. */
bool jf_program_finds_extreme(const jf_program *program);

#endif
