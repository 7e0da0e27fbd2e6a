#include "api/precompile/tasks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/reach.h"
#include "api/reducer.h"
#include "api/request.h"
#include "base/numbers.h"
#include "compile/nvrtc_library.h"

enum {
    LONGEST_ITEM = 63
};

/* Copies the next item of a list that is split by commas, less its spaces. False past the last. */
static bool next_item(const char **rest, char item[LONGEST_ITEM + 1]) {
    if (*rest == NULL)
        return false;
    const char *start = *rest + strspn(*rest, " ");
    size_t length = strcspn(start, ",");
    *rest = start[length] == ',' ? start + length + 1 : NULL;
    while (length > 0 && start[length - 1] == ' ')
        length--;
    snprintf(item, LONGEST_ITEM + 1, "%.*s", (int)JF_MIN(length, LONGEST_ITEM), start);
    return true;
}

/* ---- Targets ---- */

static jf_status add_target(jf_build_tasks *tasks, const jf_target *target) {
    for (size_t k = 0; k < tasks->target_count; k++)
        if (strcmp(tasks->targets[k].name, target->name) == 0)
            return JF_OK;
    if (tasks->target_count == JF_MOST_TARGETS)
        return jf_refuse_argument("there are more than %d targets", JF_MOST_TARGETS);
    tasks->targets[tasks->target_count++] = *target;
    return JF_OK;
}

/* A GPU that is newer than NVRTC gets the PTX that a miss would have built for it. */
static jf_status add_own_targets(jf_build_tasks *tasks) {
    const int gpus = jf_cuda_count();
    for (int ordinal = 0; ordinal < gpus; ordinal++) {
        jf_device_info info;
        jf_target own;
        jf_target buildable;
        jf_nvrtc nvrtc;
        JF_TRY(jf_cuda_describe(ordinal, &info, &own));
        JF_TRY(
            add_target(tasks, jf_nvrtc_for(&own, &nvrtc, &buildable) == JF_OK ? &buildable : &own));
    }
    const jf_target cpu = jf_cpu_target();
    return gpus > 0 ? JF_OK : add_target(tasks, &cpu);
}

static jf_status choose_targets(const char *list, jf_build_tasks *tasks) {
    if (list == NULL || list[0] == '\0')
        return add_own_targets(tasks);
    for (char name[LONGEST_ITEM + 1]; next_item(&list, name);) {
        jf_target target;
        JF_TRY(jf_target_parse(name, &target));
        JF_TRY(add_target(tasks, &target));
    }
    return JF_OK;
}

/* ---- Kernels ---- */

static bool has_kernel(const jf_target *target, jf_kernel_kind kind) {
    return jf_catalog[kind].is_for_cpu == (target->kind == JF_TARGET_CPU);
}

jf_status jf_kernel_named(const char *name, const jf_target *targets, size_t target_count,
                          jf_kernel_kind *kind) {
    char names[256] = "";
    for (*kind = JF_KERNEL_TILES; *kind < JF_KERNEL_KIND_COUNT; ++*kind) {
        bool is_offered = false;
        for (size_t k = 0; k < target_count; k++)
            is_offered |= has_kernel(&targets[k], *kind);
        if (!is_offered)
            continue;
        if (strcmp(name, jf_catalog[*kind].name) == 0)
            return JF_OK;
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used > 0 ? ", " : "",
                 jf_catalog[*kind].name);
    }
    if (target_count == 1)
        return jf_refuse_argument("%s has no kernel '%s'; it has %s", targets->name, name, names);
    return jf_refuse_argument("these targets have no kernel '%s'; they have %s", name, names);
}

static jf_status choose_kernels(const char *list, const jf_build_tasks *tasks,
                                bool is_wanted[JF_KERNEL_KIND_COUNT]) {
    for (size_t kind = 0; kind < JF_KERNEL_KIND_COUNT; kind++)
        is_wanted[kind] = list == NULL || list[0] == '\0';
    for (char name[LONGEST_ITEM + 1]; list != NULL && list[0] != '\0' && next_item(&list, name);) {
        jf_kernel_kind kind = JF_KERNEL_TILES;
        JF_TRY(jf_kernel_named(name, tasks->targets, tasks->target_count, &kind));
        is_wanted[kind] = true;
    }
    return JF_OK;
}

