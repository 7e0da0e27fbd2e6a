/* The calls that feed partials: on one device, or on several at once. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/groups.h"
#include "api/partial.h"
#include "base/sized.h"
#include "base/threads.h"

enum {
    /* Long enough to hide a feed's start and end, and short enough for a slow device to finish with
     * the others. */
    CHUNKS_IN_A_SHARE = 8,
    /* With no inputs, an element counts as this fraction of a byte. */
    INDICES_FOR_A_BYTE = 16
};

/* ---- One block ---- */

static jf_status check_place(const jf_frame *frame, const jf_job *job, const int64_t *origin,
                             int64_t count) {
    if (!frame->has_shape)
        return origin[0] >= 0 && origin[0] <= JF_MOST_ELEMENTS - count
                   ? JF_OK
                   : jf_refuse_argument("the first position is %" PRId64
                                        ", but positions run from 0 to 2^62 - 1",
                                        origin[0]);
    if (job->ndim != frame->ndim)
        return jf_fail(JF_ERROR_PARTIAL,
                       "the block has %zu dimensions, but the partial's shape has %zu", job->ndim,
                       frame->ndim);
    for (size_t axis = 0; axis < frame->ndim; axis++)
        if (origin[axis] < 0 || origin[axis] > frame->shape[axis] - job->shape[axis])
            return jf_fail(JF_ERROR_PARTIAL,
                           "along axis %zu the block has %" PRId64 " from %" PRId64
                           " on, but the partial's shape has only %" PRId64,
                           axis, job->shape[axis], origin[axis], frame->shape[axis]);
    return JF_OK;
}

static jf_status check_sorted_keys(const jf_frame *frame, const jf_job *job,
                                   const jf_block *block) {
    if (frame->grouping != JF_GROUPING_GROUPS)
        return JF_OK;
    if (job->groups->cut.segment_count != frame->cut.segment_count)
        return jf_fail(JF_ERROR_PARTIAL,
                       "the block's keys have %lld groups, but the partial has %lld",
                       job->groups->cut.segment_count, frame->cut.segment_count);
    if (block->earlier_counts == NULL && block->origin[0] > 0)
        return jf_refuse_argument(
            "a block by sorted keys that does not start at row 0 needs the earlier counts");
    return JF_OK;
}

/* The job that folds a block's own axes, or its sorted keys. */
static jf_job job_of_block(const jf_frame *frame, jf_job job) {
    const bool is_sorted = frame->grouping == JF_GROUPING_GROUPS,
               is_whole = frame->grouping == JF_GROUPING_ALL;
    job.struct_size = sizeof job;
    job.grouping = is_sorted || is_whole ? frame->grouping : JF_GROUPING_AXES;
    job.axes = is_sorted || is_whole ? 0 : frame->folded;
    job.every = job.segment_count = 0;
    job.offsets = NULL;
    job.offset_type = JF_TYPE_NONE;
    job.group_count = frame->table_length;
    job.write_at = NULL;
    return job;
}

static jf_status read_block(const jf_partial *partial, const jf_job *given, jf_block *block,
                            jf_request *request) {
    const jf_job job = job_of_block(&partial->frame, *given);
    JF_TRY(jf_check_same_job(partial, given));
    JF_TRY(jf_request_read_shape(partial->reducer, &job, request));
    const jf_cut *cut = &request->task.problem.cut;
    JF_TRY(check_place(&partial->frame, &job, block->origin, cut->length));
    JF_TRY(check_sorted_keys(&partial->frame, &job, block));
    block->ndim = job.ndim;
    block->shape = job.shape;
    block->sorted = job.groups != NULL ? &job.groups->cut : NULL;
    request->task.bindings.params = partial->params;
    return cut->length > 0 && cut->column_count > 0
               ? jf_request_read_inputs(partial->reducer, request)
               : JF_OK;
}

