#include "backend/cpu/module.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/forks.h"
#include "base/system.h"

/* The loader takes a path that it has seen before to be the library that it loaded then, and
 * descriptor numbers are reused. So the path spells the image's hash, in steps that go nowhere:
 * "/." for a 1 and "/" for a 0. It names this thread, since the main one may have ended, and by
 * number, so that a debugger can follow it. */
static void put_unique_path(jf_text *path, const jf_image *image, int descriptor) {
    char thread[64] = "self";
    const ssize_t length = readlink("/proc/thread-self", thread, sizeof thread - 1);
    if (length > 0)
        thread[length] = '\0';
    jf_text_printf(path, "/proc/%s/fd", thread);

    const jf_hash hash = jf_hash_bytes(image->code.data, image->code.length);
    for (size_t bit = 0; bit < 64; bit++)
        jf_text_put(path, (hash.bytes[bit / 8] >> bit % 8 & 1) != 0 ? "/." : "/");
    jf_text_printf(path, "/%d", descriptor);
}

/* From memory, so that the bytes that were verified are the bytes that run, and so that neither a
 * read-only nor a noexec file system is in the way. */
static jf_status open_library(const jf_image *image, void **library) {
    const int descriptor = memfd_create("jitfold-kernel", MFD_CLOEXEC);
    const int error =
        descriptor < 0 ? errno : jf_write_all(descriptor, image->code.data, image->code.length);
    jf_text path = {0};
    put_unique_path(&path, image, descriptor);

    jf_status status = jf_text_status(&path);
    if (error != 0)
        status =
            jf_fail(JF_ERROR_DEVICE, "can't hold a kernel in memory: %s", jf_describe_errno(error));
    if (status == JF_OK && (*library = dlopen(path.data, RTLD_NOW | RTLD_LOCAL)) == NULL)
        status = jf_fail(JF_ERROR_DEVICE, "can't load the kernel that %s built: %s",
                         image->compiler, dlerror());
    jf_text_free(&path);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

static bool bind_entry_points(jf_cpu_module *module) {
#define BIND(name) jf_bind_symbol(module->library, "jf_cpu_" #name, &module->name)
    if (BIND(scan_along))
        return BIND(scan_across) && BIND(scan_segments) && BIND(prepend) && BIND(conclude) &&
               BIND(find_groups);
    if (!BIND(join) || !BIND(identity) || !BIND(conclude) || !BIND(find_groups))
        return false;
    return BIND(fold_rows) || (BIND(fold) && BIND(fold_segments) &&
                               (!BIND(clear_table) || (BIND(fill_table) && BIND(merge_tables) &&
                                                       BIND(finish_table) && BIND(tally_table))));
#undef BIND
}

jf_status jf_cpu_module_load(const jf_image *image, jf_cpu_module **module) {
    jf_cpu_module *loaded = calloc(1, sizeof *loaded);
    if (loaded == NULL)
        return jf_out_of_memory();
    jf_hold_off_forks();
    jf_status status = open_library(image, &loaded->library);
    if (status == JF_OK && !bind_entry_points(loaded))
        status = jf_fail(JF_ERROR_DEVICE, "what %s built is not a kernel", image->compiler);
    jf_allow_forks();
    if (status == JF_OK)
        *module = loaded;
    else
        jf_cpu_module_unload(loaded);
    return status;
}

void jf_cpu_module_unload(jf_cpu_module *module) {
    jf_hold_off_forks();
    if (module->library != NULL)
        dlclose(module->library);
    jf_allow_forks();
    free(module);
}
