/* Wraps each snippet in the function that templates/prelude/operator.h declares for it. */
#ifndef JF_KERNEL_FUNCTIONS_H
#define JF_KERNEL_FUNCTIONS_H

#include "base/text.h"
#include "spec/program.h"

void jf_put_functions(jf_text *source, const jf_program *program, bool is_cuda);

#endif
