#include "backend/cuda/device.h"

#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/run.h"
#include "backend/cuda/sort.h"
#include "base/numbers.h"

enum {
    FIRST_DRIVER_WITH_EARLY_GRAPHS = 12030,
    FIRST_OVERLAPPING_ARCH = 90
};

/* In the default mode, an allocation here would spoil a capture on any other thread. Calls nest,
 * from callbacks, so the outermost keeps the caller's mode. */
static _Thread_local int depth, callers_capture_mode;

static jf_status enter(jf_device *device) {
    JF_TRY(jf_cuda_start());
    JF_TRY(jf_cuda_check(push_context(((jf_cuda_device *)device)->context), "selecting the GPU"));
    if (depth++ == 0) {
        callers_capture_mode = JF_CUDA_CAPTURE_MODE_RELAXED;
        jf_cuda.swap_capture_mode(&callers_capture_mode);
    }
    return JF_OK;
}

static void leave(jf_device *device) {
    (void)device;
    void *ours = NULL;
    if (--depth == 0)
        jf_cuda.swap_capture_mode(&callers_capture_mode);
    jf_cuda.pop_context(&ours);
}

static void close_device(jf_device *device, bool is_entered) {
    jf_cuda_device *gpu = (jf_cuda_device *)device;
    if (is_entered)
        jf_cuda.wait_context();
    jf_scratch_pool_close(&gpu->scratch, is_entered);
    jf_idle_stagings_close(&gpu->stagings, is_entered);
    jf_faults_close(&gpu->faults, is_entered);
    if (is_entered) {
        leave(device);
        jf_cuda.release_context(gpu->handle);
    }
    free(gpu);
}

static jf_status allocate(jf_device *device, size_t size, void **memory) {
    char doing[96];
    snprintf(doing, sizeof doing, "allocating %zu bytes on %s", size, device->info.id);
    return jf_cuda_check(alloc(memory, size), doing);
}

static jf_status release(jf_device *device, void *memory, jf_status so_far) {
    (void)device;
    const int freed = jf_cuda.free(memory);
    return so_far != JF_OK ? so_far : jf_cuda_report(freed, "freeing device memory");
}

/* A green context is a share of the primary one's multiprocessors, with its memory and kernels. */
static bool is_green_on(const jf_cuda_device *gpu, void *stream, void *owner) {
    void *green = NULL;
    int handle = -1;
    if (jf_cuda.stream_green_context == NULL || jf_cuda.stream_green_context(stream, &green) != 0 ||
        green == NULL || jf_cuda.push_context(owner) != 0)
        return false;
    jf_cuda.context_device(&handle);
    jf_cuda.pop_context(&owner);
    return handle == gpu->handle;
}

jf_status jf_cuda_inspect_stream(const jf_cuda_device *device, void *stream, bool *is_capturing) {
    void *owner = device->context; /* of the default stream, since the device has been entered */
    int capture_status = 0;
    if (stream == JF_ANY_STREAM)
        return jf_refuse_argument("JF_ANY_STREAM is for jf_poll alone");
    if (stream != NULL)
        JF_TRY(jf_cuda_check(stream_context(stream, &owner), "inspecting the stream"));
    if (owner != device->context && !is_green_on(device, stream, owner))
        return jf_refuse_argument("the stream does not belong to the primary context of %s",
                                  device->base.info.id);
    JF_TRY(jf_cuda_check(is_capturing(stream, &capture_status), "inspecting the stream"));
    *is_capturing = capture_status != 0;
    return JF_OK;
}

/* Waiting would spoil the caller's capture, besides failing. */
static jf_status check_waitable(const jf_device *device, void *stream) {
    bool is_capturing = false;
    JF_TRY(jf_cuda_inspect_stream((const jf_cuda_device *)device, stream, &is_capturing));
    if (is_capturing)
        return jf_refuse_argument("a stream can't be waited for while it is being captured");
    return JF_OK;
}

static jf_status wait_for(jf_device *device, void *stream) {
    JF_TRY(check_waitable(device, stream));
    return jf_cuda_check(wait_stream(stream), "waiting for the GPU");
}

static void wait_for_all(jf_device *device) {
    (void)device;
    jf_cuda.wait_context();
}

