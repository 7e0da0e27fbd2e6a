/* Shapes the step of templates/cuda/short.cu. */
#include "plan/index.h"
#include "plan/planner.h"

enum {
    /* Up to here, a group's result is as much traffic as its elements if its sector is not
     * shared. */
    MOST_BYTES_FOR_A_RESULT = 8,
    /* Of sectors that are partly used, the L2 cache keeps this many until the rest is wanted. */
    MOST_OPEN_SECTORS = 1 << 12
};

/* The columns are in the order of the inputs. Where the outputs lie in another, each result would
 * be written to a sector of its own. So the outputs' inner axes come right after those that give
 * the inputs whole sectors or, if those are very long, before them. */
static void visit_outputs_closely(const jf_tuning *tuning, jf_layout *groups) {
    const size_t output = tuning->inputs->count;
    size_t place = groups->ndim;
    int64_t open = 1;
    while (place > 0 && open * (int64_t)tuning->element_size < 4 * JF_SECTOR_BYTES &&
           open * groups->extents[place - 1] <= MOST_OPEN_SECTORS)
        open *= groups->extents[--place];
    for (int64_t written = 1; written * (int64_t)tuning->result_size < 4 * JF_SECTOR_BYTES;) {
        size_t axis = 0;
        while (axis < groups->ndim && groups->inputs[output].strides[axis] != written)
            axis++;
        if (axis == groups->ndim || groups->extents[axis] == 1)
            return;
        written *= groups->extents[axis];
        if (axis < place && (open > 1 || written <= MOST_OPEN_SECTORS))
            jf_layout_move_inwards(groups, axis, --place);
    }
}

void jf_plan_short(jf_planner *planner) {
    jf_steps *plan = planner->plan;
    const jf_tuning *tuning = planner->tuning;
    const jf_cut *cut = &planner->cut;
    jf_layout groups = plan->problem.columns;
    if ((size_t)cut->length * tuning->element_size <= MOST_BYTES_FOR_A_RESULT * tuning->result_size)
        visit_outputs_closely(tuning, &groups);
    jf_make_index_map(&groups, tuning, &plan->lines);
    for (size_t input = 0; input < tuning->inputs->count; input++)
        for (int64_t k = 0; k < cut->length; k++)
            plan->table.of[input][k] = jf_scalar_offset(&plan->problem, tuning, input, k);

    /* A small problem is over soonest if it is spread over all the threads that the GPU holds. */
    const int block_size = planner->occupancy.block_size;
    const int64_t most = JF_MIN(planner->geometry->loads / cut->length, 8);
    const int64_t each = jf_power_of_two_at_most(
        JF_MIN(most, jf_divide_up(cut->column_count, planner->resident_blocks * block_size)));
    jf_step *step =
        jf_add_step(planner, jf_divide_up(cut->column_count, each * block_size), block_size);
    step->arguments.of_short.groups_per_thread = (int)each;
    jf_summarise(planner, step, cut->length);
    planner->is_done = true;
}
