/* The part of the snippets' library that depends on the spec: T and its kin, and the macro for
 * each function that the spec names. templates/prelude/library.h has the rest. */
#ifndef JF_KERNEL_LIBRARY_H
#define JF_KERNEL_LIBRARY_H

#include "base/text.h"
#include "spec/program.h"

void jf_put_library(jf_text *source, const jf_program *program);

/* Whether any of its code has this name. */
bool jf_program_names(const jf_program *program, const char *name);

void jf_put_template(jf_text *source, const char *path);

#endif