static jf_status take_fault(jf_device *device, void *stream) {
    return jf_take_stream_fault(&((jf_cuda_device *)device)->faults, stream);
}

/* The job at fault may report again until it ends, so its stream is waited for. */
static jf_status poll_stream(jf_cuda_device *gpu, void *stream) {
    bool is_capturing = false;
    bool has_fault = false;
    JF_TRY(jf_cuda_inspect_stream(gpu, stream, &is_capturing));
    if (!is_capturing)
        JF_TRY(jf_stream_has_fault(&gpu->faults, stream, &has_fault));
    if (!has_fault)
        return JF_OK;
    JF_TRY(wait_for(&gpu->base, stream));
    return take_fault(&gpu->base, stream);
}

static jf_status poll_faults(jf_device *device, void *stream) {
    jf_cuda_device *gpu = (jf_cuda_device *)device;
    if (gpu->faults.words == NULL)
        return JF_OK;
    JF_TRY(enter(device));
    const jf_status status =
        stream == JF_ANY_STREAM ? jf_take_any_fault(&gpu->faults) : poll_stream(gpu, stream);
    leave(device);
    return status;
}

static jf_status copy(jf_device *device, void *to, const void *from, size_t size, void *stream) {
    JF_TRY(check_waitable(device, stream));
    JF_TRY(jf_cuda_check(copy(to, from, size, stream), "copying memory"));
    return jf_cuda_check(wait_stream(stream), "waiting for a copy");
}

/* Of memory on another GPU, to which the program may have turned on peer access. */
static bool is_accessible(const void *address) {
    unsigned access = 0;
    return jf_cuda.pointer_attributes(1, (int[]){JF_CUDA_POINTER_ACCESS}, (void *[]){&access},
                                      address) == 0 &&
           access != 0;
}

static jf_status locate(jf_device *device, const void *address, jf_region *region) {
    const jf_cuda_device *gpu = (const jf_cuda_device *)device;
    /* For ordinary host memory the driver succeeds, and may leave these as they are. */
    unsigned type = 0;
    unsigned is_managed = 0;
    int ordinal = 0;
    uintptr_t for_kernels = 0;
    uintptr_t start = 0;
    size_t size = 0;
    void *owner = NULL;
    int attributes[] = {JF_CUDA_POINTER_MEMORY_TYPE, JF_CUDA_POINTER_IS_MANAGED,
                        JF_CUDA_POINTER_ORDINAL,     JF_CUDA_POINTER_DEVICE_ADDRESS,
                        JF_CUDA_POINTER_RANGE_START, JF_CUDA_POINTER_RANGE_SIZE,
                        JF_CUDA_POINTER_CONTEXT};
    void *values[] = {&type, &is_managed, &ordinal, &for_kernels, &start, &size, (void *)&owner};
    JF_TRY(jf_cuda_check(pointer_attributes(JF_COUNT_OF(attributes), attributes, values, address),
                         "inspecting a pointer"));

    const bool is_on_device = type == JF_CUDA_MEMORY_TYPE_DEVICE || is_managed != 0;
    if (is_on_device && is_managed == 0 && ordinal != gpu->ordinal &&
        (for_kernels != (uintptr_t)address || !is_accessible(address)))
        return jf_refuse_argument(
            "%p is on cuda:%d, but the context is on %s, which has no access to it", address,
            ordinal, device->info.id);
    *region = (jf_region){.is_on_device = is_on_device,
                          .is_reachable = is_on_device || for_kernels == (uintptr_t)address ||
                                          gpu->reads_pageable_memory != 0,
                          .is_pinned = !is_on_device && type == JF_CUDA_MEMORY_TYPE_PINNED,
                          .begin = start,
                          .end = start + size,
                          .may_continue = is_on_device && owner == NULL};
    return JF_OK;
}

static jf_status measure_occupancy(void *function, int block_size, jf_occupancy *occupancy) {
    occupancy->block_size = block_size;
    JF_TRY(jf_cuda_check(
        resident_blocks(&occupancy->blocks_per_multiprocessor, function, block_size, 0),
        "asking for a kernel's occupancy"));
    if (occupancy->blocks_per_multiprocessor < 1)
        return jf_fail(JF_ERROR_DEVICE, "a block of %d threads does not fit this GPU", block_size);
    return JF_OK;
}

