/* The types and lists that templates/prelude/operator.h expects to find above it. */
#ifndef JF_KERNEL_DECLARATIONS_H
#define JF_KERNEL_DECLARATIONS_H

#include "base/text.h"
#include "spec/program.h"

void jf_put_declarations(jf_text *source, const jf_program *program, bool is_wide);

/* The type that an input has in memory: bool, f16 and bf16 are plain integers there. */
jf_type jf_stored_type(jf_type type);

#endif
