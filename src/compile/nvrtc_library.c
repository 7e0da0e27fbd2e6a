#include "compile/nvrtc_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/system.h"

enum {
    OLDEST_MAJOR = 12,
    NEWEST_MAJOR = 13
};

/* NVRTC opens its builtins by bare name, which fails when the two lie off the loader's path.
 * Having opened that file already, by full path, makes the name resolve. */
static void open_builtins_beside(void *library, const jf_nvrtc *nvrtc) {
    Dl_info where;
    if (dladdr(dlsym(library, "nvrtcVersion"), &where) == 0 ||
        strrchr(where.dli_fname, '/') == NULL)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d",
             (int)(strrchr(where.dli_fname, '/') - where.dli_fname), where.dli_fname, nvrtc->major,
             nvrtc->minor);
    (void)dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static jf_status open_library(const char *path, jf_nvrtc *nvrtc) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (library == NULL)
        return jf_fail(JF_ERROR_NO_COMPILER, "%s", dlerror());
#define BIND(member, symbol, parameters)                                                           \
    if (!jf_bind_symbol(library, #symbol, &nvrtc->member))                                         \
        return jf_fail(JF_ERROR_NO_COMPILER, "%s has no %s", path, #symbol);
    JF_NVRTC_CALLS(BIND)

    if (nvrtc->version(&nvrtc->major, &nvrtc->minor) != 0 || nvrtc->major < OLDEST_MAJOR ||
        nvrtc->count_archs(&nvrtc->arch_count) != 0 || nvrtc->arch_count < 1 ||
        nvrtc->arch_count > JF_NVRTC_MOST_ARCHS || nvrtc->list_archs(nvrtc->archs) != 0)
        return jf_fail(JF_ERROR_NO_COMPILER, "%s is not NVRTC %d or later", path, OLDEST_MAJOR);
    open_builtins_beside(library, nvrtc);
    return JF_OK;
}

/* The folders that the program has added, in order. The list only grows, so it needs no lock. */
typedef struct added_folder {
    _Atomic(struct added_folder *) next;
    char path[];
} added_folder;

static _Atomic(added_folder *) added_folders;

jf_status jf_add_nvrtc_folder(const char *folder) {
    JF_REQUIRE(folder);
    added_folder *added = calloc(1, sizeof *added + strlen(folder) + 1);
    if (added == NULL)
        return jf_out_of_memory();
    memcpy(added->path, folder, strlen(folder) + 1);
    _Atomic(added_folder *) *link = &added_folders;
    for (added_folder *next = NULL; !atomic_compare_exchange_strong(link, &next, added);
         next = NULL)
        link = &next->next;
    return JF_OK;
}

static bool open_in(const char *prefix, const char *folder, int major, jf_nvrtc *nvrtc) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s/libnvrtc.so.%d", prefix, folder, major);
    return open_library(path, nvrtc) == JF_OK;
}

static bool open_under(const char *prefix, int major, jf_nvrtc *nvrtc) {
    return prefix != NULL &&
           (open_in(prefix, "/lib64", major, nvrtc) || open_in(prefix, "/lib", major, nvrtc));
}

/* The program's own, else one on the loader's path, else that of a toolkit which was installed
 * without telling the loader. */
static bool open_major(int major, jf_nvrtc *nvrtc) {
    for (const added_folder *added = added_folders; added != NULL; added = added->next)
        if (open_in(added->path, "", major, nvrtc))
            return true;
    char name[32];
    snprintf(name, sizeof name, "libnvrtc.so.%d", major);
    return open_library(name, nvrtc) == JF_OK ||
           open_under(jf_environment("CUDA_HOME"), major, nvrtc) ||
           open_under(jf_environment("CUDA_PATH"), major, nvrtc) ||
           open_under(jf_environment("CONDA_PREFIX"), major, nvrtc) ||
           open_under("/usr/local/cuda", major, nvrtc);
}

/* The newest architecture that it knows, up to `arch`; 0 if there is none. */
static int nearest_arch(const jf_nvrtc *nvrtc, int arch) {
    int nearest = 0;
    for (int k = 0; k < nvrtc->arch_count; k++)
        if (nvrtc->archs[k] <= arch)
            nearest = JF_MAX(nearest, nvrtc->archs[k]);
    return nearest;
}

/* Tries the majors from `newest` down to `oldest`, for one that comes nearer to `arch` than
 * `best_arch`. Returns how near `best` comes. */
static int open_nearer(int newest, int oldest, int arch, int best_arch, jf_nvrtc *best) {
    for (int major = newest; major >= oldest && best_arch != arch; major--) {
        jf_nvrtc candidate;
        if (open_major(major, &candidate) && nearest_arch(&candidate, arch) > best_arch) {
            *best = candidate;
            best_arch = nearest_arch(best, arch);
        }
    }
    return best_arch;
}

/* A driver loads PTX for an older GPU, but may refuse all that comes from a major above its own. So
 * such an NVRTC is only a last resort. */
static jf_status open_best(const jf_target *target, jf_nvrtc *best) {
    const int of_driver = target->driver_version / 1000;
    const int newest = of_driver >= OLDEST_MAJOR ? JF_MIN(of_driver, NEWEST_MAJOR) : NEWEST_MAJOR;
    int best_arch = open_nearer(newest, OLDEST_MAJOR, target->arch, -1, best);
    if (best_arch <= 0)
        best_arch = open_nearer(NEWEST_MAJOR, newest + 1, target->arch, best_arch, best);
    if (best_arch < 0)
        return jf_fail(
            JF_ERROR_NO_COMPILER,
            "compiling for %s needs NVRTC, but neither libnvrtc.so.13 nor libnvrtc.so.12 "
            "was found: install it, or set JITFOLD_NVRTC to its path, or use the device "
            "'cpu'",
            target->name);
    return JF_OK;
}

jf_status jf_nvrtc_for(const jf_target *target, jf_nvrtc *nvrtc, jf_target *buildable) {
    const char *chosen = jf_environment("JITFOLD_NVRTC");
    if (chosen == NULL)
        JF_TRY(open_best(target, nvrtc));
    else if (open_library(chosen, nvrtc) != JF_OK)
        return jf_fail(JF_ERROR_NO_COMPILER, "JITFOLD_NVRTC names no usable NVRTC: %s",
                       jf_last_error());

    const int arch = nearest_arch(nvrtc, target->arch);
    *buildable = arch == target->arch ? *target : jf_cuda_target(JF_TARGET_PTX, arch);
    if (arch == 0 || (arch != target->arch && target->driver_version == 0))
        return jf_fail(JF_ERROR_NO_COMPILER,
                       "NVRTC %d.%d does not know %s; its targets run from sm_%d to sm_%d",
                       nvrtc->major, nvrtc->minor, target->name, nvrtc->archs[0],
                       nearest_arch(nvrtc, INT_MAX));
    return JF_OK;
}