static jf_status inspect_kernel(jf_cuda_kernel *kernel, int block_size) {
    int grid = 0;
    int advised = 0;
    JF_TRY(jf_cuda_check(get_function(&kernel->function, kernel->module, "jf_main"),
                         "finding a kernel"));
    JF_TRY(jf_cuda_check(
        function_attribute(&kernel->limits.registers, JF_CUDA_FUNCTION_REGISTERS, kernel->function),
        "inspecting a kernel"));
    JF_TRY(jf_cuda_check(best_block_size(&grid, &advised, kernel->function, NULL, 0, block_size),
                         "asking for a kernel's occupancy"));
    JF_TRY(measure_occupancy(kernel->function, block_size, &kernel->limits.as_compiled));
    advised = (int)jf_power_of_two_at_most(JF_MAX(advised, JF_MIN_BLOCK_SIZE));
    return measure_occupancy(kernel->function, advised, &kernel->limits.best);
}

static void unload(void *loaded, bool is_entered) {
    jf_cuda_kernel *kernel = loaded;
    if (is_entered && kernel->module != NULL) {
        jf_cuda.wait_context();
        jf_cuda.unload_module(kernel->module);
    }
    free(kernel);
}

static jf_status load(jf_device *device, jf_variant variant, const jf_image *image, void **loaded) {
    jf_cuda_kernel *kernel = calloc(1, sizeof *kernel);
    if (kernel == NULL)
        return jf_out_of_memory();
    kernel->limits.threads_per_multiprocessor =
        ((jf_cuda_device *)device)->threads_per_multiprocessor;
    char doing[256];
    snprintf(doing, sizeof doing, "loading %s code from %s on %s, whose driver is CUDA %d.%d",
             image->target, image->compiler, device->info.id, jf_cuda.version / 1000,
             jf_cuda.version % 1000 / 10);
    jf_status status = jf_cuda_check(load_module(&kernel->module, image->code.data), doing);
    jf_target built_for;
    if (status == JF_OK && jf_target_parse(image->target, &built_for) == JF_OK)
        kernel->awaits_previous_launch = built_for.arch >= FIRST_OVERLAPPING_ARCH;
    if (status == JF_OK)
        status = inspect_kernel(kernel, variant.block_size);
    if (status == JF_OK)
        *loaded = kernel;
    else
        unload(kernel, true);
    return status;
}

static jf_kernel_limits measure(const void *kernel) {
    return ((const jf_cuda_kernel *)kernel)->limits;
}

static jf_status expect_faults(jf_device *device) {
    return jf_faults_open(&((jf_cuda_device *)device)->faults);
}

/* Older drivers can't put an early start in a graph. */
bool jf_cuda_starts_early(const jf_cuda_kernel *kernel, bool is_capturing) {
    return kernel->awaits_previous_launch &&
           (!is_capturing || jf_cuda.version >= FIRST_DRIVER_WITH_EARLY_GRAPHS);
}

jf_status jf_cuda_launch_kernel(const jf_cuda_kernel *kernel, jf_cuda_launch launch,
                                bool is_capturing, const void **arguments) {
    static const jf_cuda_launch_attribute early = {JF_CUDA_LAUNCH_MAY_START_EARLY, {1}};
    if (!jf_cuda_starts_early(kernel, is_capturing))
        return jf_cuda_check(launch(kernel->function, launch.grid[0], 1, 1, launch.block[0], 1, 1,
                                    0, launch.stream, arguments, NULL),
                             "launching a kernel");
    launch.attributes = &early;
    launch.attribute_count = 1;
    return jf_cuda_check(launch_with(&launch, kernel->function, arguments, NULL),
                         "launching a kernel");
}

