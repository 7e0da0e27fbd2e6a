/* Turns the log of gcc, clang or NVRTC into one error, shown in the user's own text. */
#ifndef JF_COMPILE_DIAGNOSTICS_H
#define JF_COMPILE_DIAGNOSTICS_H

#include "spec/program.h"

/* Sets this thread's error message. */
void jf_explain_compiler_log(const jf_program *program, const char *compiler, const char *log);

#endif
