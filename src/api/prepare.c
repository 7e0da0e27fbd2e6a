/* The calls that plan a job and load its kernels, and run nothing. */
#include "run/prepare.h"
#include "api/request.h"
#include "base/numbers.h"
#include "base/sized.h"

/* Inputs at other addresses may get other kernels. They are either all aligned for vectors, or
 * not. */
static jf_status allow_for_any_alignment(const jf_task *task, size_t *workspace_size) {
    const jf_record *inputs = &task->kernels->program->inputs;
    jf_problem moved = task->problem;
    jf_steps plan;
    for (size_t scalars = 0; scalars <= 1; scalars++) {
        for (size_t input = 0; input < inputs->count; input++)
            moved.positions.inputs[input].origin =
                scalars * jf_type_size(inputs->members[input].type);
        JF_TRY(jf_plan_on_device(task->kernels, &moved, &plan));
        *workspace_size = JF_MAX(*workspace_size, plan.summary.workspace_size);
    }
    return JF_OK;
}

static jf_status prepare_entered(jf_reducer *reducer, const jf_request *request, bool is_alone,
                                 jf_plan *summary) {
    jf_device *device = reducer->context->device;
    const jf_problem *problem = &request->task.problem;
    jf_steps plan;
    if (!is_alone)
        JF_TRY(jf_load_kernels(
            &reducer->kernels,
            jf_kernels_for(&reducer->kernels.tuning, device->is_host, &request->job),
            problem->block_size));
    JF_TRY(jf_plan_on_device(&reducer->kernels, problem, &plan));
    JF_TRY(jf_load_kernels(&reducer->kernels, jf_kinds_in(&plan), problem->block_size));
    if (reducer->program.may_fault || jf_may_report(problem))
        JF_TRY(device->backend->expect_faults(device));
    *summary = plan.summary;
    return is_alone || device->is_host
               ? JF_OK
               : allow_for_any_alignment(&request->task, &summary->workspace_size);
}

static jf_status prepare(jf_reducer *reducer, const jf_job *job, bool is_alone, jf_plan *plan) {
    jf_device *device = reducer->context->device;
    jf_request request;
    jf_plan summary;
    JF_TRY(jf_request_read_shape(reducer, job, &request));
    JF_TRY(device->backend->enter(device));
    const jf_status status = prepare_entered(reducer, &request, is_alone, &summary);
    device->backend->leave(device);
    JF_TRY(status);
    return plan != NULL ? jf_sized_write(plan, &summary, sizeof summary, "jf_plan") : JF_OK;
}

jf_status jf_prepare(jf_reducer *reducer, const jf_job *job, jf_plan *plan) {
    JF_REQUIRE(reducer);
    JF_REQUIRE(job);
    return prepare(reducer, job, false, plan);
}

jf_status jf_prepare_job(jf_reducer *reducer, const jf_job *job, jf_plan *plan) {
    JF_REQUIRE(reducer);
    JF_REQUIRE(job);
    return prepare(reducer, job, true, plan);
}
