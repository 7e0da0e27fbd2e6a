/* Puts together the text of one kernel: settings, types, templates, and last the user's code. */
#ifndef JF_KERNEL_SOURCE_H
#define JF_KERNEL_SOURCE_H

#include "base/text.h"
#include "kernel/tuning.h"

/* The sort kernel needs no `program`. `flags` are the compiler's. They are named in the first
 * lines, and so are part of the text. */
jf_status jf_generate_source(const jf_program *program, jf_variant variant, const char *flags,
                             jf_text *source);

#endif
