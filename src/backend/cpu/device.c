/* The CPU as a device: its memory is host memory, and its work is done when a call returns. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/cpu/run.h"
#include "backend/cpu/sort.h"
#include "backend/cpu/staging.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/threads.h"

enum {
    ALIGNMENT = 256
};

static jf_status succeed(jf_device *device) {
    (void)device;
    return JF_OK;
}

static void do_nothing(jf_device *device) {
    (void)device;
}

static void close_device(jf_device *device, bool is_entered) {
    (void)is_entered;
    free(device);
}

static jf_status allocate(jf_device *device, size_t size, void **memory) {
    (void)device;
    if (size > PTRDIFF_MAX || posix_memalign(memory, ALIGNMENT, size) != 0)
        return jf_fail(JF_ERROR_MEMORY, "can't allocate %zu bytes of host memory", size);
    return JF_OK;
}

static jf_status release(jf_device *device, void *memory, jf_status so_far) {
    (void)device;
    free(memory);
    return so_far;
}

static jf_status copy(jf_device *device, void *to, const void *from, size_t size, void *stream) {
    (void)device;
    (void)stream;
    memmove(to, from, size);
    return JF_OK;
}

/* Nothing is ever in flight. */
static jf_status wait_for(jf_device *device, void *stream) {
    (void)device;
    (void)stream;
    return JF_OK;
}

static jf_status locate(jf_device *device, const void *address, jf_region *region) {
    (void)device;
    (void)address;
    *region = (jf_region){.is_on_device = true, .is_reachable = true};
    return JF_OK;
}

static jf_status load(jf_device *device, jf_variant variant, const jf_image *image, void **kernel) {
    (void)device;
    (void)variant;
    jf_cpu_module *module = NULL;
    JF_TRY(jf_cpu_module_load(image, &module));
    *kernel = module;
    return JF_OK;
}

static void unload(void *kernel, bool is_entered) {
    (void)is_entered;
    jf_cpu_module_unload(kernel);
}

static jf_kernel_limits measure(const void *kernel) {
    (void)kernel;
    return (jf_kernel_limits){0};
}

static const jf_backend cpu_backend = {.enter = succeed,
                                       .leave = do_nothing,
                                       .close = close_device,
                                       .alloc = allocate,
                                       .free = release,
                                       .copy = copy,
                                       .wait = wait_for,
                                       .wait_for_all = do_nothing,
                                       .take_fault = wait_for,
                                       .poll = wait_for,
                                       .locate = locate,
                                       .load = load,
                                       .unload = unload,
                                       .measure = measure,
                                       .expect_faults = succeed,
                                       .run = jf_cpu_run,
                                       .sort = jf_cpu_sort,
                                       .staging = &jf_cpu_staging};

static void read_model_name(char *name, size_t size) {
    /* The first processor's lines are enough, and each further one costs the kernel time. */
    jf_text lines = {0};
    jf_read_file("/proc/cpuinfo", 0, &lines);
    const char *model = strstr(jf_text_string(&lines), "model name");
    const char *value = model != NULL ? strstr(model, ": ") : NULL;
    value = value != NULL ? value + 2 : "CPU";
    snprintf(name, size, "%.*s", (int)strcspn(value, "\n"), value);
    jf_text_free(&lines);
}

void jf_cpu_describe(jf_device_info *info) {
    *info = (jf_device_info){.id = "cpu",
                             .memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize(),
                             .processors = jf_core_count()};
    const jf_target target = jf_cpu_target();
    snprintf(info->target, sizeof info->target, "%s", target.name);
    read_model_name(info->name, sizeof info->name);
}

jf_status jf_cpu_open(jf_device **device) {
    *device = malloc(sizeof **device);
    if (*device == NULL)
        return jf_out_of_memory();
    **device = (jf_device){.backend = &cpu_backend, .target = jf_cpu_target(), .is_host = true};
    jf_cpu_describe(&(*device)->info);
    return JF_OK;
}
