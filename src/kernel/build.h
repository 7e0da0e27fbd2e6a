/* From a program to a compiled kernel, for any target. */
#ifndef JF_KERNEL_BUILD_H
#define JF_KERNEL_BUILD_H

#include "cache/entry.h"
#include "compile/target.h"
#include "kernel/source.h"

/* The text to compile, which needs no compiler to produce. */
jf_status jf_kernel_source(const jf_program *program, jf_variant variant, jf_text *source);

/* `image->target` says what was built, which for a GPU newer than NVRTC is PTX. A mistake in a
 * snippet is reported in the user's own text. */
jf_status jf_compile(const jf_program *program, const char *source, const jf_target *target,
                     jf_image *image);

/* The bytes that keep `image` in the cache. `program` is NULL for a kernel that serves every
 * spec. */
void jf_encode_kernel(const jf_program *program, jf_variant variant, const jf_hash *key,
                      const jf_image *image, jf_text *entry);

/* For people to read: such as "rows/512", with the block size. */
typedef struct jf_label {
    char text[48];
} jf_label;
jf_label jf_label_of(jf_variant variant);
const char *jf_summary_of(const jf_program *program);

#endif
