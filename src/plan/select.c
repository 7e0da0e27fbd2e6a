/* Shapes the steps of templates/cuda/select.cu. */
#include "plan/planner.h"

enum {
    /* Windows are as short as this many waves of blocks make them, within two limits. */
    WAVES_OF_WINDOWS = 1,
    SHORTEST_WINDOW = 8192,
    ELEMENTS_PER_SELECTED = 16,
    /* Past this many waves, a block takes several tasks. */
    MOST_WAVES = 64
};

static int window_shift_for(const jf_planner *planner) {
    const double elements = (double)planner->cut.length * (double)planner->cut.column_count;
    const int64_t even =
        (int64_t)(elements / (double)(WAVES_OF_WINDOWS * planner->resident_blocks));
    return jf_log2_up(
        JF_MAX(JF_MAX(even, SHORTEST_WINDOW), ELEMENTS_PER_SELECTED * planner->tuning->selected));
}

/* A block has the threads for one round of a usual task, and enough to sort quickly. Where tasks
 * are few, it has up to one for each item. */
static jf_step *add_tasks(jf_planner *planner, int64_t count, int64_t usual_items, int shift) {
    const jf_tuning *tuning = planner->tuning;
    const jf_cut *cut = &planner->cut;
    const int64_t tasks = count * cut->column_count;
    const int64_t spare =
        planner->resident_blocks * planner->occupancy.block_size / JF_MAX(tasks, 1);
    const int64_t wanted =
        JF_MAX(JF_MAX(jf_divide_up(usual_items, planner->geometry->loads), tuning->selected / 2),
               JF_MIN(usual_items, spare));
    const int64_t threads = JF_MIN(jf_power_of_two_at_least(JF_MAX(wanted, JF_WARP_SIZE)),
                                   planner->occupancy.block_size);
    jf_step *step =
        jf_add_step(planner, JF_MIN(tasks, MOST_WAVES * planner->resident_blocks), (int)threads);
    jf_select_arguments *arguments = &step->arguments.of_select;
    arguments->task_count = tasks;
    arguments->columns = jf_divisor_of(cut->column_count);
    arguments->window_shift = shift;
    arguments->slots_per_window = cut->offset_size != 0 || cut->segment_count > 1 ? 2 : 1;
    arguments->is_packed = jf_is_packed(&planner->plan->problem);
    arguments->room = (int)JF_MIN(jf_power_of_two_at_least(2 * tuning->selected + threads),
                                  tuning->most_candidates);
    jf_summarise(planner, step, (int64_t)1 << shift);
    return step;
}

void jf_plan_select(jf_planner *planner) {
    const jf_cut *cut = &planner->cut;
    const int shift = window_shift_for(planner);
    const int64_t window = (int64_t)1 << shift;
    const int64_t longest = cut->offset_size != 0 ? cut->length : cut->every;
    int64_t usual = cut->length / cut->segment_count;
    planner->is_done = true;
    if (planner->plan->problem.has_accumulators) {
        usual = planner->runs.length * planner->tuning->selected;
    } else if (longest > window) {
        const bool has_seams = cut->offset_size != 0 || cut->segment_count > 1;
        const int64_t slots = jf_divide_up(cut->length, window) * (has_seams ? 2 : 1);
        planner->runs.partials =
            jf_reserve(planner, slots * cut->column_count, planner->tuning->acc_size);
        add_tasks(planner, slots, window, shift)->arguments.of_select.fills_slots = true;
        usual = usual > window ? jf_divide_up(usual, window) * planner->tuning->selected : usual;
    }
    add_tasks(planner, cut->segment_count, usual, shift);
}
