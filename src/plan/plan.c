/* A plan has the steps that read the source, and then one for each round of partials. */
#include "plan/plan.h"

#include <inttypes.h>

#include "plan/planner.h"

enum {
    LARGEST_GRID = INT32_MAX
};

static void plan_next_steps(jf_planner *planner) {
    const bool has_offsets = planner->cut.offset_size != 0;
    switch (jf_catalog[planner->variant.kind].family) {
    case JF_KERNEL_ROWS:
        jf_plan_rows(planner);
        break;
    case JF_KERNEL_RAGGED:
        (has_offsets ? jf_plan_ragged_by_offsets : jf_plan_even_ragged)(planner);
        break;
    case JF_KERNEL_COLUMNS:
        (has_offsets ? jf_plan_columns_by_offsets : jf_plan_columns)(planner);
        break;
    case JF_KERNEL_SHORT:
        jf_plan_short(planner);
        break;
    case JF_KERNEL_BOXES:
        jf_plan_boxes(planner);
        break;
    default:
        jf_plan_cpu(planner);
    }
}

static jf_status check_grids(const jf_steps *plan) {
    for (size_t k = 0; k < plan->count; k++)
        if (plan->items[k].grid > LARGEST_GRID)
            return jf_refuse_argument("this job needs more blocks than one launch can have");
    return JF_OK;
}

jf_status jf_make_plan(const jf_problem *problem, const jf_tuning *tuning,
                       const jf_machine *machine, jf_steps *plan) {
    jf_planner planner = {plan, tuning, .machine = machine};
    const jf_kernel_kind kind = jf_choose_first_kernel(&planner, problem);
    const jf_problem *own = &plan->problem;
    planner.cut = own->cut;
    planner.runs.length = jf_source_length(own);
    planner.runs.every = own->cut.segment_count > 1 ? own->cut.every : planner.runs.length;
    plan->summary =
        (jf_plan){.kernel = jf_catalog[kind].name, .output_count = jf_output_count(own)};
    plan->count = 0;
    if (jf_output_count(own) == 0)
        return JF_OK;
    while (!planner.is_done) {
        JF_TRY(jf_use_kernel(&planner, plan->count == 0 ? kind : jf_choose_next_kernel(&planner)));
        plan_next_steps(&planner);
    }
    plan->summary.launches = machine->is_cpu ? 0 : plan->count;
    return check_grids(plan);
}

void jf_describe_step(const jf_steps *plan, size_t number, jf_text *text) {
    const jf_step *step = &plan->items[number];
    const jf_common_arguments *common = &step->arguments.common;
    const jf_kernel_entry *kernel = &jf_catalog[step->variant.kind];
    jf_text_printf(text, "%s, %" PRId64, kernel->name, step->grid);
    if (kernel->is_for_cpu) {
        jf_text_printf(text, " thread%s", step->grid == 1 ? "" : "s");
        return;
    }
    jf_text_printf(text, " block%s of %d, ", step->grid == 1 ? "" : "s", step->block_size);
    if (step->variant.kind == JF_KERNEL_SEAMS)
        jf_text_put(text, step->arguments.seams.fan_shift == 0 ? "finds the tiles"
                                                               : "joins long segments");
    else if (common->runs.partials != NULL && common->tiling.count == 0)
        jf_text_printf(text, "cuts each group's %s into %lld pieces",
                       step->reads_scratch ? "partials" : "elements", common->runs.pieces.value);
    else
        jf_text_printf(text, "folds each group's %s",
                       step->reads_scratch ? "partials" : "elements");
}
