/* Finds and opens NVRTC at run time. The prototypes are our own, so that no header is needed;
 * tests/declarations.cpp checks them against nvrtc.h. */
#ifndef JF_COMPILE_NVRTC_LIBRARY_H
#define JF_COMPILE_NVRTC_LIBRARY_H

#include "compile/target.h"

typedef struct jf_nvrtc_unit *jf_nvrtc_program;

enum {
    JF_NVRTC_OUT_OF_MEMORY = 1,
    JF_NVRTC_COMPILATION_FAILED = 6,
    JF_NVRTC_BUILTINS_FAILED = 7,
    JF_NVRTC_MOST_ARCHS = 128
};

/* X(member, symbol, parameters); each returns a status. */
#define JF_NVRTC_CALLS(X)                                                                          \
    X(version, nvrtcVersion, (int *major, int *minor))                                             \
    X(count_archs, nvrtcGetNumSupportedArchs, (int *count))                                        \
    X(list_archs, nvrtcGetSupportedArchs, (int *archs))                                            \
    X(create, nvrtcCreateProgram,                                                                  \
      (jf_nvrtc_program * program, const char *source, const char *name, int header_count,         \
       const char *const *headers, const char *const *header_names))                               \
    X(destroy, nvrtcDestroyProgram, (jf_nvrtc_program * program))                                  \
    X(compile, nvrtcCompileProgram,                                                                \
      (jf_nvrtc_program program, int count, const char *const *options))                           \
    X(log_size, nvrtcGetProgramLogSize, (jf_nvrtc_program program, size_t * size))                 \
    X(log, nvrtcGetProgramLog, (jf_nvrtc_program program, char *log))                              \
    X(cubin_size, nvrtcGetCUBINSize, (jf_nvrtc_program program, size_t * size))                    \
    X(cubin, nvrtcGetCUBIN, (jf_nvrtc_program program, char *cubin))                               \
    X(ptx_size, nvrtcGetPTXSize, (jf_nvrtc_program program, size_t * size))                        \
    X(ptx, nvrtcGetPTX, (jf_nvrtc_program program, char *ptx))

typedef struct jf_nvrtc {
#define JF_DECLARE_CALL(member, symbol, parameters) int(*member) parameters;
    JF_NVRTC_CALLS(JF_DECLARE_CALL)
#undef JF_DECLARE_CALL
    int major, minor;
    int arch_count;
    int archs[JF_NVRTC_MOST_ARCHS];
} jf_nvrtc;

/* Picks the library for a target: $JITFOLD_NVRTC if set, else the newest that knows the
 * architecture, of those whose major is not above the driver's. For a GPU that none of them knows,
 * `*buildable` is PTX for the nearest older one; otherwise it is the target. Libraries are never
 * closed. */
jf_status jf_nvrtc_for(const jf_target *target, jf_nvrtc *nvrtc, jf_target *buildable);

#endif