/* With no `into`, it only checks. */
static jf_status feed(const jf_partial *partial, const jf_job *job, jf_block block,
                      jf_partial *into) {
    jf_device *device = partial->reducer->context->device;
    jf_request request;
    JF_TRY(device->backend->enter(device));
    jf_status status = read_block(partial, job, &block, &request);
    if (status == JF_OK && into != NULL && jf_layout_count(&request.layout) > 0)
        status = jf_partial_fold(into, &request.task, &block);
    device->backend->leave(device);
    return status;
}

jf_status jf_partial_feed(jf_partial *partial, const jf_job *job, int64_t first) {
    JF_REQUIRE(partial);
    JF_REQUIRE(job);
    jf_job given;
    JF_TRY(jf_sized_read(&given, sizeof given, job, "jf_job"));
    if (partial->frame.has_shape)
        return jf_refuse_argument(
            "this partial has a shape, so it takes blocks: see jf_partial_feed_block");
    if (given.init != NULL || given.output != NULL || given.write != NULL ||
        given.write_at != NULL || given.fields != NULL)
        return jf_refuse_argument(
            "a partial takes its init and output in jf_partial_finish, not in a job");
    return feed(partial, &given, (jf_block){.origin = &first}, partial);
}

jf_status jf_partial_feed_block(jf_partial *partial, const jf_job *job, const int64_t *origin,
                                const int64_t *earlier_counts) {
    JF_REQUIRE(partial);
    JF_REQUIRE(job);
    JF_REQUIRE(origin);
    jf_job given;
    JF_TRY(jf_sized_read(&given, sizeof given, job, "jf_job"));
    return feed(partial, &given, (jf_block){.origin = origin, .earlier_counts = earlier_counts},
                partial);
}

/* ---- Several devices ---- */

/* The block is cut along one axis into shares, which each device takes as it is ready. */
typedef struct sharing {
    jf_partial *const *given;
    jf_partial **fed; /* one for each device, which starts empty */
    size_t count;
    jf_job job;
    const int64_t *origin;
    int64_t *folded;
    jf_layout layout; /* of the inputs, and then of any keys */
    size_t axis;
    int64_t step;

    atomic_size_t next_device;
    atomic_int_fast64_t next_share;
    jf_first_failure failure;
} sharing;

typedef struct share {
    const sharing *all;
    int64_t first;
} share;

static int read_share(void *opaque, size_t input, int64_t offset, size_t size, void *to) {
    const share *own = opaque;
    const sharing *all = own->all;
    const jf_view *view =
        &all->layout.inputs[input == JF_KEYS_INPUT ? all->job.input_count : input];
    return all->job.read(all->job.user, input, own->first * view->strides[all->axis] + offset, size,
                         to);
}

static jf_status feed_share(sharing *all, size_t device, int64_t first) {
    const bool is_flat = !all->given[0]->frame.has_shape;
    jf_layout layout = all->layout;
    jf_input inputs[JF_MAX_INPUTS + 1];
    int64_t origin[JF_MAX_DIMS] = {0};
    share own = {all, first};
    jf_job job = all->job;
    layout.extents[all->axis] = JF_MIN(all->step, layout.extents[all->axis] - first);
    for (size_t k = 0; k < layout.input_count; k++) {
        const jf_view *view = &layout.inputs[k];
        const uintptr_t data =
            view->origin != 0 ? view->origin + (uintptr_t)(first * view->strides[all->axis]) : 0;
        inputs[k] = (jf_input){(const void *)data, view->strides,
                               (k < job.input_count ? &job.inputs[k] : job.keys)->type};
    }
    memcpy(origin, all->origin, (is_flat ? 1 : job.ndim) * sizeof *origin);
    origin[is_flat ? 0 : all->axis] +=
        first * (is_flat ? jf_layout_inner_count(&layout, all->axis) : 1);
    job.shape = layout.extents;
    job.inputs = inputs;
    job.keys = job.keys != NULL ? &inputs[job.input_count] : NULL;
    job.params = job.stream = NULL;
    job.read = job.read != NULL ? read_share : NULL;
    job.user = &own;
    if (all->folded != NULL)
        all->folded[device] += jf_layout_count(&layout);
    return feed(all->fed[device], &job, (jf_block){.origin = origin}, all->fed[device]);
}

