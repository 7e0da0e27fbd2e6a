/* Shapes the one step of a scan on the CPU; src/backend/cpu/scan.c. */
#include "plan/planner.h"

enum {
    NARROWEST_STRIP = 12,
    /* A stack has a row for each level, and the busy ones should stay in a core's first cache. */
    ROW_BYTES = 2 << 10,
    /* Less work than this is not worth a thread, or a task. */
    LEAST_BYTES = 256 << 10,
    TASKS_PER_THREAD = 4
};

static void shape_strips(const jf_planner *planner, jf_cpu_arguments *shape) {
    const jf_problem *problem = &planner->plan->problem;
    const jf_tuning *tuning = planner->tuning;
    const int64_t widest =
        (int64_t)JF_MAX(ROW_BYTES / JF_MAX(tuning->acc_size, tuning->element_size), 1);
    shape->row_width = problem->columns.extents[problem->columns.ndim - 1];
    shape->goes_by_rows = shape->row_width >= NARROWEST_STRIP &&
                          (jf_scan_reads_across(problem) || jf_scan_writes_across(problem) ||
                           problem->cut.length <= JF_SHORT_CPU_COLUMN);
    shape->strips_per_row =
        shape->goes_by_rows ? jf_divide_up(shape->row_width, widest) : shape->row_width;
    shape->strip_width = jf_divide_up(shape->row_width, shape->strips_per_row);
    shape->strips_per_row = jf_divide_up(shape->row_width, shape->strip_width);
    shape->strip_count = problem->cut.column_count / shape->row_width * shape->strips_per_row;
    shape->part_length = shape->goes_by_rows ? 1 : JF_MIN(tuning->cpu_tile_length, 4096);
}

/* Groups are cut into pieces only if whole strips can't keep the threads busy, since all but a
 * group's last piece are read twice. */
void jf_plan_cpu_scan(jf_planner *planner) {
    const jf_cut *cut = &planner->cut;
    const jf_tuning *tuning = planner->tuning;
    const int64_t least = LEAST_BYTES / (int64_t)JF_MAX(tuning->element_size, tuning->acc_size) + 1;
    const int64_t threads =
        JF_MAX(JF_MIN(planner->machine->processors, cut->length * cut->column_count / least), 1);
    jf_cpu_arguments shape = {0};
    shape_strips(planner, &shape);
    const int64_t windows =
        threads > 1 ? jf_divide_up(TASKS_PER_THREAD * threads, shape.strip_count) : 1;
    shape.piece_length = jf_power_of_two_at_least(JF_MAX(cut->length / windows, shape.part_length));
    shape.window_count = jf_divide_up(cut->length, shape.piece_length);
    shape.bundle_depth =
        JF_MAX(least / JF_MIN(shape.piece_length, cut->length) / shape.strip_width, 1);
    jf_step *step = jf_add_step(planner, threads, 1);
    step->arguments.of_cpu = shape;
    jf_summarise(planner, step, shape.piece_length);
    planner->is_done = true;
}
