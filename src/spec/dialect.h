/* Snippets are written in the C that is also C++. This refuses, by name, what only one of the two
 * compilers would take, or what they would take to mean different things. */
#ifndef JF_SPEC_DIALECT_H
#define JF_SPEC_DIALECT_H

#include "spec/lexer.h"

jf_status jf_check_snippet_dialect(const jf_tokens *tokens);
jf_status jf_check_preamble_dialect(const jf_tokens *tokens);

/* The first # of a directive, rather than an operator inside a macro. */
bool jf_starts_directive(const jf_token *token);

/* Whether an input, a param or a field may be called so. */
jf_status jf_check_new_name(const jf_tokens *tokens, const jf_token *name);

/* The next name after `previous`, or the first if that is NULL, that a preamble declares at file
 * scope or defines as a macro. NULL if there are no more. */
const jf_token *jf_next_declared(const jf_tokens *preamble, const jf_token *previous);

#endif
