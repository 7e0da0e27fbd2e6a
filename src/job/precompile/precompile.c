/* Fills a folder with kernels, on several threads, and loads none of them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/sized.h"
#include "base/threads.h"
#include "cache/upkeep.h"
#include "job/context.h"
#include "job/precompile/orders.h"

typedef struct workshop {
    const jf_cache_folder *folder;
    jf_batch batch;
    jf_orders orders;

    pthread_mutex_t lock; /* for all below, and for the caller's function */
    size_t taken, done;
    uint64_t bytes;
    /* A failure stands for all that would fail alike: a mistake for its spec on that target, and
     * any other fault for the whole target. */
    uint64_t *failed_targets; /* for each reducer, a bit for each target */
    uint64_t lost_targets;
    jf_status status;
    char message[JF_MESSAGE_CAPACITY];
} workshop;

static bool is_doomed(const workshop *shop, const jf_order *order) {
    const uint64_t own = order->program != NULL ? shop->failed_targets[order->reducer] : 0;
    return ((shop->lost_targets | own) >> order->target & 1) != 0;
}

static void keep_first_failure(workshop *shop, jf_status status, const char *message) {
    if (shop->status == JF_OK) {
        shop->status = status;
        snprintf(shop->message, sizeof shop->message, "%s", message);
    }
}

static void note_failure(workshop *shop, const jf_order *order, jf_status status) {
    const uint64_t target = (uint64_t)1 << order->target;
    if (status == JF_ERROR_COMPILE)
        shop->failed_targets[order->reducer] |= target;
    else
        shop->lost_targets |= target;
    keep_first_failure(shop, status, jf_last_error());
}

static uint64_t size_if_present(const workshop *shop, const jf_order *order) {
    jf_image image = {0};
    const uint64_t size = jf_cache_read(shop->folder, &order->key, &image).size;
    jf_text_free(&image.code);
    return size;
}

static jf_status build(const workshop *shop, const jf_order *order, uint64_t *size) {
    jf_text source = {0};
    jf_text entry = {0};
    jf_image image = {0};
    jf_status status = jf_kernel_source(order->program, order->variant, &source);
    if (status == JF_OK)
        status =
            jf_compile(order->program, source.data, &shop->orders.targets[order->target], &image);
    if (status == JF_OK) {
        jf_encode_kernel(order->program, order->variant, &order->key, &image, &entry);
        status = jf_cache_write(shop->folder, &order->key, &entry);
    }
    *size = status == JF_OK ? entry.length : 0;
    jf_text_free(&image.code);
    jf_text_free(&entry);
    jf_text_free(&source);
    return status;
}

static void report(workshop *shop, const jf_order *order, jf_batch_outcome outcome, uint64_t size) {
    /* A copy, since the caller's function may make calls that fail. */
    char message[JF_MESSAGE_CAPACITY];
    snprintf(message, sizeof message, "%s", outcome == JF_BATCH_FAILED ? jf_last_error() : "");
    const jf_batch_progress progress = {.struct_size = sizeof progress,
                                        .done = ++shop->done,
                                        .total = shop->orders.count,
                                        .reducer = order->reducer,
                                        .kernel = jf_kernel_names[order->variant.kind],
                                        .target = shop->orders.targets[order->target].name,
                                        .message = message,
                                        .size = size,
                                        .outcome = outcome};
    shop->bytes += size;
    const jf_status verdict = shop->batch.progress != NULL
                                  ? shop->batch.progress(shop->batch.progress_user, &progress)
                                  : JF_OK;
    if (verdict != JF_OK) {
        shop->lost_targets = UINT64_MAX;
        keep_first_failure(shop, verdict, "the batch was stopped by its progress function");
    }
}

static void fill_order(workshop *shop, const jf_order *order, bool is_worth_trying) {
    uint64_t size = shop->batch.force ? 0 : size_if_present(shop, order);
    jf_batch_outcome outcome = size > 0          ? JF_BATCH_PRESENT
                               : is_worth_trying ? JF_BATCH_BUILT
                                                 : JF_BATCH_ABANDONED;
    const jf_status status = outcome == JF_BATCH_BUILT ? build(shop, order, &size) : JF_OK;

    pthread_mutex_lock(&shop->lock);
    if (status != JF_OK) {
        outcome = is_doomed(shop, order) ? JF_BATCH_ABANDONED : JF_BATCH_FAILED;
        note_failure(shop, order, status);
    }
    report(shop, order, outcome, size);
    pthread_mutex_unlock(&shop->lock);
}

static void take_orders(void *opaque) {
    workshop *shop = opaque;
    for (;;) {
        pthread_mutex_lock(&shop->lock);
        const jf_order *order =
            shop->taken < shop->orders.count ? &shop->orders.items[shop->taken++] : NULL;
        const bool is_worth_trying = order != NULL && !is_doomed(shop, order);
        pthread_mutex_unlock(&shop->lock);
        if (order == NULL)
            return;
        fill_order(shop, order, is_worth_trying);
    }
}

/* Every kernel of the batch has just been used, so others make way first. */
static jf_status keep_to_limit(const workshop *shop) {
    const jf_cache_folder *folder = shop->folder;
    jf_cache_totals totals;
    if (shop->bytes > folder->limit)
        return jf_fail(JF_ERROR_FILE,
                       "these kernels take %" PRIu64 " bytes in %s, past its limit of %" PRIu64
                       ": they are kept for now, but raise JITFOLD_CACHE_LIMIT wherever it is used",
                       shop->bytes, folder->path.data, folder->limit);
    /* The kernels are in place, so a file that won't go is no failure of the batch. */
    if (jf_cache_sweep(folder, (jf_sweep){.limit = folder->limit}, &totals) != JF_OK)
        jf_log(folder->logger, "cache: %s", jf_last_error());
    return JF_OK;
}

static jf_status fill_folder(workshop *shop) {
    JF_TRY(jf_list_orders(&shop->batch, &shop->orders));
    JF_TRY(jf_cache_make_folder(shop->folder));
    shop->failed_targets = calloc(shop->batch.reducer_count + 1, sizeof *shop->failed_targets);
    if (shop->failed_targets == NULL)
        return jf_out_of_memory();

    const size_t threads = shop->batch.threads > 0 ? shop->batch.threads : jf_core_count();
    jf_run_on_threads(JF_MIN(threads, shop->orders.count), take_orders, shop);
    const jf_status kept = keep_to_limit(shop);
    return shop->status != JF_OK ? jf_fail(shop->status, "%s", shop->message) : kept;
}

jf_status jf_precompile(const jf_context *context, const jf_batch *batch) {
    JF_REQUIRE(context);
    JF_REQUIRE(batch);
    workshop shop = {.folder = &context->store.folder};
    JF_TRY(jf_sized_read(&shop.batch, sizeof shop.batch, batch, "jf_batch"));
    JF_TRY(jf_check_reserved(shop.batch.reserved, "jf_batch"));
    pthread_mutex_init(&shop.lock, NULL);
    const jf_status status = fill_folder(&shop);
    pthread_mutex_destroy(&shop.lock);
    free(shop.failed_targets);
    free(shop.orders.items);
    return status;
}
