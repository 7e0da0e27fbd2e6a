#include "api/scanning.h"

#include <string.h>

#include "api/grouping.h"
#include "partial/partial.h"

static jf_status check_after(const jf_job *job) {
    if (job->grouping > JF_GROUPING_AXES || job->group_count != 0)
        return jf_refuse_argument("a scan after a partial is of a whole array or along axes, with "
                                  "no other grouping or keys");
    if (job->reverses)
        return jf_refuse_argument("a scan after a partial runs forwards; to go backwards, give "
                                  "both of them views with negative strides");
    return JF_OK;
}

jf_status jf_check_scanning(const jf_reducer *reducer, const jf_job *job) {
    if ((unsigned)job->scan > JF_SCAN_EXCLUSIVE)
        return jf_refuse_argument("unknown kind of scan %d", (int)job->scan);
    if (job->scan == JF_SCAN_NONE)
        return job->reverses || job->after != NULL
                   ? jf_refuse_argument("the job sets '%s', but is no scan: set its 'scan' too",
                                        job->reverses ? "reverses" : "after")
                   : JF_OK;
    if (!reducer->kernels.tuning.scan.is_possible)
        return jf_refuse_argument("a scan has a result for each element, of at most %d bytes, but "
                                  "%zu selected values need %zu: use a smaller k",
                                  JF_MAX_RECORD_SIZE, reducer->program.selected,
                                  reducer->program.acc_size);
    if (job->strategy == JF_STRATEGY_ATOMIC)
        return jf_refuse_argument("a scan keeps the fixed order, so it can't be atomic");
    if (job->write != NULL)
        return jf_refuse_argument(
            "a scan's results come in any order, so it takes write_at in place of write");
    return job->after != NULL ? check_after(job) : JF_OK;
}

void jf_pose_scan(const jf_job *job, const jf_layout *layout, jf_problem *problem) {
    jf_layout with_outputs = *layout;
    with_outputs.inputs[with_outputs.input_count++] = (jf_view){.element_size = 1};
    jf_layout_pack(&with_outputs, layout->input_count);
    jf_pose_problem(job, &with_outputs, problem);
    problem->scanning = (jf_scanning){.is_on = true,
                                      .is_exclusive = job->scan == JF_SCAN_EXCLUSIVE,
                                      .is_reversed = job->reverses != 0};
}

/* Leaves out axes of length 1, which change no output's place. Returns how many remain. */
static size_t list_kept(size_t ndim, const int64_t *shape, uint64_t folded, int64_t *kept) {
    size_t count = 0;
    for (size_t axis = 0; axis < ndim; axis++)
        if ((folded >> axis & 1) == 0 && shape[axis] != 1)
            kept[count++] = shape[axis];
    return count;
}

static bool keeps_the_same_axes(const jf_frame *frame, const jf_job *job) {
    int64_t earlier[JF_MAX_DIMS], own[JF_MAX_DIMS];
    const size_t count = list_kept(job->ndim, job->shape, jf_folded_axes(job), own);
    return list_kept(frame->ndim, frame->shape, frame->folded, earlier) == count &&
           memcmp(earlier, own, count * sizeof *own) == 0;
}

jf_status jf_read_earlier(const jf_reducer *reducer, jf_request *request) {
    const jf_partial *partial = request->job.after;
    jf_identity own;
    jf_task *task = &request->task;
    if (partial == NULL)
        return JF_OK;
    JF_TRY(jf_identify(&reducer->program, request->params, &own));
    JF_TRY(jf_check_identity(&reducer->program, &own, &partial->identity, "the partial"));
    JF_TRY(jf_partial_carries(partial, &task->earlier_count, &task->earlier_subtrees));
    if (!keeps_the_same_axes(&partial->frame, &request->job))
        return jf_fail(JF_ERROR_PARTIAL, "the partial has other kept axes than the scan");
    if (task->earlier_count > JF_MOST_ELEMENTS - request->task.problem.cut.length)
        return jf_refuse_argument("with the partial, the scan is past the limit of 2^62 elements");
    request->task.bindings.waits = true;
    return JF_OK;
}

jf_status jf_scan_without_empty(jf_task *task) {
    jf_scanning *scanning = &task->problem.scanning;
    if (scanning->is_exclusive && task->earlier_count == 0)
        return jf_fail(JF_ERROR_EMPTY, "an exclusive scan starts with the result of no elements, "
                                       "so the spec needs an 'empty' or the job an init");
    scanning->ungrouped_fault = jf_fault_in_code(JF_FAULT_UNGROUPED, 0, 0);
    return JF_OK;
}
