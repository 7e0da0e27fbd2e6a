/* Builds a cubin or PTX with NVRTC, which needs neither a GPU nor a driver. */
#ifndef JF_COMPILE_NVRTC_H
#define JF_COMPILE_NVRTC_H

#include "cache/entry.h"
#include "compile/target.h"

/* Those that shape the code, and that every version takes. Ends in NULL. */
extern const char *const jf_nvrtc_flags[];

/* On JF_ERROR_COMPILE the cause is in `log`, and no message is set. */
jf_status jf_compile_with_nvrtc(const char *source, const jf_target *target, jf_image *image,
                                jf_text *log);

#endif
