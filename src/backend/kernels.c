#include "backend/kernels.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/system.h"

/* Each has its own lock, held while it is fetched, so that two threads that want one kernel
 * compile it once while different kernels compile side by side. */
typedef struct jf_stored_kernel {
    struct jf_stored_kernel *next;
    jf_hash source;
    pthread_mutex_t lock;
    void *kernel; /* NULL until a fetch succeeds */
} stored_kernel;

typedef struct request {
    jf_kernel_store *store;
    const jf_program *program;
    jf_variant variant;
    const char *source;
    jf_hash hash;
    char name[48];
} request;

jf_status jf_kernel_store_open(jf_kernel_store *store, const char *cache_dir,
                               const jf_logger *logger) {
    pthread_mutex_init(&store->lock, NULL);
    return jf_cache_folder_open(cache_dir, logger, &store->folder);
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

static bool load_entry(const request *wanted, const jf_target *target, void **kernel) {
    jf_kernel_store *store = wanted->store;
    const jf_hash key = jf_cache_key(wanted->hash, target->name);
    jf_image image = {0};
    bool is_loaded = false;
    if (jf_cache_read(&store->folder, &key, &image)) {
        is_loaded =
            store->device->backend->load(store->device, wanted->variant, &image, kernel) == JF_OK;
        if (is_loaded)
            jf_log(store->folder.logger, "cache hit: %s for %s", wanted->name, target->name);
        else
            jf_log(store->folder.logger, "cache: ignoring an entry: %s", jf_last_error());
    }
    jf_text_free(&image.code);
    return is_loaded;
}

static jf_status compile_and_load(const request *wanted, void **kernel) {
    jf_kernel_store *store = wanted->store;
    jf_device *device = store->device;
    jf_image image = {0};
    const double start = jf_milliseconds();
    jf_status status = jf_compile(wanted->program, wanted->source, &device->target, &image);
    if (status == JF_OK) {
        store->compiles++;
        jf_log(store->folder.logger, "cache miss: compiled %s for %s in %d ms, with %s",
               wanted->name, image.target, (int)(jf_milliseconds() - start), image.compiler);
        status = device->backend->load(device, wanted->variant, &image, kernel);
    }
    if (status == JF_OK) {
        const jf_hash key = jf_cache_key(wanted->hash, image.target);
        jf_cache_write(&store->folder, &key,
                       wanted->program != NULL ? wanted->program->summary : "any", wanted->name,
                       &image);
    }
    jf_text_free(&image.code);
    return status;
}

static jf_status fetch(const request *wanted, void **kernel) {
    jf_kernel_store *store = wanted->store;
    if (*kernel != NULL) {
        store->memory_hits++;
        return JF_OK;
    }
    jf_target target;
    for (size_t rank = 0; jf_target_serving(&store->device->target, rank, &target); rank++) {
        if (load_entry(wanted, &target, kernel)) {
            store->disk_hits++;
            return JF_OK;
        }
    }
    store->misses++;
    return compile_and_load(wanted, kernel);
}

static jf_status get_by_source(const jf_kernel_set *kernels, jf_variant variant,
                               const jf_text *source, void **kernel) {
    request wanted = {kernels->store,
                      kernels->program,
                      variant,
                      source->data,
                      jf_hash_bytes(source->data, source->length),
                      ""};
    snprintf(wanted.name, sizeof wanted.name, variant.block_size > 0 ? "%s/%d" : "%s",
             jf_kernel_names[variant.kind], variant.block_size);
    stored_kernel *stored = find_or_add(kernels->store, &wanted.hash);
    if (stored == NULL)
        return jf_out_of_memory();
    pthread_mutex_lock(&stored->lock);
    const jf_status status = fetch(&wanted, &stored->kernel);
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
