/* top(k) and bottom(k): the built-ins that take a number, and whose accumulator it sizes. */
#ifndef JF_SPEC_SELECTION_H
#define JF_SPEC_SELECTION_H

#include "spec/program.h"

/* `name` is one of `count` operators in the list. Sets `*selected` to its k if it is one of the
 * two, and otherwise refuses any brackets after it. */
jf_status jf_read_selection(const jf_tokens *list, const jf_token *name, bool is_builtin,
                            size_t count, size_t *selected);

/* The fields `value` and `at`, once T is known. */
jf_status jf_lay_out_selection(jf_program *program, jf_record *acc);

/* Refuses the other fields that a selection can't have, once they are read. */
jf_status jf_check_selection(const jf_program *program);

#endif
