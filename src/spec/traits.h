/* What a planner may assume of a program, beyond that it is associative. */
#ifndef JF_SPEC_TRAITS_H
#define JF_SPEC_TRAITS_H

#include "spec/program.h"

/* What an operator allows. All but the first give the same bits in any order and bracketing. */
typedef enum jf_law {
    JF_LAW_ORDERED,
    JF_LAW_COUNTS,    /* its result is `n`, and its accumulator holds nothing */
    JF_LAW_ADDS,      /* its accumulator is one integer of 32 or 64 bits, which is added */
    JF_LAW_EXACT_SUM, /* of floats */
    JF_LAW_BY_INDEX,  /* once the operand with the lower `at` is put on the left */
    JF_LAW_SELECTS,   /* top(k) and bottom(k) */
    JF_LAW_COMMUTES   /* and nothing more is known */
} jf_law;

jf_law jf_law_of(const jf_program *program, const jf_operator *op);

/* Whether its accumulator is one number that is only added, be it a float. */
bool jf_operator_adds(const jf_operator *op);

/* Whether no bracketing can change a bit. */
bool jf_program_associates_exactly(const jf_program *program);

/* Whether the elements may be taken in any order, with no regard for their positions. */
bool jf_program_is_exact(const jf_program *program);

/* Whether elements may be added to a table of groups in any order, if each has its true `i`. */
bool jf_program_allows_tables(const jf_program *program);

/* Whether a snippet that a fold runs may use `i`, `g`, or an input. A `key` does not count, nor a
 * `where` beside one. */
bool jf_program_may_see_index(const jf_program *program);
bool jf_program_may_see_indices(const jf_program *program); /* i, j or g, before `finish` */
bool jf_program_may_see_output(const jf_program *program);
bool jf_program_may_see_input(const jf_program *program, size_t input);

/* Whether the whole accumulator is that of one argmin or argmax. */
bool jf_program_finds_extreme(const jf_program *program);

/* Whether `key` or `where` may name it. The functions above leave out a `key`, and a `where` that
 * is applied along with it, since neither runs in the fold. */
bool jf_keying_may_name(const jf_program *program, const char *name);

#endif
