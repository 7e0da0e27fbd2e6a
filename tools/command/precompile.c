/* jitfold precompile: fills the cache for specs, times types, times targets. */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "meter.h"

/* All that the subcommand holds. Starts zeroed. */
typedef struct precompilation {
    options *parsed;
    jf_context *context;
    jf_reducer **reducers;
    size_t reducer_count, specs_listed, specs_refused;
    void *messages; /* a tree of those that have been printed */
    meter bar;
    size_t outcomes[JF_BATCH_ABANDONED + 1];
    uint64_t bytes;
} precompilation;

static int compare_messages(const void *a, const void *b) {
    return strcmp(a, b);
}

/* One mistake fails alike for every type and target, but is told once. */
static void complain(precompilation *work, const char *message) {
    if (tfind(message, &work->messages, compare_messages) != NULL)
        return;
    meter_erase(&work->bar);
    say("%s", message);
    char *copy = strdup(message);
    if (copy == NULL || tsearch(copy, &work->messages, compare_messages) == NULL) {
        say("out of memory");
        exit(FAILED);
    }
}

static void refuse_spec(precompilation *work) {
    work->specs_refused++;
    complain(work, jf_last_error());
}

static void add_reducer(precompilation *work) {
    jf_reducer **grown =
        reallocarray((void *)work->reducers, work->reducer_count + 1, sizeof(jf_reducer *));
    if (grown == NULL) {
        complain(work, "out of memory");
        return;
    }
    work->reducers = grown;
    if (create_reducer(work->context, work->parsed, &grown[work->reducer_count]) == JF_OK)
        work->reducer_count++;
    else
        refuse_spec(work);
}

static void add_spec(void *opaque, const char *name, const char *summary) {
    (void)summary;
    precompilation *work = opaque;
    types_item item;
    work->specs_listed++;
    work->parsed->spec_name = name;
    for (const char *rest = work->parsed->types; next_types(&rest, item, &work->parsed->spec);)
        add_reducer(work);
    work->parsed->spec_name = NULL;
}

/* A file with no name stands for all its specs. If it has none, the library says so. */
static void add_subject(precompilation *work) {
    const options *parsed = work->parsed;
    work->specs_listed = 0;
    if (parsed->spec_file != NULL && parsed->spec_name == NULL &&
        jf_list_specs(parsed->spec_file, add_spec, work) != JF_OK)
        refuse_spec(work);
    else if (work->specs_listed == 0)
        add_spec(work, parsed->spec_name, "");
}

/* The flags that say what to fold with make subjects of their own. The others apply to all. */
static void add_subjects(precompilation *work) {
    options *parsed = work->parsed;
    const char *name = parsed->spec_name;
    if (parsed->ops.count == 0 && (parsed->spec_file != NULL || parsed->spec.combine != NULL))
        add_subject(work);
    for (size_t k = 0; k < parsed->ops.count; k++) {
        parsed->spec.op = parsed->ops.values[k];
        parsed->spec_name = name;
        add_subject(work);
    }
    for (size_t k = 0; k < parsed->operand_count; k++) {
        parsed->spec.op = parsed->spec.combine = parsed->spec_file = parsed->spec_name = NULL;
        if (!read_subject(parsed->operands[k], parsed))
            parsed->spec_file = parsed->operands[k];
        add_subject(work);
    }
}

static jf_status note_progress(void *opaque, const jf_batch_progress *progress) {
    precompilation *work = opaque;
    work->outcomes[progress->outcome]++;
    work->bytes += progress->size;
    if (progress->outcome == JF_BATCH_FAILED)
        complain(work, progress->message);
    meter_show(&work->bar, (double)progress->done / (double)progress->total,
               "%zu of %zu: %s for %s", progress->done, progress->total, progress->kernel,
               progress->target);
    return JF_OK;
}

/* Evicted kernels may have been meant for shipping. */
static void tell_of_cache(void *opaque, const char *line) {
    precompilation *work = opaque;
    if (strncmp(line, "cache: removed", strlen("cache: removed")) != 0)
        return;
    meter_erase(&work->bar);
    say("%s", line);
}

static size_t count_kernels(const precompilation *work) {
    const size_t *counts = work->outcomes;
    return counts[JF_BATCH_BUILT] + counts[JF_BATCH_PRESENT] + counts[JF_BATCH_FAILED] +
           counts[JF_BATCH_ABANDONED];
}

static void sum_up(const precompilation *work) {
    const size_t *counts = work->outcomes;
    const size_t missing = counts[JF_BATCH_FAILED] + counts[JF_BATCH_ABANDONED];
    if (count_kernels(work) == 0)
        return;
    printf("kernels: %zu built, %zu already there, %zu failed; %s in %s\n", counts[JF_BATCH_BUILT],
           counts[JF_BATCH_PRESENT], missing, describe_size(work->bytes).text,
           jf_cache_dir(work->context));
    if (work->specs_refused > 0)
        printf("specs: %zu refused, whose kernels are not counted\n", work->specs_refused);
}

static void run_batch(precompilation *work) {
    jf_batch batch = work->parsed->batch;
    batch.reducers = work->reducers;
    batch.reducer_count = work->reducer_count;
    batch.targets = work->parsed->build.target;
    batch.block_size = work->parsed->build.block_size;
    batch.force = work->parsed->is_forced;
    batch.progress = note_progress;
    batch.progress_user = work;
    work->bar = meter_start();
    if (jf_precompile(work->context, &batch) != JF_OK)
        complain(work, jf_last_error());
    else if (work->reducer_count > 0 && batch.kernels != NULL && count_kernels(work) == 0)
        complain(work, "no job of these specs would run a kernel that --kernels names");
    meter_erase(&work->bar);
    sum_up(work);
}

outcome run_precompile(options *parsed) {
    if (parsed->operand_count == 0 && parsed->ops.count == 0 && parsed->spec_file == NULL &&
        parsed->spec.combine == NULL)
        return misuse("say what to compile: .jf files, --op such as 'sum', or --combine 'a + b'");
    precompilation work = {.parsed = parsed};
    parsed->context.device = "cpu"; /* which starts no driver; the targets are the batch's */
    parsed->context.log = tell_of_cache;
    parsed->context.log_user = &work;
    TRY(checked(jf_context_create(&parsed->context, &work.context)));
    add_subjects(&work);
    if (work.reducer_count > 0)
        run_batch(&work);

    const outcome result = work.messages == NULL ? SUCCEEDED : FAILED;
    tdestroy(work.messages, free);
    for (size_t k = 0; k < work.reducer_count; k++)
        jf_reducer_destroy(work.reducers[k]);
    free((void *)work.reducers);
    jf_context_destroy(work.context);
    return result;
}
