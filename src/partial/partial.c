#include "partial/partial.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void jf_holding_free(jf_holding *holding) {
    jf_layer_free(&holding->folds);
    jf_layer_free(&holding->fed);
}

jf_task jf_task_of_stored(const jf_partial *partial) {
    jf_task task = {.kernels = partial->kernels, .bindings.params = partial->params};
    jf_problem_of_accumulators(0, 1, 0, &task.problem);
    return task;
}

jf_status jf_check_identity(const jf_program *program, const jf_identity *own,
                            const jf_identity *other, const char *whose) {
    if (!jf_hash_equal(&other->spec, &own->spec))
        return jf_fail(JF_ERROR_PARTIAL, "%s is of another spec, or other types, than %s%s", whose,
                       program->summary,
                       jf_record_has_untyped(&program->inputs)
                           ? "; if jitfold 0.1 made it, declare the types in 'inputs'"
                           : "");
    if (!jf_hash_equal(&other->params, &own->params))
        return jf_fail(JF_ERROR_PARTIAL, "%s was made with other params", whose);
    return JF_OK;
}

/* A flat array may be any whole one, in row-major order. */
jf_status jf_check_frame(const jf_frame *own, const jf_hash *hash, bool is_grouped,
                         const char *whose) {
    const bool is_either_flat = !own->has_shape || jf_hash_equal(hash, &(jf_hash){0});
    if (is_either_flat ? is_grouped || jf_frame_is_grouped(own) : !jf_hash_equal(hash, &own->hash))
        return jf_fail(JF_ERROR_PARTIAL, "%s is of another shape or another grouping", whose);
    return JF_OK;
}

static jf_status check_apart(const jf_frame *frame, const jf_holding *held,
                             const jf_holding *added) {
    int64_t output = 0;
    jf_range both;
    const bool is_fed_twice = jf_find_overlap(&held->fed, &added->fed, &output, &both);
    if (!is_fed_twice && (jf_items_of(frame) == JF_TALLIES ||
                          !jf_find_overlap(&held->folds, &added->folds, &output, &both)))
        return JF_OK;
    char whose[96] = "";
    if (is_fed_twice ? frame->cut.column_count > 1 : jf_frame_is_grouped(frame))
        snprintf(
            whose, sizeof whose, " of %s %" PRId64 "%s", is_fed_twice ? "column" : "output", output,
            !is_fed_twice && jf_frame_has_keys(frame) ? ", so some earlier counts are wrong" : "");
    return jf_fail(JF_ERROR_PARTIAL,
                   "the ranges overlap: the partial already holds positions %" PRId64 " to %" PRId64
                   "%s",
                   both.first, both.end - 1, whose);
}

static size_t size_of(const jf_holding *holding) {
    return holding->folds.item_count + holding->fed.item_count;
}

static jf_status merge_entered(const jf_partial *partial, const jf_holding *one,
                               const jf_holding *other, jf_holding *merged) {
    const jf_task task = jf_task_of_stored(partial);
    JF_TRY(jf_merge_layers(&task, jf_items_of(&partial->frame), &one->folds, &other->folds,
                           &merged->folds));
    return jf_frame_has_keys(&partial->frame)
               ? jf_merge_layers(&task, JF_NO_ITEMS, &one->fed, &other->fed, &merged->fed)
               : JF_OK;
}

/* Replaces `*growing`, unless it fails. */
static jf_status take_in(const jf_partial *partial, const jf_holding *layer, jf_holding *growing) {
    jf_device *device = partial->kernels->store->loader.device;
    jf_holding merged = {0};
    JF_TRY(device->backend->enter(device));
    const jf_status status = merge_entered(partial, layer, growing, &merged);
    device->backend->leave(device);
    jf_holding_free(status == JF_OK ? growing : &merged);
    if (status == JF_OK)
        *growing = merged;
    return status;
}

static jf_status add(jf_partial *partial, jf_holding *added) {
    size_t kept = partial->layer_count;
    for (size_t k = 0; k < kept; k++)
        JF_TRY(check_apart(&partial->frame, &partial->layers[k], added));
    jf_holding *layers = reallocarray(partial->layers, kept + 1, sizeof *layers);
    if (layers == NULL)
        return jf_out_of_memory();
    partial->layers = layers;
    for (; kept > 0 && size_of(&layers[kept - 1]) <= 2 * size_of(added); kept--)
        JF_TRY(take_in(partial, &layers[kept - 1], added));
    while (partial->layer_count > kept)
        jf_holding_free(&layers[--partial->layer_count]);
    layers[partial->layer_count++] = *added;
    *added = (jf_holding){0};
    return JF_OK;
}

jf_status jf_partial_add(jf_partial *partial, jf_holding *added) {
    const jf_status status = size_of(added) > 0 ? add(partial, added) : JF_OK;
    jf_holding_free(added);
    return status;
}

jf_status jf_partial_settle(const jf_partial *partial, const jf_holding **whole) {
    static const jf_holding nothing;
    jf_partial *own = (jf_partial *)(uintptr_t)partial;
    for (; own->layer_count > 1; own->layer_count--) {
        jf_holding *last = &own->layers[own->layer_count - 1];
        JF_TRY(take_in(own, last, last - 1));
        jf_holding_free(last);
    }
    *whole = own->layer_count > 0 ? own->layers : &nothing;
    return JF_OK;
}

jf_status jf_copy_holding(const jf_partial *partial, jf_holding *copy) {
    const jf_holding *whole = NULL;
    *copy = (jf_holding){0};
    JF_TRY(jf_partial_settle(partial, &whole));
    JF_TRY(jf_copy_layer(&whole->folds, &copy->folds));
    return jf_copy_layer(&whole->fed, &copy->fed);
}
