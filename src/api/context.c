/* Contexts, and the devices that they can be on. */
#include "api/context.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/sized.h"
#include "base/system.h"
#include "base/threads.h"

enum {
    SMALLEST_CHUNK = 4 << 10,
    USUAL_CHUNK = 32 << 20,
    LARGEST_CHUNK = 1 << 30
};

/* Reads "cuda" or "cuda:N". */
static bool read_ordinal(const char *name, int *ordinal) {
    static const char prefix[] = "cuda:";
    *ordinal = 0;
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return strcmp(name, "cuda") == 0;
    const char *digits = name + strlen(prefix);
    const size_t length = strspn(digits, "0123456789");
    if (length == 0 || length > 6 || digits[length] != '\0')
        return false;
    *ordinal = (int)strtol(digits, NULL, 10);
    return true;
}

static jf_status open_device(const jf_options *options, const jf_logger *logger,
                             jf_device **device) {
    const bool is_given = options->device != NULL && options->device[0] != '\0';
    const char *name = is_given ? options->device : jf_environment("JITFOLD_DEVICE");
    int ordinal = 0;
    if (name == NULL || strcmp(name, "auto") == 0) {
        if (jf_cuda_open(0, device) == JF_OK)
            return JF_OK;
        jf_log(logger, "%s", jf_last_error());
        return jf_cpu_open(device);
    }
    if (strcmp(name, "cpu") == 0)
        return jf_cpu_open(device);
    if (read_ordinal(name, &ordinal))
        return jf_cuda_open(ordinal, device);
    return jf_refuse_argument("unknown device '%s'%s: it is auto, cpu, cuda or cuda:N", name,
                              is_given ? "" : " in JITFOLD_DEVICE");
}

static void take_up_device(jf_context *context, const jf_options *options) {
    jf_device *device = context->device;
    const jf_backend *backend = device->backend;
    device->preferred = jf_kernel_called(jf_environment("JITFOLD_PREFER"));
    device->chunk_size = options->piece_size > 0 ? options->piece_size : USUAL_CHUNK;
    device->threads =
        JF_MIN(options->threads > 0 ? options->threads : jf_core_count(), JF_MAX_THREADS);
    context->store.loader = (jf_loader){device,         &device->target, backend->enter,
                                        backend->leave, backend->load,   backend->unload};
    context->shared_kernels.store = &context->store;
}

jf_status jf_context_create(const jf_options *options, jf_context **context) {
    JF_REQUIRE(context);
    *context = NULL;
    jf_options given;
    JF_TRY(jf_sized_read(&given, sizeof given, options, "jf_options"));
    JF_TRY(jf_check_reserved(given.reserved, "jf_options"));
    if (given.piece_size != 0 &&
        (given.piece_size < SMALLEST_CHUNK || given.piece_size > LARGEST_CHUNK))
        return jf_refuse_argument("the piece size is %zu, but must be from 4 KiB to 1 GiB",
                                  given.piece_size);
    jf_context *made = calloc(1, sizeof *made);
    if (made == NULL)
        return jf_out_of_memory();
    made->references = 1;
    made->logger = jf_logger_choose(given.log, given.log_user);

    jf_status status = jf_kernel_store_open(&made->store, &given, &made->logger);
    if (status == JF_OK)
        status = open_device(&given, &made->logger, &made->device);
    if (status != JF_OK) {
        jf_kernel_store_close(&made->store, false);
        free(made);
        return status;
    }
    take_up_device(made, &given);
    jf_log(&made->logger, "device: %s (%s, %s)", made->device->info.id, made->device->info.name,
           made->device->info.target);
    *context = made;
    return JF_OK;
}

void jf_context_destroy(jf_context *context) {
    if (context == NULL || --context->references > 0)
        return;
    /* In a forked child, or once the driver has shut down, only host memory can be freed. */
    jf_device *device = context->device;
    const bool is_entered = device->backend->enter(device) == JF_OK;
    jf_kernel_store_close(&context->store, is_entered);
    device->backend->close(device, is_entered);
    free(context);
}

size_t jf_device_count(void) {
    return (size_t)jf_cuda_count() + 1;
}

jf_status jf_device_describe(size_t index, jf_device_info *info) {
    const size_t gpus = (size_t)jf_cuda_count();
    jf_device_info found;
    if (index > gpus)
        return jf_refuse_argument("there is no device %zu: the last is %zu", index, gpus);
    jf_target target;
    if (index < gpus)
        JF_TRY(jf_cuda_describe((int)index, &found, &target));
    else
        jf_cpu_describe(&found);
    return jf_sized_write(info, &found, sizeof found, "jf_device_info");
}

jf_status jf_context_device(const jf_context *context, jf_device_info *info) {
    JF_REQUIRE(context);
    return jf_sized_write(info, &context->device->info, sizeof *info, "jf_device_info");
}

jf_status jf_context_stats(const jf_context *context, jf_stats *stats) {
    JF_REQUIRE(context);
    const jf_kernel_store *store = &context->store;
    const jf_stats counts = {.memory_hits = store->memory_hits,
                             .disk_hits = store->disk_hits,
                             .misses = store->misses,
                             .compiles = store->compiles};
    return jf_sized_write(stats, &counts, sizeof counts, "jf_stats");
}
