/* The calls that make, merge and finish partials, and their checks. feeds.c has the rest. */
#include "api/partial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/grouping.h"
#include "api/groups.h"
#include "api/overlaps.h"
#include "base/sized.h"
#include "run/offsets.h"

static jf_device *device_of(const jf_partial *partial) {
    return partial->reducer->context->device;
}

/* ---- Frames ---- */

static size_t size_of_offsets(const jf_frame *frame) {
    return frame->grouping == JF_GROUPING_OFFSETS
               ? (size_t)(frame->cut.segment_count + 1) * sizeof(int64_t)
               : 0;
}

/* The job of the whole, with no arrays. Sorted keys leave the outputs that offsets would. */
static jf_job job_of_frame(const jf_frame *frame, jf_job job) {
    const bool has_segments =
        frame->grouping == JF_GROUPING_OFFSETS || frame->grouping == JF_GROUPING_GROUPS;
    job.ndim = frame->ndim;
    job.shape = frame->shape;
    job.inputs = job.keys = NULL;
    job.offsets = NULL;
    job.groups = NULL;
    job.grouping = has_segments ? JF_GROUPING_OFFSETS : frame->grouping;
    job.axes = frame->grouping == JF_GROUPING_AXES ? frame->folded : 0;
    job.every = frame->grouping == JF_GROUPING_EVERY ? JF_MAX(frame->cut.every, 1) : 0;
    job.segment_count = has_segments ? frame->cut.segment_count : 0;
    job.offset_type = has_segments ? JF_TYPE_I64 : JF_TYPE_NONE;
    job.group_count = frame->table_length;
    job.skips_keys = 0;
    return job;
}

static jf_status copy_offsets(void *opaque, const jf_cut *window) {
    int64_t **next = opaque;
    for (int64_t k = 0; k <= window->segment_count; k++)
        (*next)[k] = jf_segment_start(window, k);
    *next += window->segment_count;
    return JF_OK;
}

static jf_hash hash_of(const jf_frame *frame) {
    struct {
        int64_t grouping, folded, every, segment_count, table_length, ndim, shape[JF_MAX_DIMS];
        jf_hash offsets;
    } all = {frame->grouping,
             (int64_t)frame->folded,
             frame->cut.every,
             frame->cut.segment_count,
             frame->table_length,
             (int64_t)frame->ndim,
             .offsets = jf_hash_bytes(frame->cut.offsets, size_of_offsets(frame))};
    memcpy(all.shape, frame->shape, sizeof all.shape);
    return jf_hash_bytes(&all, sizeof all);
}

static jf_status check_whole_job(const jf_reducer *reducer, const jf_job *job) {
    if (job->scan != JF_SCAN_NONE || job->strategy == JF_STRATEGY_ATOMIC)
        return jf_refuse_argument(
            "a partial is of a fold in the fixed order, so its job is no scan and is not atomic");
    if (job->group_count != 0 && !reducer->kernels.tuning.has_tables)
        return jf_refuse_argument(
            "the order of a key's elements can change this operator's bits, so a partial needs its "
            "keys sorted: use JF_GROUPING_GROUPS, and give each feed the earlier counts");
    return JF_OK;
}

static jf_status read_frame(jf_reducer *reducer, const jf_job *whole, jf_frame *frame) {
    jf_job job = *whole;
    jf_request request;
    *frame = (jf_frame){.has_shape = true, .grouping = job.grouping};
    job.inputs = job.keys = NULL;
    if (job.grouping == JF_GROUPING_GROUPS) {
        job.segment_count = job.groups != NULL ? job.groups->cut.segment_count : job.group_count;
        job.grouping = JF_GROUPING_OFFSETS;
        job.offset_type = JF_TYPE_I64;
        job.groups = NULL;
        job.group_count = 0;
    }
    JF_TRY(jf_request_read_shape(reducer, &job, &request));
    JF_TRY(check_whole_job(reducer, &job));
    frame->ndim = job.ndim;
    memcpy(frame->shape, request.layout.extents, job.ndim * sizeof *frame->shape);
    frame->folded = jf_folded_axes(&job);
    frame->table_length = job.group_count;
    frame->cut = request.task.problem.cut;
    frame->cut.offsets = NULL;
    if (frame->grouping == JF_GROUPING_OFFSETS) {
        int64_t *next = malloc(size_of_offsets(frame));
        if ((frame->cut.offsets = next) == NULL)
            return jf_out_of_memory();
        frame->cut.offset_size = sizeof *next;
        JF_TRY(jf_request_read_offsets(reducer, &request));
        JF_TRY(jf_visit_offsets(&request.task, copy_offsets, &next));
    }
    frame->hash = hash_of(frame);
    return JF_OK;
}

