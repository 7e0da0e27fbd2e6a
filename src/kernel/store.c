#include "kernel/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/forks.h"
#include "base/numbers.h"
#include "base/system.h"
#include "cache/upkeep.h"
#include "kernel/miss.h"

/* Each kernel on the CPU takes five of the 65,530 mappings that a process may have. Unloading waits
 * for a GPU, so half go at once. */
enum {
    MOST_IDLE_KERNELS = 512
};

/* Each has its own lock, held while it is fetched, so that two threads that want one kernel
 * compile it once while different kernels compile side by side. */
typedef struct jf_stored_kernel {
    struct jf_stored_kernel *next;
    jf_hash source;
    pthread_mutex_t lock;
    pid_t process; /* that the lock is of */
    void *kernel;  /* NULL until a fetch succeeds */
    size_t users;
    uint64_t idle_since; /* in the store's releases */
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

static void unload_all(const jf_loader *loader, stored_kernel *list, bool is_entered) {
    while (list != NULL) {
        stored_kernel *stored = list;
        list = stored->next;
        if (stored->kernel != NULL)
            loader->unload(stored->kernel, is_entered);
        free(stored);
    }
}

void jf_kernel_store_close(jf_kernel_store *store, bool is_entered) {
    for (size_t bucket = 0; bucket < JF_STORE_BUCKETS; bucket++)
        unload_all(&store->loader, store->buckets[bucket], is_entered);
    jf_cache_folder_close(&store->folder);
    pthread_mutex_destroy(&store->lock);
}

static void lock_store(jf_kernel_store *store) {
    jf_hold_off_forks();
    pthread_mutex_lock(&store->lock);
}

static void unlock_store(jf_kernel_store *store) {
    pthread_mutex_unlock(&store->lock);
    jf_allow_forks();
}

/* Counts the caller as a user. NULL if there is no memory. */
static stored_kernel *find_or_add(jf_kernel_store *store, const jf_hash *source) {
    lock_store(store);
    stored_kernel **bucket = &store->buckets[source->bytes[0] % JF_STORE_BUCKETS];
    stored_kernel *stored = *bucket;
    while (stored != NULL && !jf_hash_equal(&stored->source, source))
        stored = stored->next;
    if (stored != NULL) {
        store->idle_count -= stored->users++ == 0;
    } else if ((stored = malloc(sizeof *stored)) != NULL) {
        *stored = (stored_kernel){.next = *bucket, .source = *source, .users = 1};
        *bucket = stored;
    }
    /* In a forked child, the thread that was fetching it is gone. */
    if (stored != NULL && stored->process != getpid()) {
        stored->process = getpid();
        pthread_mutex_init(&stored->lock, NULL);
    }
    unlock_store(store);
    return stored;
}

static void release(jf_kernel_store *store, stored_kernel *stored) {
    lock_store(store);
    if (--stored->users == 0) {
        stored->idle_since = ++store->releases;
        store->idle_count++;
    }
    unlock_store(store);
}

/* Takes the longest idle out of the store, if there are too many. */
static stored_kernel *take_surplus(jf_kernel_store *store) {
    stored_kernel *surplus = NULL;
    lock_store(store);
    const bool is_full = store->idle_count > MOST_IDLE_KERNELS;
    for (size_t bucket = 0; is_full && bucket < JF_STORE_BUCKETS; bucket++) {
        for (stored_kernel **link = &store->buckets[bucket]; *link != NULL;) {
            stored_kernel *stored = *link;
            if (stored->users > 0 || store->releases - stored->idle_since < MOST_IDLE_KERNELS / 2) {
                link = &stored->next;
                continue;
            }
            *link = stored->next;
            stored->next = surplus;
            surplus = stored;
            store->idle_count--;
        }
    }
    unlock_store(store);
    return surplus;
}

void jf_kernel_set_close(jf_kernel_set *kernels) {
    const jf_loader *loader = &kernels->store->loader;
    for (size_t kind = 0; kind < JF_KERNEL_KIND_COUNT && !kernels->is_in_graph; kind++)
        for (size_t size = 0; size < JF_BLOCK_SIZE_CLASSES; size++)
            if (kernels->loaded[kind][size] != NULL)
                release(kernels->store, kernels->loaded[kind][size]);
    stored_kernel *surplus = take_surplus(kernels->store);
    const bool is_entered = surplus != NULL && loader->enter(loader->device) == JF_OK;
    unload_all(loader, surplus, is_entered);
    if (is_entered)
        loader->leave(loader->device);
}

/* An entry that does not load is a miss, which leaves `*kernel` NULL, unless the device is at
 * fault. */
static jf_status load_entry(jf_kernel_store *store, jf_wanted *wanted, const jf_target *target,
                            void **kernel) {
    const jf_hash key = jf_cache_key(wanted->source, target->name);
    jf_image image = {0};
    jf_lookup found = jf_cache_read(&store->folder, &key, &image);
    const jf_status status =
        found.size > 0 ? store->loader.load(store->loader.device, wanted->variant, &image, kernel)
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
    const jf_loader *loader = &store->loader;
    jf_image image = {0};
    const double start = jf_milliseconds();
    jf_status status = jf_compile(wanted->program, source, loader->target, &image);
    if (status == JF_OK) {
        store->compiles++;
        jf_log(store->folder.logger, "cache miss: compiled %s for %s in %d ms, with %s",
               wanted->label.text, image.target, (int)(jf_milliseconds() - start), image.compiler);
        status = loader->load(loader->device, wanted->variant, &image, kernel);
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
    for (size_t rank = 0; jf_target_serving(store->loader.target, rank, &target); rank++) {
        JF_TRY(load_entry(store, wanted, &target, kernel));
        if (*kernel != NULL) {
            store->disk_hits++;
            return JF_OK;
        }
    }
    store->misses++;
    return store->may_compile ? compile_and_load(store, wanted, source, kernel)
                              : jf_refuse_miss(&store->folder, wanted, store->loader.target);
}

/* Fills the slot, unless another thread does so first. */
static jf_status get_by_source(const jf_kernel_set *kernels, jf_variant variant,
                               const jf_text *source, _Atomic(stored_kernel *) *slot) {
    jf_wanted wanted = {.program =
                            jf_catalog[variant.kind].serves_every_spec ? NULL : kernels->program,
                        .variant = variant,
                        .label = jf_label_of(variant),
                        .source = jf_hash_bytes(source->data, source->length)};
    stored_kernel *stored = find_or_add(kernels->store, &wanted.source);
    stored_kernel *none = NULL;
    if (stored == NULL)
        return jf_out_of_memory();
    pthread_mutex_lock(&stored->lock);
    const jf_status status = fetch(kernels->store, &wanted, source->data, &stored->kernel);
    pthread_mutex_unlock(&stored->lock);
    if (status != JF_OK || !atomic_compare_exchange_strong(slot, &none, stored))
        release(kernels->store, stored);
    return status;
}

bool jf_has_kernel(const jf_kernel_set *kernels, jf_variant variant) {
    return kernels->loaded[variant.kind][jf_log2((uint64_t)variant.block_size)] != NULL;
}

jf_status jf_get_kernel(jf_kernel_set *kernels, jf_variant variant, void **kernel) {
    _Atomic(stored_kernel *) *slot =
        &kernels->loaded[variant.kind][jf_log2((uint64_t)variant.block_size)];
    if (atomic_load(slot) == NULL) {
        jf_text source = {0};
        jf_status status = jf_kernel_source(kernels->program, variant, &source);
        if (status == JF_OK)
            status = get_by_source(kernels, variant, &source, slot);
        jf_text_free(&source);
        JF_TRY(status);
    }
    *kernel = atomic_load(slot)->kernel;
    return JF_OK;
}
