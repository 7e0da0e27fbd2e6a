/* What a kernel is compiled for. */
#ifndef JF_COMPILE_TARGET_H
#define JF_COMPILE_TARGET_H

#include <stdbool.h>

#include "base/error.h"

typedef enum jf_target_kind {
    JF_TARGET_CPU,
    JF_TARGET_CUBIN,
    JF_TARGET_PTX
} jf_target_kind;

typedef struct jf_target {
    jf_target_kind kind;
    char name[32]; /* "sm_90", "compute_90" or "linux-x86_64-avx2" */
    int arch;      /* 90; on the CPU, 1 with AVX2 */
    /* Of the GPU that is to run it, such as 13000, else 0. A GPU will also take older PTX. */
    int driver_version;
} jf_target;

/* This machine's system and instruction level. */
jf_target jf_cpu_target(void);
jf_target jf_cuda_target(jf_target_kind kind, int arch);

jf_status jf_target_parse(const char *name, jf_target *target);

/* The targets whose kernels run on `device`, best first: its own, then older cubins of its
 * generation, then PTX; on the CPU, then the base level. False past the last. */
bool jf_target_serving(const jf_target *device, size_t rank, jf_target *target);

#endif