jf_status jf_check_same_job(const jf_partial *partial, const jf_job *job) {
    const jf_frame *frame = &partial->frame;
    const jf_job own = job_of_frame(frame, *job);
    const int64_t groups =
        frame->grouping == JF_GROUPING_GROUPS ? frame->cut.segment_count : own.group_count;
    const bool differs =
        (job->grouping != JF_GROUPING_ALL && job->grouping != frame->grouping) ||
        (job->axes != 0 && job->axes != own.axes) ||
        (job->every != 0 && JF_MIN(job->every, JF_MAX(frame->cut.length, 1)) != own.every) ||
        (job->segment_count != 0 && job->segment_count != own.segment_count) ||
        (job->group_count != 0 && job->group_count != groups);
    if (differs && !frame->has_shape)
        return jf_refuse_argument("this partial is of a whole array, so its job takes no grouping "
                                  "or keys; see jf_partial_create_for");
    if (differs)
        return jf_fail(JF_ERROR_PARTIAL, "the job has another grouping than the partial");
    if (job->strategy == JF_STRATEGY_ATOMIC)
        return jf_refuse_argument("a partial keeps the fixed order, so its job can't be atomic");
    if (job->scan != JF_SCAN_NONE)
        return jf_refuse_argument("a partial is fed by a fold, not by a scan; a scan can start "
                                  "after one, through the job's 'after'");
    if (job->params == NULL)
        return JF_OK;
    max_align_t params[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    jf_identity identity;
    JF_TRY(jf_read_params(partial->reducer, job->params, job->params_size, params));
    JF_TRY(jf_identify(&partial->reducer->program, params, &identity));
    return jf_check_identity(&partial->reducer->program, &identity, &partial->identity,
                             "the partial");
}

/* ---- Making ---- */

static jf_status describe(jf_partial *made, const jf_job *whole, bool has_shape) {
    made->frame = (jf_frame){.folded = UINT64_MAX,
                             .cut = {JF_MOST_ELEMENTS, 1, 1, .every = JF_MOST_ELEMENTS}};
    JF_TRY(has_shape ? read_frame(made->reducer, whole, &made->frame) : JF_OK);
    JF_TRY(jf_read_params(made->reducer, whole->params, whole->params_size, made->params));
    return jf_identify(&made->reducer->program, made->params, &made->identity);
}

/* An empty partial, which holds nothing but a reference to its reducer. */
static jf_status allocate(jf_reducer *reducer, jf_partial **partial) {
    if ((*partial = calloc(1, sizeof **partial)) == NULL)
        return jf_out_of_memory();
    (*partial)->reducer = reducer;
    (*partial)->kernels = &reducer->kernels;
    reducer->references++;
    return JF_OK;
}

static jf_status keep_if_made(jf_status status, jf_partial **partial) {
    if (status != JF_OK) {
        jf_partial_destroy(*partial);
        *partial = NULL;
    }
    return status;
}

static jf_status create(jf_reducer *reducer, const jf_job *whole, bool has_shape,
                        jf_partial **partial) {
    jf_device *device = reducer->context->device;
    JF_TRY(device->backend->enter(device));
    jf_status status = allocate(reducer, partial);
    if (status == JF_OK)
        status = describe(*partial, whole, has_shape);
    device->backend->leave(device);
    return keep_if_made(status, partial);
}

jf_status jf_partial_create(jf_reducer *reducer, const void *params, size_t params_size,
                            jf_partial **partial) {
    JF_REQUIRE(partial);
    *partial = NULL;
    JF_REQUIRE(reducer);
    if (jf_snippet_is_given(&reducer->program.key))
        return jf_refuse_argument("this partial is of a whole array, so its spec takes no 'key'; "
                                  "see jf_partial_create_for");
    return create(reducer, &(jf_job){.params = params, .params_size = params_size}, false, partial);
}

jf_status jf_partial_create_for(jf_reducer *reducer, const jf_job *whole, jf_partial **partial) {
    JF_REQUIRE(partial);
    *partial = NULL;
    JF_REQUIRE(reducer);
    JF_REQUIRE(whole);
    jf_job job;
    JF_TRY(jf_sized_read(&job, sizeof job, whole, "jf_job"));
    job.struct_size = sizeof job;
    return create(reducer, &job, true, partial);
}

jf_status jf_partial_create_like(const jf_partial *partial, jf_partial **empty) {
    JF_REQUIRE(empty);
    *empty = NULL;
    JF_REQUIRE(partial);
    const size_t size = size_of_offsets(&partial->frame);
    void *offsets = size > 0 ? malloc(size) : NULL;
    const jf_status status =
        size > 0 && offsets == NULL ? jf_out_of_memory() : allocate(partial->reducer, empty);
    if (status != JF_OK) {
        free(offsets);
        return status;
    }
    **empty = *partial;
    (*empty)->layers = NULL;
    (*empty)->layer_count = 0;
    (*empty)->frame.cut.offsets =
        size > 0 ? memcpy(offsets, partial->frame.cut.offsets, size) : NULL;
    return JF_OK;
}

jf_status jf_partial_copy(const jf_partial *partial, jf_partial **copy) {
    JF_TRY(jf_partial_create_like(partial, copy));
    return keep_if_made(jf_partial_merge(*copy, partial), copy);
}

void jf_partial_destroy(jf_partial *partial) {
    if (partial == NULL)
        return;
    for (size_t k = 0; k < partial->layer_count; k++)
        jf_holding_free(&partial->layers[k]);
    free(partial->layers);
    free((void *)(uintptr_t)partial->frame.cut.offsets);
    jf_reducer_destroy(partial->reducer);
    free(partial);
}

const jf_reducer *jf_partial_reducer(const jf_partial *partial) {
    return partial != NULL ? partial->reducer : NULL;
}

jf_context *jf_partial_context(const jf_partial *partial) {
    return partial != NULL ? partial->reducer->context : NULL;
}

int64_t jf_partial_output_count(const jf_partial *partial) {
    return partial != NULL ? jf_frame_outputs(&partial->frame) : 0;
}

jf_status jf_partial_next_position(const jf_partial *partial, int64_t *position) {
    JF_REQUIRE(partial);
    JF_REQUIRE(position);
    const char *rows = NULL;
    return jf_partial_carries(partial, position, &rows);
}

/* ---- Merging and finishing ---- */

jf_status jf_check_mergeable(const jf_partial *partial, const jf_partial *other) {
    JF_TRY(jf_check_identity(&partial->reducer->program, &partial->identity, &other->identity,
                             "the other partial"));
    return jf_check_frame(&partial->frame, &other->frame.hash, jf_frame_is_grouped(&other->frame),
                          "the other partial");
}

jf_status jf_partial_merge(jf_partial *partial, const jf_partial *other) {
    JF_REQUIRE(partial);
    JF_REQUIRE(other);
    JF_TRY(jf_check_mergeable(partial, other));
    jf_holding added;
    const jf_status status = jf_copy_holding(other, &added);
    if (status != JF_OK)
        jf_holding_free(&added);
    return status != JF_OK ? status : jf_partial_add(partial, &added);
}

static jf_status finish_entered(const jf_partial *partial, int64_t count, const jf_job *given) {
    const jf_holding *whole = NULL;
    jf_job job = job_of_frame(&partial->frame, *given);
    jf_request request;
    JF_TRY(jf_check_same_job(partial, given));
    JF_TRY(jf_partial_settle(partial, &whole));
    const int64_t flat_length =
        whole->folds.item_count > 0 || count > 0; /* only whether it is 0 matters */
    if (!partial->frame.has_shape) {
        job.ndim = 1;
        job.shape = &flat_length;
    }
    JF_TRY(jf_request_read_shape(partial->reducer, &job, &request));
    request.task.bindings.params = partial->params;
    JF_TRY(jf_request_read_results(partial->reducer, &request));
    JF_TRY(jf_read_init(&request.task, job.init, job.init_size, request.init));
    JF_TRY(jf_check_overlaps(&partial->reducer->program, &request, false));
    return jf_partial_write_results(partial, whole, count, &request.task);
}

static jf_status finish(const jf_partial *partial, int64_t count, const jf_job *job) {
    jf_device *device = device_of(partial);
    JF_TRY(device->backend->enter(device));
    const jf_status status = finish_entered(partial, count, job);
    device->backend->leave(device);
    return status;
}

jf_status jf_partial_finish(const jf_partial *partial, int64_t count, const void *init,
                            size_t init_size, void *result, size_t result_size) {
    JF_REQUIRE(partial);
    return finish(partial, count,
                  &(jf_job){.struct_size = sizeof(jf_job),
                            .init = init,
                            .init_size = init_size,
                            .output = result,
                            .output_size = result_size});
}

jf_status jf_partial_finish_job(const jf_partial *partial, int64_t count, const jf_job *job) {
    JF_REQUIRE(partial);
    JF_REQUIRE(job);
    jf_job given;
    JF_TRY(jf_sized_read(&given, sizeof given, job, "jf_job"));
    given.struct_size = sizeof given;
    return finish(partial, count, &given);
}
