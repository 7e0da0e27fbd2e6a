/* Chooses the types that a spec leaves out. Where an input has no declared type they hold the true
 * values. Where all are declared they follow those inputs, as C would, and grow only for a
 * float. */
#ifndef JF_SPEC_INFERENCE_H
#define JF_SPEC_INFERENCE_H

#include "spec/program.h"

/* Each takes a snippet that has been parsed with a stand-in for its result's type. */

/* The type that holds the inputs, params and indices that `map` names; i64 if none does. */
jf_type jf_type_named_by(const jf_tokens *map, const jf_record *inputs, const jf_record *params);

/* The type that named operators fold in. */
jf_status jf_infer_values(const jf_program *program, const jf_snippet *map, jf_type *type);

/* The type of an operator's accumulator, which so far is that of its first input: first for its
 * `map`, and then for its `combine`. */
jf_status jf_infer_for_map(const jf_program *program, const jf_snippet *map, jf_type *type);
jf_status jf_infer_for_combine(const jf_program *program, const jf_snippet *combine, jf_type *type);

/* Fills `out` with the operand's fields, in the types that `finish` gives them. It stays empty if
 * they are the operand's own. */
jf_status jf_infer_out(jf_program *program, const jf_snippet *finish, jf_record *out);

#endif
