/* From a program to a compiled kernel, for any target. */
#ifndef JF_COMPILE_COMPILE_H
#define JF_COMPILE_COMPILE_H

#include "cache/entry.h"
#include "codegen/source.h"
#include "compile/target.h"

/* The text to compile, which needs no compiler to produce. */
jf_status jf_kernel_source(const jf_program *program, jf_variant variant, jf_text *source);

/* `image->target` says what was built, which for a GPU newer than NVRTC is PTX. A mistake in a
 * snippet is reported in the user's own text. */
jf_status jf_compile(const jf_program *program, const char *source, const jf_target *target,
                     jf_image *image);

#endif
