/* A plan has the steps that read the source, and then one for each round of partials. */
#include "plan/plan.h"

#include "plan/planner.h"

enum {
    LARGEST_GRID = INT32_MAX
};

/* For each family of kernels. Where a cut by offsets needs other steps, `by_offsets` adds them. */
static const struct {
    void (*usual)(jf_planner *planner);
    void (*by_offsets)(jf_planner *planner);
} shapers[JF_KERNEL_KIND_COUNT] = {
    [JF_KERNEL_TILES] = {jf_plan_cpu, NULL},
    [JF_KERNEL_STRIPS] = {jf_plan_cpu, NULL},
    [JF_KERNEL_ROWS] = {jf_plan_rows, NULL},
    [JF_KERNEL_RAGGED] = {jf_plan_even_ragged, jf_plan_ragged_by_offsets},
    [JF_KERNEL_COLUMNS] = {jf_plan_columns, jf_plan_columns_by_offsets},
    [JF_KERNEL_SHORT] = {jf_plan_short, NULL},
    [JF_KERNEL_BOXES] = {jf_plan_boxes, NULL},
    [JF_KERNEL_PAIRS] = {jf_plan_pairs, NULL},
    [JF_KERNEL_SELECT] = {jf_plan_select, NULL},
    [JF_KERNEL_TABLES] = {jf_plan_tables, NULL},
    [JF_KERNEL_SCAN] = {jf_plan_scan, NULL},
    [JF_KERNEL_TILES_SCAN] = {jf_plan_cpu_scan, NULL}};

/* The CPU's tables are part of its tiles kernel. */
static void plan_next_steps(jf_planner *planner) {
    const jf_kernel_kind family = jf_catalog[planner->variant.kind].family;
    if (family == JF_KERNEL_TILES && jf_has_keys(&planner->plan->problem))
        jf_plan_tables(planner);
    else if (planner->cut.offset_size != 0 && shapers[family].by_offsets != NULL)
        shapers[family].by_offsets(planner);
    else
        shapers[family].usual(planner);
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
    plan->sorts = jf_has_keys(problem) && plan->summary.output_count > 0;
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
