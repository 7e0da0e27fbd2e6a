/* Rewrites a problem, chooses the kernel that reads its source, and then folds the partials. */
#include "plan/plan.h"

#include <inttypes.h>

#include "plan/planner.h"
#include "plan/rewrite.h"

enum {
    LARGEST_GRID = INT32_MAX
};

/* ---- Choosing a kernel ---- */

static jf_kernel_kind choose_family(const jf_tuning *tuning, const jf_cut *cut) {
    if (cut->column_count != 1)
        return JF_KERNEL_COLUMNS;
    const bool are_short = cut->segment_count > 1 && cut->every <= JF_WARP_SIZE * tuning->share;
    return cut->offset_size != 0 || are_short ? JF_KERNEL_RAGGED : JF_KERNEL_ROWS;
}

/* Whether steps along the first `axes` keep an input aligned. */
static bool steps_aligned(const jf_layout *layout, size_t axes, size_t input, int64_t alignment) {
    for (size_t axis = 0; axis < axes; axis++)
        if (layout->inputs[input].strides[axis] % alignment != 0)
            return false;
    return true;
}

static bool input_has_vectors(const jf_problem *problem, const jf_tuning *tuning,
                              jf_kernel_kind family, size_t input) {
    const jf_layout *positions = &problem->positions;
    const jf_view *view = &positions->inputs[input];
    const jf_cut *cut = &problem->cut;
    const int64_t alignment = (int64_t)jf_vector_alignment(tuning, family, input);
    const int64_t first = family == JF_KERNEL_COLUMNS ? 0 : cut->first;
    if ((uintptr_t)jf_view_element(view, first) % (uintptr_t)alignment != 0)
        return false;
    if (family == JF_KERNEL_COLUMNS) {
        const size_t last = problem->columns.ndim - 1;
        return problem->columns.inputs[input].strides[last] == view->element_size &&
               steps_aligned(&problem->columns, last, input, alignment) &&
               steps_aligned(positions, positions->ndim, input, alignment);
    }
    const bool starts_at_runs = family == JF_KERNEL_ROWS && cut->segment_count > 1;
    return jf_layout_is_packed(positions, input) &&
           (!starts_at_runs || cut->every % alignment * view->element_size % alignment == 0);
}

static bool has_vectors(const jf_problem *problem, const jf_tuning *tuning, jf_kernel_kind family) {
    const jf_layout *columns = &problem->columns;
    if (family == JF_KERNEL_COLUMNS
            ? columns->extents[columns->ndim - 1] % tuning->of[family].vector != 0
            : problem->cut.permutation_size != 0)
        return false;
    for (size_t input = 0; input < problem->positions.input_count; input++)
        if (!input_has_vectors(problem, tuning, family, input))
            return false;
    return true;
}

static jf_kernel_kind choose_kernel(const jf_problem *problem, const jf_tuning *tuning) {
    const jf_kernel_kind family = choose_family(tuning, &problem->cut);
    return has_vectors(problem, tuning, family) ? family : jf_strided_twin(family);
}

/* ---- Steps ---- */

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
    jf_problem *own = &plan->problem;
    *own = *problem;
    if (tuning->is_exact)
        jf_order_positions(own);
    jf_join_columns_that_lie_apart(own);
    jf_order_columns(own);

    const jf_kernel_kind kind = machine->is_cpu ? JF_KERNEL_TILES : choose_kernel(own, tuning);
    const int64_t length = jf_source_length(own);
    jf_planner planner = {
        plan, tuning, machine, .cut = own->cut,
        .runs = {.length = length, .every = own->cut.segment_count > 1 ? own->cut.every : length}};
    plan->summary =
        (jf_plan){.kernel = jf_catalog[kind].name, .output_count = jf_output_count(own)};
    plan->count = 0;
    if (jf_output_count(own) == 0)
        return JF_OK;
    JF_TRY(jf_use_kernel(&planner, kind));
    while (!planner.is_done)
        plan_next_steps(&planner);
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
