/* A plan has the steps that read the source, and then one for each round of partials. */
#include "plan/plan.h"

#include "plan/planner.h"

enum {
    LARGEST_GRID = INT32_MAX
};

static void (*const plan_family[JF_KERNEL_KIND_COUNT])(jf_planner *planner) = {
#define KERNEL(...)
#define PLANNED(kind, word, ...) [JF_KERNEL_##kind] = jf_plan_##word,
#include "kernel/catalog_rows.h"
};

/* The CPU's tables are part of its tiles kernel. */
static void plan_next_steps(jf_planner *planner) {
    const jf_problem *problem = &planner->plan->problem;
    if (!planner->machine->is_cpu)
        plan_family[jf_catalog[planner->variant.kind].family](planner);
    else if (problem->scanning.is_on)
        jf_plan_cpu_scan(planner);
    else if (jf_has_keys(problem))
        jf_plan_tables(planner);
    else
        jf_plan_cpu(planner);
}

static jf_status check_grids(const jf_steps *plan) {
    for (size_t k = 0; k < plan->count; k++)
        if (plan->items[k].grid > LARGEST_GRID)
            return jf_refuse_argument("this job needs more blocks than one launch can have");
    return JF_OK;
}

static jf_status plan_fold(jf_planner *planner, jf_kernel_kind first) {
    jf_steps *plan = planner->plan;
    const jf_problem *own = &plan->problem;
    planner->cut = own->cut;
    planner->runs.length = jf_source_length(own);
    planner->runs.every = own->cut.segment_count > 1 ? own->cut.every : planner->runs.length;
    plan->summary.kernel = jf_catalog[first].name;
    if (plan->summary.output_count == 0)
        return JF_OK;
    for (bool is_first = true; !planner->is_done; is_first = false) {
        JF_TRY(jf_use_kernel(planner, is_first ? first : jf_choose_next_kernel(planner)));
        plan_next_steps(planner);
    }
    if (plan->sorts) /* so that a back end can align a workspace */
        plan->scratch_size += JF_SCRATCH_ALIGNMENT;
    if (!planner->machine->is_cpu) {
        plan->summary.launches += plan->count;
        plan->summary.workspace_size = plan->scratch_size;
    }
    return check_grids(plan);
}

jf_status jf_make_plan(const jf_problem *problem, const jf_tuning *tuning,
                       const jf_machine *machine, jf_steps *plan) {
    jf_planner planner = {plan, tuning, .machine = machine};
    jf_problem sorted;
    plan->summary = (jf_plan){.output_count = jf_output_count(problem)};
    plan->count = plan->scratch_size = plan->zeroes_size = 0;
    plan->sorts = false;
    if (!problem->scanning.is_on && jf_rewrite_for_tables(&planner, problem))
        return plan_fold(&planner, machine->is_cpu ? JF_KERNEL_TILES : JF_KERNEL_TABLES);
    if (jf_has_keys(problem) && plan->summary.output_count == 0) {
        /* There is nothing to sort, and no kernel folds a problem that still has keys. */
        plan->summary.kernel = jf_catalog[machine->is_cpu ? JF_KERNEL_TILES : JF_KERNEL_SORT].name;
        return JF_OK;
    }
    plan->sorts = jf_has_keys(problem);
    if (plan->sorts)
        JF_TRY(jf_plan_sort(&planner, problem, &sorted));
    return plan_fold(&planner, jf_choose_first_kernel(&planner, plan->sorts ? &sorted : problem));
}

unsigned jf_kinds_in(const jf_steps *plan) {
    unsigned kinds = 0;
    for (size_t k = 0; k < plan->count; k++)
        kinds |= 1U << plan->items[k].variant.kind;
    return kinds;
}
