/* Fills a folder with kernels, on several threads, and loads none of them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/context.h"
#include "api/precompile/tasks.h"
#include "base/numbers.h"
#include "base/sized.h"
#include "base/threads.h"
#include "cache/upkeep.h"

typedef struct batch_state {
    const jf_cache_folder *folder;
    jf_batch batch;
    jf_build_tasks tasks;

    pthread_mutex_t lock; /* for all below, and for the caller's function */
    size_t taken, done;
    uint64_t bytes;
    /* A failure stands for all that would fail alike: a mistake for its spec on that target, and
     * any other fault for the whole target. */
    uint64_t *failed_targets; /* for each reducer, a bit for each target */
    uint64_t lost_targets;
    jf_status status;
    char message[JF_MESSAGE_CAPACITY];
} batch_state;

static bool is_doomed(const batch_state *state, const jf_build_task *task) {
    const uint64_t own = task->program != NULL ? state->failed_targets[task->reducer] : 0;
    return ((state->lost_targets | own) >> task->target & 1) != 0;
}

static void keep_first_failure(batch_state *state, jf_status status, const char *message) {
    if (state->status == JF_OK) {
        state->status = status;
        snprintf(state->message, sizeof state->message, "%s", message);
    }
}

static void note_failure(batch_state *state, const jf_build_task *task, jf_status status) {
    const uint64_t target = (uint64_t)1 << task->target;
    if (status == JF_ERROR_COMPILE)
        state->failed_targets[task->reducer] |= target;
    else
        state->lost_targets |= target;
    keep_first_failure(state, status, jf_last_error());
}

static uint64_t size_if_present(const batch_state *state, const jf_build_task *task) {
    jf_image image = {0};
    const uint64_t size = jf_cache_read(state->folder, &task->key, &image).size;
    jf_text_free(&image.code);
    return size;
}

static jf_status build(const batch_state *state, const jf_build_task *task, uint64_t *size) {
    jf_text source = {0};
    jf_text entry = {0};
    jf_image image = {0};
    jf_status status = jf_kernel_source(task->program, task->variant, &source);
    if (status == JF_OK)
        status =
            jf_compile(task->program, source.data, &state->tasks.targets[task->target], &image);
    if (status == JF_OK) {
        jf_encode_kernel(task->program, task->variant, &task->key, &image, &entry);
        status = jf_cache_write(state->folder, &task->key, &entry);
    }
    *size = status == JF_OK ? entry.length : 0;
    jf_text_free(&image.code);
    jf_text_free(&entry);
    jf_text_free(&source);
    return status;
}

static void report(batch_state *state, const jf_build_task *task, jf_batch_outcome outcome,
                   uint64_t size) {
    /* A copy, since the caller's function may make calls that fail. */
    char message[JF_MESSAGE_CAPACITY];
    snprintf(message, sizeof message, "%s", outcome == JF_BATCH_FAILED ? jf_last_error() : "");
    const jf_batch_progress progress = {.struct_size = sizeof progress,
                                        .done = ++state->done,
                                        .total = state->tasks.count,
                                        .reducer = task->reducer,
                                        .kernel = jf_catalog[task->variant.kind].name,
                                        .target = state->tasks.targets[task->target].name,
                                        .message = message,
                                        .size = size,
                                        .outcome = outcome};
    state->bytes += size;
    jf_kept_line **kept = jf_keep_lines(NULL);
    const jf_status verdict = state->batch.progress != NULL
                                  ? state->batch.progress(state->batch.progress_user, &progress)
                                  : JF_OK;
    jf_keep_lines(kept);
    if (verdict != JF_OK) {
        state->lost_targets = UINT64_MAX;
        keep_first_failure(state, verdict, "the batch was stopped by its progress function");
    }
}

static void fill_task(batch_state *state, const jf_build_task *task, bool is_worth_trying) {
    uint64_t size = state->batch.force ? 0 : size_if_present(state, task);
    jf_batch_outcome outcome = size > 0          ? JF_BATCH_PRESENT
                               : is_worth_trying ? JF_BATCH_BUILT
                                                 : JF_BATCH_ABANDONED;
    const jf_status status = outcome == JF_BATCH_BUILT ? build(state, task, &size) : JF_OK;

    pthread_mutex_lock(&state->lock);
    if (status != JF_OK) {
        outcome = is_doomed(state, task) ? JF_BATCH_ABANDONED : JF_BATCH_FAILED;
        note_failure(state, task, status);
    }
    report(state, task, outcome, size);
    pthread_mutex_unlock(&state->lock);
}

static void take_tasks(void *opaque) {
    batch_state *state = opaque;
    for (;;) {
        pthread_mutex_lock(&state->lock);
        const jf_build_task *task =
            state->taken < state->tasks.count ? &state->tasks.items[state->taken++] : NULL;
        const bool is_worth_trying = task != NULL && !is_doomed(state, task);
        pthread_mutex_unlock(&state->lock);
        if (task == NULL)
            return;
        fill_task(state, task, is_worth_trying);
    }
}

/* Every kernel of the batch has just been used, so others make way first. */
static jf_status keep_to_limit(const batch_state *state) {
    const jf_cache_folder *folder = state->folder;
    jf_cache_totals totals;
    if (state->bytes > folder->limit)
        return jf_fail(JF_ERROR_FILE,
                       "these kernels take %" PRIu64 " bytes in %s, past its limit of %" PRIu64
                       ": they are kept for now, but raise JITFOLD_CACHE_LIMIT wherever it is used",
                       state->bytes, folder->path.data, folder->limit);
    /* The kernels are in place, so a file that won't go is no failure of the batch. */
    if (jf_cache_sweep(folder, (jf_sweep){.limit = folder->limit}, &totals) != JF_OK)
        jf_log(folder->logger, "cache: %s", jf_last_error());
    return JF_OK;
}

static jf_status fill_folder(batch_state *state) {
    JF_TRY(jf_list_build_tasks(&state->batch, &state->tasks));
    JF_TRY(jf_cache_make_folder(state->folder));
    state->failed_targets = calloc(state->batch.reducer_count + 1, sizeof *state->failed_targets);
    if (state->failed_targets == NULL)
        return jf_out_of_memory();

    const size_t threads = state->batch.threads > 0 ? state->batch.threads : jf_core_count();
    jf_run_on_threads(JF_MIN(threads, state->tasks.count), take_tasks, state);
    const jf_status kept = keep_to_limit(state);
    return state->status != JF_OK ? jf_fail(state->status, "%s", state->message) : kept;
}

jf_status jf_precompile(const jf_context *context, const jf_batch *batch) {
    JF_REQUIRE(context);
    JF_REQUIRE(batch);
    batch_state state = {.folder = &context->store.folder};
    JF_TRY(jf_sized_read(&state.batch, sizeof state.batch, batch, "jf_batch"));
    JF_TRY(jf_check_reserved(state.batch.reserved, "jf_batch"));
    pthread_mutex_init(&state.lock, NULL);
    const jf_status status = fill_folder(&state);
    pthread_mutex_destroy(&state.lock);
    free(state.failed_targets);
    free(state.tasks.items);
    return status;
}
