/* Plans the sort of a job by keys that can't use tables, and leaves a problem with offsets. */
#include "plan/sort.h"

#include "cuda/sort_arguments.h"
#include "plan/planner.h"
#include "plan/rewrite.h"

enum {
    /* Up to here, each tile has a block of its own to count it. */
    FEW_TILES = 2048
};

jf_sort_shape jf_shape_sort(const jf_sort *sort) {
    /* The keys that are in no group make one more. */
    jf_sort_shape shape = {.key_bits = jf_log2((uint64_t)sort->group_count) + 1,
                           .tiles = jf_divide_up(sort->count, JF_SORT_TILE_LENGTH)};
    shape.rounds = (int)jf_divide_up(shape.key_bits, JF_SORT_DIGIT_BITS);
    shape.count_shift =
        JF_MIN(jf_log2_up(jf_divide_up(shape.tiles, FEW_TILES)), JF_SORT_LARGEST_COUNT_SHIFT);
    shape.counting_blocks = jf_divide_up(shape.tiles, 1 << shape.count_shift);

    const size_t spares = shape.rounds > 1 ? (size_t)sort->count : 0;
    shape.spare_keys_at = jf_round_up((size_t)sort->count * sizeof(uint32_t), JF_SCRATCH_ALIGNMENT);
    shape.spare_order_at =
        shape.spare_keys_at + jf_round_up(spares * sizeof(uint32_t), JF_SCRATCH_ALIGNMENT);
    shape.counts_at =
        shape.spare_order_at + jf_round_up(spares * (size_t)sort->order_size, JF_SCRATCH_ALIGNMENT);
    shape.counts_before_at =
        shape.counts_at + JF_SORT_DIGITS * (size_t)(shape.counting_blocks + 1) * sizeof(uint64_t);
    shape.size = shape.counts_before_at + (size_t)shape.tiles * JF_SORT_DIGITS * sizeof(uint16_t);
    return shape;
}

/* Keys that the job brings packed, for one column, are sorted from where they are. */
static bool can_sort_stored_keys(const jf_planner *planner, const jf_problem *keyed) {
    const jf_layout *positions = &keyed->positions;
    return !planner->machine->is_cpu && keyed->keying.key_size != 0 && !keyed->keying.are_bools &&
           keyed->cut.column_count == 1 &&
           jf_layout_is_packed(positions, jf_input_count(keyed) - 1);
}

static jf_status plan_keys(jf_planner *planner, jf_sort *sort) {
    const jf_problem *keyed = &planner->plan->problem;
    sort->keys = jf_reserve(planner, sort->count, sizeof(uint32_t));
    sort->key_size = sizeof(uint32_t);
    planner->plan->sorting.makes_keys = true;
    if (planner->machine->is_cpu || sort->count == 0)
        return JF_OK;
    JF_TRY(jf_use_kernel(planner, JF_KERNEL_KEYS));
    const int block_size = planner->occupancy.block_size;
    jf_keys_arguments *arguments =
        &jf_add_step(planner,
                     jf_divide_up(sort->count, (int64_t)block_size * planner->geometry->loads),
                     block_size)
             ->arguments.of_keys;
    arguments->runs.partials = (void *)(uintptr_t)sort->keys;
    arguments->keying = keyed->keying;
    arguments->length = jf_divisor_of(keyed->cut.length);
    return JF_OK;
}

/* Moving the values costs what moving the indices would, and the fold then reads them in order. */
static int choose_values(const jf_planner *planner, const jf_problem *joined) {
    const int input = planner->tuning->sorted_input;
    if (input < 0 || planner->machine->is_cpu || joined->scanning.is_on ||
        joined->cut.length == 0 || !jf_layout_is_packed(&joined->positions, (size_t)input))
        return -1;
    const jf_view *view = &joined->positions.inputs[input];
    return view->origin % (uintptr_t)view->element_size == 0 &&
                   (joined->cut.length <= UINT32_MAX || view->element_size == sizeof(uint64_t))
               ? input
               : -1;
}