static const jf_backend cuda_backend = {.enter = enter,
                                        .leave = leave,
                                        .close = close_device,
                                        .alloc = allocate,
                                        .free = release,
                                        .copy = copy,
                                        .wait = wait_for,
                                        .wait_for_all = wait_for_all,
                                        .take_fault = take_fault,
                                        .poll = poll_faults,
                                        .locate = locate,
                                        .load = load,
                                        .unload = unload,
                                        .measure = measure,
                                        .expect_faults = expect_faults,
                                        .run = jf_cuda_run,
                                        .sort = jf_cuda_sort,
                                        .staging = &jf_cuda_staging_calls};

int jf_cuda_count(void) {
    int count = 0;
    if (jf_cuda_start() != JF_OK || jf_cuda_check(count_devices(&count), "counting GPUs") != JF_OK)
        return 0;
    if (count == 0)
        jf_set_error("the NVIDIA driver sees no GPU");
    return count;
}

static jf_status ask(const jf_cuda_device *gpu, int attribute, int *value) {
    return jf_cuda_check(device_attribute(value, attribute, gpu->handle), "inspecting a GPU");
}

/* All that can be known without a context, which takes long to start. */
static jf_status identify(int ordinal, jf_cuda_device *gpu) {
    *gpu = (jf_cuda_device){.base.backend = &cuda_backend, .ordinal = ordinal};
    jf_device_info *info = &gpu->base.info;
    int major = 0;
    int minor = 0;
    int multiprocessors = 0;
    size_t memory = 0;
    JF_TRY(jf_cuda_check(get_device(&gpu->handle, ordinal), "finding a GPU"));
    JF_TRY(jf_cuda_check(device_name(info->name, sizeof info->name, gpu->handle), "naming a GPU"));
    JF_TRY(jf_cuda_check(device_memory(&memory, gpu->handle), "inspecting a GPU"));
    JF_TRY(ask(gpu, JF_CUDA_DEVICE_CAPABILITY_MAJOR, &major));
    JF_TRY(ask(gpu, JF_CUDA_DEVICE_CAPABILITY_MINOR, &minor));
    JF_TRY(ask(gpu, JF_CUDA_DEVICE_MULTIPROCESSORS, &multiprocessors));
    JF_TRY(ask(gpu, JF_CUDA_DEVICE_THREADS_PER_MULTIPROCESSOR, &gpu->threads_per_multiprocessor));
    JF_TRY(ask(gpu, JF_CUDA_DEVICE_READS_PAGEABLE_MEMORY, &gpu->reads_pageable_memory));
    JF_TRY(ask(gpu, JF_CUDA_DEVICE_SHARES_MANAGED_MEMORY, &gpu->shares_managed_memory));

    gpu->base.target = jf_cuda_target(JF_TARGET_CUBIN, 10 * major + minor);
    gpu->base.target.driver_version = jf_cuda.version;
    snprintf(info->id, sizeof info->id, "cuda:%d", ordinal);
    snprintf(info->target, sizeof info->target, "%s", gpu->base.target.name);
    info->memory = memory;
    info->processors = (size_t)multiprocessors;
    return JF_OK;
}

jf_status jf_cuda_describe(int ordinal, jf_device_info *info, jf_target *target) {
    jf_cuda_device gpu;
    JF_TRY(identify(ordinal, &gpu));
    *info = gpu.base.info;
    *target = gpu.base.target;
    return JF_OK;
}

jf_status jf_cuda_open(int ordinal, jf_device **device) {
    const int count = jf_cuda_count();
    if (count == 0)
        return jf_fail(JF_ERROR_NO_DEVICE, "can't use a GPU: %s", jf_last_error());
    if (ordinal >= count)
        return jf_fail(JF_ERROR_NO_DEVICE, "there is no cuda:%d: this machine has %d GPU%s",
                       ordinal, count, count == 1 ? "" : "s");
    jf_cuda_device *gpu = malloc(sizeof *gpu);
    if (gpu == NULL)
        return jf_out_of_memory();
    if (identify(ordinal, gpu) != JF_OK ||
        jf_cuda_check(retain_context(&gpu->context, gpu->handle), "starting it") != JF_OK) {
        free(gpu);
        return jf_fail(JF_ERROR_NO_DEVICE, "can't use cuda:%d: %s", ordinal, jf_last_error());
    }
    jf_scratch_pool_open(&gpu->scratch);
    *device = &gpu->base;
    return JF_OK;
}