/* Each device has one share to itself, so that none is left out for being slow to start. */
static void feed_shares(void *opaque) {
    sharing *all = opaque;
    for (size_t device = 0; (device = all->next_device++) < all->count;) {
        for (int64_t number = (int64_t)device;
             all->failure.status == JF_OK &&
             number < jf_divide_up(all->layout.extents[all->axis], all->step);
             number = all->next_share++)
            jf_note_status(&all->failure, feed_share(all, device, number * all->step));
    }
}

/* Along the outermost axis that is long enough. A flat array's shares must be unbroken. A power of
 * two is a single subtree, and so a single pass. */
static void cut_shares(sharing *all) {
    const jf_layout *layout = &all->layout;
    const jf_partial *first = all->given[0];
    const int64_t too_few = first->frame.has_shape ? (int64_t)all->count - 1 : 1;
    while (all->axis + 1 < layout->ndim && layout->extents[all->axis] <= too_few)
        all->axis++;
    const int64_t extent = layout->extents[all->axis],
                  size = (int64_t)first->kernels->tuning.element_size;
    const int64_t bytes =
        (int64_t)(CHUNKS_IN_A_SHARE * all->count * first->reducer->context->device->chunk_size);
    const int64_t most =
        (size > 0 ? bytes / size : bytes * INDICES_FOR_A_BYTE) / (jf_layout_count(layout) / extent);
    all->step =
        jf_power_of_two_at_most(JF_MAX(JF_MIN(most, extent / JF_MAX((int64_t)all->count, 1)), 1));
}

static jf_status share_out(sharing *all) {
    for (size_t k = 0; k < all->count; k++)
        JF_TRY(jf_partial_create_like(all->given[k], &all->fed[k]));
    cut_shares(all);
    all->next_share = (int64_t)all->count;
    jf_run_on_threads(all->count, feed_shares, all);
    JF_TRY(jf_take_failure(&all->failure));
    for (size_t k = 1; k < all->count; k++)
        JF_TRY(jf_partial_merge(all->fed[0], all->fed[k]));
    return jf_partial_merge(all->given[0], all->fed[0]);
}

jf_status jf_partial_feed_shared(jf_partial *const *partials, size_t count, const jf_job *job,
                                 const int64_t *origin, int64_t *folded) {
    JF_REQUIRE(partials);
    JF_REQUIRE(job);
    JF_REQUIRE(origin);
    sharing all = {partials, .count = count, .origin = origin, .folded = folded};
    JF_TRY(jf_sized_read(&all.job, sizeof all.job, job, "jf_job"));
    if (count < 1 || count > JF_MAX_THREADS)
        return jf_refuse_argument("there are %zu partials, but must be from 1 to %d", count,
                                  JF_MAX_THREADS);
    for (size_t k = 0; k < count; k++) {
        JF_REQUIRE(partials[k]);
        JF_TRY(jf_check_mergeable(partials[0], partials[k]));
        if (partials[k]->frame.has_shape != partials[0]->frame.has_shape ||
            partials[k]->frame.grouping == JF_GROUPING_GROUPS)
            return jf_refuse_argument("devices share partials that are made alike, and are not by "
                                      "sorted keys, which lie on one device");
    }
    const jf_job block = job_of_block(&partials[0]->frame, all.job);
    jf_request request;
    JF_TRY(feed(partials[0], &all.job, (jf_block){.origin = origin}, NULL));
    JF_TRY(jf_request_read_shape(partials[0]->reducer, &block, &request));
    all.layout = request.layout;
    if (count == 1 || all.layout.ndim == 0 || jf_layout_count(&all.layout) == 0) {
        if (folded != NULL)
            folded[0] += jf_layout_count(&all.layout);
        return feed(partials[0], &all.job, (jf_block){.origin = origin}, partials[0]);
    }
    if ((all.fed = calloc(count, sizeof(jf_partial *))) == NULL)
        return jf_out_of_memory();
    const jf_status status = share_out(&all);
    for (size_t k = 0; k < count; k++)
        jf_partial_destroy(all.fed[k]);
    free(all.fed);
    return status;
}