static void drop_keys(const jf_tuning *tuning, const jf_problem *problem, jf_layout *layout) {
    if (problem->scanning.is_on)
        layout->inputs[tuning->inputs->count] = layout->inputs[layout->input_count - 1];
    layout->input_count = tuning->inputs->count + (size_t)problem->scanning.is_on;
}

/* The columns end to end, in the order that the sort leaves. */
static void pose_sorted_problem(const jf_planner *planner, jf_problem *sorted) {
    jf_sorting *sorting = &planner->plan->sorting;
    jf_sort *sort = &sorting->sort;
    *sorted = sorting->keyed;
    drop_keys(planner->tuning, sorted, &sorted->positions);
    drop_keys(planner->tuning, sorted, &sorted->columns);
    sorted->keying = (jf_keying){0};
    jf_join_columns(sorted);
    sorting->moved_input = choose_values(planner, sorted);
    jf_view *moved =
        sorting->moved_input >= 0 ? &sorted->positions.inputs[sorting->moved_input] : NULL;

    sort->values = moved != NULL ? (const void *)moved->origin : NULL;
    sort->order_size = moved != NULL               ? (int)moved->element_size
                       : sort->count <= UINT32_MAX ? (int)sizeof(uint32_t)
                                                   : (int)sizeof(uint64_t);
    sort->order = jf_reserve(planner, sort->count, (size_t)sort->order_size);
    sort->offsets = jf_reserve(planner, sort->group_count + 1, sizeof *sort->offsets);
    sorted->cut = (jf_cut){.length = sort->count,
                           .segment_count = sort->group_count,
                           .column_count = 1,
                           .offsets = sort->offsets,
                           .offset_size = sizeof *sort->offsets};
    if (moved != NULL) {
        moved->origin = (uintptr_t)sort->order;
        return;
    }
    sorted->cut.permutation = sort->order;
    sorted->cut.permutation_size = sort->order_size;
    sorted->cut.index_period = sorting->keyed.cut.column_count > 1 ? sorting->keyed.cut.length : 0;
}

jf_status jf_plan_sort(jf_planner *planner, const jf_problem *keyed, jf_problem *sorted) {
    jf_sorting *sorting = &planner->plan->sorting;
    jf_sort *sort = &sorting->sort;
    if (jf_group_count(keyed) > UINT32_MAX ||
        keyed->cut.length * keyed->cut.column_count > JF_MOST_SORTED)
        return jf_refuse_argument(
            "keys are sorted for a scan, and for an operator that is not exact, and that "
            "takes under 2^32 outputs and 2^56 elements");
    planner->plan->problem = sorting->keyed = *keyed;
    planner->cut = keyed->cut;
    *sort = (jf_sort){.count = keyed->cut.length * keyed->cut.column_count,
                      .group_count = jf_group_count(keyed)};
    sorting->makes_keys = false;
    if (can_sort_stored_keys(planner, keyed)) {
        sort->keys = (const void *)keyed->positions.inputs[jf_input_count(keyed) - 1].origin;
        sort->key_size = keyed->keying.key_size;
        sort->key_is_signed = keyed->keying.greatest >> (8 * sort->key_size - 1) == 0;
    } else {
        JF_TRY(plan_keys(planner, sort));
    }
    pose_sorted_problem(planner, sorted);
    if (planner->machine->is_cpu)
        return JF_OK;

    const jf_sort_shape shape = jf_shape_sort(sort);
    JF_TRY(jf_use_kernel(planner, JF_KERNEL_SORT));
    sorting->room = jf_reserve(planner, 1, JF_MAX(shape.size, 1));
    jf_add_step(planner, shape.tiles, JF_SORT_BLOCK_SIZE);
    /* That one step is three launches a round, and one more. */
    planner->plan->summary.launches = sort->count > 0 ? 3 * (size_t)shape.rounds : 0;
    return JF_OK;
}