/* One source serves every target that has the kernel. */
static jf_status add_tasks(const jf_batch *batch, size_t reducer, jf_kernel_kind kind,
                           size_t block_size, jf_build_tasks *tasks) {
    const jf_kernel_set *kernels = &batch->reducers[reducer]->kernels;
    if (!jf_spec_has_kernel(&kernels->tuning, kind))
        return JF_OK;
    jf_build_task task = {.reducer = reducer,
                          .program = jf_catalog[kind].serves_every_spec ? NULL : kernels->program,
                          .variant = jf_variant_for(&kernels->tuning, kind, (int)block_size)};
    jf_text source = {0};
    const jf_status status = jf_kernel_source(task.program, task.variant, &source);
    const jf_hash hash = jf_hash_bytes(jf_text_string(&source), source.length);
    jf_text_free(&source);
    for (; status == JF_OK && task.target < tasks->target_count; task.target++) {
        task.key = jf_cache_key(hash, tasks->targets[task.target].name);
        if (has_kernel(&tasks->targets[task.target], kind))
            tasks->items[tasks->count++] = task;
    }
    return status;
}

static int compare_places(const void *left, const void *right) {
    const jf_build_task *a = left;
    const jf_build_task *b = right;
    if (a->reducer != b->reducer)
        return a->reducer < b->reducer ? -1 : 1;
    if (a->target != b->target)
        return a->target < b->target ? -1 : 1;
    return (int)a->variant.kind - (int)b->variant.kind;
}

static int compare_keys(const void *left, const void *right) {
    const int sign = memcmp(&((const jf_build_task *)left)->key,
                            &((const jf_build_task *)right)->key, sizeof(jf_hash));
    return sign != 0 ? sign : compare_places(left, right);
}

/* Specs share the sort, and two may differ only in ways that leave their kernels alike. */
static void drop_repeats(jf_build_tasks *tasks) {
    size_t kept = 0;
    qsort(tasks->items, tasks->count, sizeof *tasks->items, compare_keys);
    for (size_t k = 0; k < tasks->count; k++)
        if (kept == 0 || !jf_hash_equal(&tasks->items[k].key, &tasks->items[kept - 1].key))
            tasks->items[kept++] = tasks->items[k];
    tasks->count = kept;
    qsort(tasks->items, tasks->count, sizeof *tasks->items, compare_places);
}

jf_status jf_list_build_tasks(const jf_batch *batch, jf_build_tasks *tasks) {
    bool is_wanted[JF_KERNEL_KIND_COUNT];
    for (size_t k = 0; k < batch->reducer_count; k++)
        if (batch->reducers == NULL || batch->reducers[k] == NULL)
            return jf_refuse_argument("reducer %zu of the batch is NULL", k);
    JF_TRY(jf_check_block_size(batch->block_size));
    JF_TRY(choose_targets(batch->targets, tasks));
    JF_TRY(choose_kernels(batch->kernels, tasks, is_wanted));

    tasks->items = calloc(batch->reducer_count * tasks->target_count + 1,
                          2 * JF_KERNEL_KIND_COUNT * sizeof *tasks->items);
    if (tasks->items == NULL)
        return jf_out_of_memory();
    for (size_t reducer = 0; reducer < batch->reducer_count; reducer++)
        for (jf_kernel_kind kind = JF_KERNEL_TILES; kind < JF_KERNEL_KIND_COUNT; kind++)
            for (size_t k = 0; is_wanted[kind] && k <= (batch->block_size > 0); k++)
                JF_TRY(add_tasks(batch, reducer, kind, k * batch->block_size, tasks));
    drop_repeats(tasks);
    return JF_OK;
}
