/* The calls on partials, and their checks. */
#include "partial/partial.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/request.h"

static jf_device *device_of(const jf_partial *partial) {
    return partial->reducer->context->device;
}

static jf_status read_params(jf_partial *partial, const void *params, size_t params_size) {
    jf_device *device = device_of(partial);
    JF_TRY(device->backend->enter(device));
    const jf_status status = jf_read_params(partial->reducer, params, params_size, partial->params);
    device->backend->leave(device);
    JF_TRY(status);
    return jf_identify(&partial->reducer->program, partial->params, &partial->identity);
}

/* Gives the caller `made`, on the heap. */
static jf_status publish(jf_partial *made, jf_partial **partial) {
    if ((*partial = malloc(sizeof **partial)) == NULL) {
        jf_ranges_free(&made->ranges);
        return jf_out_of_memory();
    }
    **partial = *made;
    made->reducer->references++;
    return JF_OK;
}

jf_status jf_partial_create(jf_reducer *reducer, const void *params, size_t params_size,
                            jf_partial **partial) {
    JF_REQUIRE(partial);
    *partial = NULL;
    JF_REQUIRE(reducer);
    if (jf_snippet_is_given(&reducer->program.key))
        return jf_refuse_argument("a partial is of a whole array, so its spec takes no 'key'");
    jf_partial made = {.reducer = reducer, .kernels = &reducer->kernels};
    JF_TRY(read_params(&made, params, params_size));
    return publish(&made, partial);
}

jf_status jf_partial_copy(const jf_partial *partial, jf_partial **copy) {
    JF_REQUIRE(copy);
    *copy = NULL;
    JF_REQUIRE(partial);
    jf_partial made = *partial;
    JF_TRY(jf_copy_ranges(partial, &made.ranges));
    return publish(&made, copy);
}

void jf_partial_destroy(jf_partial *partial) {
    if (partial == NULL)
        return;
    jf_ranges_free(&partial->ranges);
    jf_reducer_destroy(partial->reducer);
    free(partial);
}

const jf_reducer *jf_partial_reducer(const jf_partial *partial) {
    return partial != NULL ? partial->reducer : NULL;
}

static jf_status check_feed(const jf_request *request, int64_t first) {
    const jf_job *job = &request->job;
    if (job->grouping != JF_GROUPING_ALL || job->group_count != 0)
        return jf_refuse_argument(
            "a partial is of a whole array, so its job takes no grouping or keys");
    if (job->strategy == JF_STRATEGY_ATOMIC)
        return jf_refuse_argument("a partial keeps the fixed order, so its job can't be atomic");
    if (job->scan != JF_SCAN_NONE)
        return jf_refuse_argument("a partial is fed by a fold, not by a scan; a scan can start "
                                  "after one, through the job's 'after'");
    if (job->params != NULL)
        return jf_refuse_argument("a partial takes its params in jf_partial_create, not in a job");
    if (job->init != NULL || job->output != NULL || job->write != NULL || job->write_at != NULL ||
        job->fields != NULL)
        return jf_refuse_argument(
            "a partial takes its init and output in jf_partial_finish, not in a job");
    if (first < 0 || first > JF_MOST_ELEMENTS - request->task.problem.cut.length)
        return jf_refuse_argument(
            "the first position is %" PRId64 ", but positions run from 0 to 2^62 - 1", first);
    return JF_OK;
}

jf_status jf_partial_feed(jf_partial *partial, const jf_job *job, int64_t first) {
    JF_REQUIRE(partial);
    JF_REQUIRE(job);
    jf_device *device = device_of(partial);
    jf_request request;
    JF_TRY(jf_request_read_shape(partial->reducer, job, &request));
    JF_TRY(check_feed(&request, first));
    if (request.task.problem.cut.length == 0)
        return JF_OK;
    request.task.bindings.params = partial->params;
    JF_TRY(device->backend->enter(device));
    jf_status status = jf_request_read_inputs(partial->reducer, &request);
    if (status == JF_OK)
        status = jf_partial_fold(partial, &request.task, first);
    device->backend->leave(device);
    return status;
}

jf_status jf_partial_merge(jf_partial *partial, const jf_partial *other) {
    JF_REQUIRE(partial);
    JF_REQUIRE(other);
    JF_TRY(jf_check_identity(&partial->reducer->program, &partial->identity, &other->identity,
                             "the other partial"));
    return jf_partial_add(partial, &other->ranges);
}

jf_status jf_partial_finish(const jf_partial *partial, int64_t count, const void *init,
                            size_t init_size, void *result, size_t result_size) {
    JF_REQUIRE(partial);
    jf_device *device = device_of(partial);
    jf_range whole;
    JF_TRY(jf_find_whole_range(&partial->ranges, count, &whole));
    jf_task task = jf_task_of_stored(partial, whole.end);
    max_align_t own_init[JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
    JF_TRY(device->backend->enter(device));
    jf_status status = jf_read_output(&task, result, result_size);
    if (status == JF_OK)
        status = jf_read_init(&task, init, init_size, own_init);
    if (status == JF_OK)
        status = jf_finish_range(&task, &whole);
    device->backend->leave(device);
    return status;
}
