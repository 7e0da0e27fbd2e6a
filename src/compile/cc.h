/* Builds a shared object with the system's C compiler: $JITFOLD_CC, else `cc`. Each of its
 * processes may take 300 s of CPU time and 8 GiB of memory. */
#ifndef JF_COMPILE_CC_H
#define JF_COMPILE_CC_H

#include "cache/entry.h"
#include "compile/target.h"

/* Ends in NULL. */
extern const char *const jf_cc_flags[];

/* On JF_ERROR_COMPILE the cause is in `log`, and no message is set. */
jf_status jf_compile_with_cc(const char *source, const jf_target *target, jf_image *image,
                             jf_text *log);

#endif
