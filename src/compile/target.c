#include "compile/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/numbers.h"

/* Those of NVRTC 12 and 13, newest first. Looking for PTX must not need NVRTC to list them. */
static const int PTX_ARCHS[] = {121, 120, 110, 107, 103, 101, 100, 90, 89, 88, 87,
                                86,  80,  75,  72,  70,  62,  61,  60, 53, 52, 50};

#ifdef __x86_64__
#define HIGHEST_CPU_LEVEL 1
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#else
#define HIGHEST_CPU_LEVEL 0
static bool has_avx2(void) {
    return false;
}
#endif

static jf_target cpu_target_at(bool with_avx2) {
    jf_target target = {.kind = JF_TARGET_CPU, .arch = with_avx2};
    struct utsname system;
    snprintf(target.name, sizeof target.name, "linux-%.16s-%s",
             uname(&system) == 0 ? system.machine : "unknown", with_avx2 ? "avx2" : "base");
    return target;
}

jf_target jf_cpu_target(void) {
    return cpu_target_at(has_avx2());
}

jf_target jf_cuda_target(jf_target_kind kind, int arch) {
    jf_target target = {.kind = kind, .arch = arch};
    snprintf(target.name, sizeof target.name, "%s_%d", kind == JF_TARGET_PTX ? "compute" : "sm",
             arch);
    return target;
}

jf_status jf_target_parse(const char *name, jf_target *target) {
    *target = jf_cpu_target();
    if (strcmp(name, "cpu") == 0)
        return JF_OK;
    for (int level = 0; level <= HIGHEST_CPU_LEVEL; level++) {
        *target = cpu_target_at(level);
        if (strcmp(name, target->name) == 0)
            return JF_OK;
    }

    const char *underscore = strchr(name, '_');
    const long arch = underscore != NULL ? strtol(underscore + 1, NULL, 10) : 0;
    if (arch >= 10 && arch < 10000) {
        *target = jf_cuda_target(name[0] == 'c' ? JF_TARGET_PTX : JF_TARGET_CUBIN, (int)arch);
        if (strcmp(name, target->name) == 0)
            return JF_OK;
    }
    return jf_refuse_argument("unknown target '%s': it is 'cpu', or like 'sm_90' or 'compute_90'",
                              name);
}

bool jf_target_serving(const jf_target *device, size_t rank, jf_target *target) {
    if (device->kind == JF_TARGET_CPU) {
        *target = rank == 0 ? *device : cpu_target_at(false);
        return rank <= (size_t)device->arch;
    }

    const size_t cubins = (size_t)(device->arch % 10) + 1;
    if (rank < cubins) {
        *target = jf_cuda_target(JF_TARGET_CUBIN, device->arch - (int)rank);
        return true;
    }
    rank -= cubins;
    for (size_t k = 0; k < JF_COUNT_OF(PTX_ARCHS); k++) {
        if (PTX_ARCHS[k] <= device->arch && rank-- == 0) {
            *target = jf_cuda_target(JF_TARGET_PTX, PTX_ARCHS[k]);
            return true;
        }
    }
    return false;
}
