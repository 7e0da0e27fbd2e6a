/* Fills in a program's operators, and the record of their results. */
#ifndef JF_SPEC_OPERATORS_H
#define JF_SPEC_OPERATORS_H

#include "spec/program.h"

/* For a spec with `combine`. */
jf_status jf_resolve_own_operator(jf_program *program, const jf_spec_text *spec_text);

/* For a spec with `op`. This also settles T, `map` and `empty`. */
jf_status jf_resolve_named_operators(jf_program *program, const jf_spec_text *spec_text,
                                     const jf_spec_file *spec_file);

/* Reads `finish` and `out`, of an operator or of the program. `*out` becomes `declared_out`, or
 * the scope's operand if the spec text declares none and that holds what `finish` gives. A bare
 * `out` converts a scalar. */
jf_status jf_resolve_finish(jf_program *program, const jf_spec_text *spec_text, jf_scope scope,
                            jf_record *declared_out, const jf_record **out, jf_snippet *finish);

#endif
