/* Shares a problem out among the CPU's threads; src/backend/cpu/fold.c has the terms. */
#include "plan/planner.h"

enum {
    /* Starting a thread costs about as much as folding a quarter of this. */
    LEAST_BYTES_FOR_A_THREAD = 2 << 20,
    /* Enough that a slow core holds nobody up for long. */
    TASKS_PER_THREAD = 16,
    /* The top few rows of the stack should stay in a core's first cache. */
    STRIP_BYTES = 8 << 10,
    /* In a shorter row, the calls would cost more than the elements. */
    NARROWEST_ROW = 16
};

static jf_cpu_arguments cut_into_strips(const jf_problem *problem, const jf_tuning *tuning) {
    const int64_t row = problem->columns.extents[problem->columns.ndim - 1];
    const int64_t widest = (int64_t)(STRIP_BYTES / JF_MAX(tuning->acc_size, tuning->element_size));
    jf_cpu_arguments shape = {.strip_width = JF_MIN(row, JF_MAX(widest, NARROWEST_ROW)),
                              .goes_by_rows = row >= NARROWEST_ROW};
    shape.strips_per_row = jf_divide_up(row, shape.strip_width);
    shape.strip_count = problem->cut.column_count / row * shape.strips_per_row;
    return shape;
}

void jf_plan_cpu(jf_planner *planner) {
    const jf_problem *problem = &planner->plan->problem;
    const jf_tuning *tuning = planner->tuning;
    const int64_t line = jf_source_length(problem) + problem->cut.segment_count - 1;
    const double bytes = (double)line * (double)problem->cut.column_count *
                         (double)JF_MAX(tuning->element_size, tuning->acc_size);
    const int64_t threads = (int64_t)JF_MAX(
        JF_MIN(bytes / LEAST_BYTES_FOR_A_THREAD, (double)planner->machine->processors), 1);

    jf_cpu_arguments shape = cut_into_strips(problem, tuning);
    const int64_t windows =
        jf_divide_up(threads > 1 ? threads * TASKS_PER_THREAD : 1, shape.strip_count);
    shape.piece_length =
        jf_power_of_two_at_least(JF_MIN(jf_divide_up(line, windows), JF_MOST_ELEMENTS));
    if (!shape.goes_by_rows)
        shape.piece_length = JF_MAX(shape.piece_length, tuning->cpu_tile_length);
    shape.window_count = line / shape.piece_length + 1;

    jf_step *step = jf_add_step(planner, threads, 1);
    step->arguments.cpu = shape;
    jf_summarise(planner, step, shape.piece_length);
    planner->is_done = true;
}
