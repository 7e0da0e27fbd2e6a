#include "backend/kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/miss.h"
#include "base/numbers.h"
#include "base/system.h"
#include "cache/upkeep.h"

/* Each has its own lock, held while it is fetched, so that two threads that want one kernel
 * compile it once while different kernels compile side by side. */
typedef struct jf_stored_kernel {
    struct jf_stored_kernel *next;
    jf_hash source;
    pthread_mutex_t lock;
    void *kernel; /* NULL until a fetch succeeds */
} stored_kernel;

static jf_status choose_policy(jf_compile_policy policy, bool *may_compile) {
    const char *named = jf_environment("JITFOLD_COMPILE");
    if (policy != JF_COMPILE_DEFAULT && policy != JF_COMPILE_AUTO && policy != JF_COMPILE_NEVER)
        return jf_refuse_argument("unknown compile policy %d", (int)policy);
    *may_compile = policy != JF_COMPILE_NEVER;
    if (policy != JF_COMPILE_DEFAULT || named == NULL || strcmp(named, "auto") == 0)
        return JF_OK;
    *may_compile = false;
    if (strcmp(named, "never") != 0)
        return jf_refuse_argument("JITFOLD_COMPILE is '%s', but must be auto or never", named);
    return JF_OK;
}

jf_status jf_kernel_store_open(jf_kernel_store *store, const jf_options *options,
                               const jf_logger *logger) {
    pthread_mutex_init(&store->lock, NULL);
    JF_TRY(choose_policy(options->compile, &store->may_compile));
    return jf_cache_folder_open(options, logger, &store->folder);
}

void jf_kernel_store_close(jf_kernel_store *store, bool is_entered) {
    for (size_t bucket = 0; bucket < JF_STORE_BUCKETS; bucket++) {
        while (store->buckets[bucket] != NULL) {
            stored_kernel *stored = store->buckets[bucket];
            store->buckets[bucket] = stored->next;
            if (stored->kernel != NULL)
                store->device->backend->unload(stored->kernel, is_entered);
            pthread_mutex_destroy(&stored->lock);
            free(stored);
        }
    }
    jf_cache_folder_close(&store->folder);
    pthread_mutex_destroy(&store->lock);
}

/* NULL if there is no memory. */
static stored_kernel *find_or_add(jf_kernel_store *store, const jf_hash *source) {
    pthread_mutex_lock(&store->lock);
    stored_kernel **bucket = &store->buckets[source->bytes[0] % JF_STORE_BUCKETS];
    stored_kernel *stored = *bucket;
    while (stored != NULL && !jf_hash_equal(&stored->source, source))
        stored = stored->next;
    if (stored == NULL && (stored = malloc(sizeof *stored)) != NULL) {
        *stored = (stored_kernel){.next = *bucket, .source = *source};
        pthread_mutex_init(&stored->lock, NULL);
        *bucket = stored;
    }
    pthread_mutex_unlock(&store->lock);
    return stored;
}

/* An entry that does not load is a miss, which leaves `*kernel` NULL, unless the device is at
 * fault. */
static jf_status load_entry(jf_kernel_store *store, jf_wanted *wanted, const jf_target *target,
                            void **kernel) {
    const jf_hash key = jf_cache_key(wanted->source, target->name);
    jf_image image = {0};
    jf_lookup found = jf_cache_read(&store->folder, &key, &image);
    const jf_status status =
        found.size > 0
            ? store->device->backend->load(store->device, wanted->variant, &image, kernel)
            : JF_OK;
    jf_text_free(&image.code);
    if (status == JF_ERROR_DEVICE_LOST)
        return status;
    if (status != JF_OK) {
        found.fault = jf_last_error();
        jf_log(store->folder.logger, "cache: ignoring an entry: %s", found.fault);
    }
    if (*kernel != NULL)
        jf_log(store->folder.logger, "cache hit: %s for %s", wanted->label.text, target->name);
    else if (found.fault != NULL && wanted->fault[0] == '\0')
        snprintf(wanted->fault, sizeof wanted->fault, "%s: %.300s", target->name, found.fault);
    return JF_OK;
}

/* The kernel is loaded already, so a fault here costs only the next process a compile. */
static void keep_on_disk(const jf_cache_folder *folder, const jf_wanted *wanted,
                         const jf_image *image) {
    if (folder->path.length == 0)
        return;
    const jf_hash key = jf_cache_key(wanted->source, image->target);
    jf_text entry = {0};
    jf_cache_totals totals;
    jf_encode_kernel(wanted->program, wanted->variant, &key, image, &entry);
    if (jf_cache_write(folder, &key, &entry) != JF_OK ||
        jf_cache_sweep(folder, (jf_sweep){.limit = folder->limit, .newest = &key}, &totals) !=
            JF_OK)
        jf_log(folder->logger, "cache: %s", jf_last_error());
    jf_text_free(&entry);
}

static jf_status compile_and_load(jf_kernel_store *store, const jf_wanted *wanted,
                                  const char *source, void **kernel) {
    jf_device *device = store->device;
    jf_image image = {0};
    const double start = jf_milliseconds();
    jf_status status = jf_compile(wanted->program, source, &device->target, &image);
    if (status == JF_OK) {
        store->compiles++;
        jf_log(store->folder.logger, "cache miss: compiled %s for %s in %d ms, with %s",
               wanted->label.text, image.target, (int)(jf_milliseconds() - start), image.compiler);
        status = device->backend->load(device, wanted->variant, &image, kernel);
    }
    if (status == JF_OK)
        keep_on_disk(&store->folder, wanted, &image);
    jf_text_free(&image.code);
    return status;
}

static jf_status fetch(jf_kernel_store *store, jf_wanted *wanted, const char *source,
                       void **kernel) {
    if (*kernel != NULL) {
        store->memory_hits++;
        return JF_OK;
    }
    jf_target target;
    for (size_t rank = 0; jf_target_serving(&store->device->target, rank, &target); rank++) {
        JF_TRY(load_entry(store, wanted, &target, kernel));
        if (*kernel != NULL) {
            store->disk_hits++;
            return JF_OK;
        }
    }
    store->misses++;
    return store->may_compile ? compile_and_load(store, wanted, source, kernel)
                              : jf_refuse_miss(&store->folder, wanted, &store->device->target);
}

static jf_status get_by_source(const jf_kernel_set *kernels, jf_variant variant,
                               const jf_text *source, void **kernel) {
    jf_wanted wanted = {.program = kernels->program,
                        .variant = variant,
                        .label = jf_label_of(variant),
                        .source = jf_hash_bytes(source->data, source->length)};
    stored_kernel *stored = find_or_add(kernels->store, &wanted.source);
    if (stored == NULL)
        return jf_out_of_memory();
    pthread_mutex_lock(&stored->lock);
    const jf_status status = fetch(kernels->store, &wanted, source->data, &stored->kernel);
    *kernel = stored->kernel;
    pthread_mutex_unlock(&stored->lock);
    return status;
}

jf_status jf_get_kernel(jf_kernel_set *kernels, jf_variant variant, void **kernel) {
    _Atomic(void *) *slot = &kernels->loaded[variant.kind][jf_log2((uint64_t)variant.block_size)];
    *kernel = atomic_load_explicit(slot, memory_order_acquire);
    if (*kernel != NULL)
        return JF_OK;

    jf_text source = {0};
    jf_status status = jf_kernel_source(kernels->program, variant, &source);
    if (status == JF_OK)
        status = get_by_source(kernels, variant, &source, kernel);
    if (status == JF_OK)
        atomic_store_explicit(slot, *kernel, memory_order_release);
    jf_text_free(&source);
    return status;
}
