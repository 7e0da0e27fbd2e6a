#include "backend/cpu/keys.h"

#include <stdlib.h>

#include "backend/cpu/sort.h"
#include "backend/gather.h"
#include "base/numbers.h"

enum {
    TILE_LENGTH = 1024,
    ALIGNMENT = 64
};

static size_t room_for(const jf_view *view, int64_t length) {
    return jf_round_up((size_t)(length * view->element_size), ALIGNMENT);
}

size_t jf_tile_room(const jf_problem *problem, int64_t length) {
    size_t size = 0;
    for (size_t input = 0; input < jf_input_count(problem); input++)
        size += room_for(&problem->positions.inputs[input], length);
    return size;
}

void jf_find_groups(const jf_cpu_call *call, const jf_problem *problem, jf_keyed_tile *tile,
                    char *room, uint32_t *groups) {
    const jf_layout *positions = &problem->positions;
    for (size_t input = 0; input < jf_input_count(problem); input++) {
        const jf_view *view = &positions->inputs[input];
        const int64_t displacement = jf_layout_offset(&problem->columns, input, tile->column);
        tile->inputs[input] = room;
        if (jf_layout_is_packed(positions, input))
            tile->inputs[input] =
                (const char *)jf_view_element(view, tile->position) + displacement;
        else
            jf_gather(positions, input, displacement, tile->position, tile->length, room);
        room += room_for(view, tile->length);
    }
    const int64_t i = problem->cut.first_i + tile->position;
    const jf_cpu_indices first = {i, i, problem->keying.first_column + tile->column};
    call->module->find_groups(call->params, tile->inputs, &first, &problem->keying, tile->length,
                              groups, call->fault);
}

/* As templates/cuda/keys.cu does, each element gets the number of its output. */
static void make_keys(const jf_cpu_call *call, const jf_problem *keyed, char *room,
                      uint32_t *keys) {
    const jf_cut *cut = &keyed->cut;
    for (int64_t column = 0; column < cut->column_count; column++) {
        const uint32_t first = (uint32_t)(column * keyed->keying.group_count);
        for (int64_t position = 0; position < cut->length; position += TILE_LENGTH) {
            jf_keyed_tile tile = {
                column, position, JF_MIN(TILE_LENGTH, cut->length - position), {0}};
            jf_find_groups(call, keyed, &tile, room, keys);
            for (const uint32_t *end = keys + tile.length; keys < end; keys++)
                *keys += *keys != UINT32_MAX ? first : 0;
        }
    }
}

jf_status jf_cpu_sort_and_run(const jf_cpu_call *call, const jf_steps *plan, jf_cpu_runner run) {
    const jf_problem *keyed = &plan->sorting.keyed;
    const size_t planned = plan->scratch_size;
    const size_t size = planned + jf_tile_room(keyed, TILE_LENGTH);
    char *scratch = aligned_alloc(ALIGNMENT, size);
    if (scratch == NULL)
        return jf_fail(JF_ERROR_MEMORY, "out of memory: sorting the keys takes %zu bytes", size);
    jf_sort sort = plan->sorting.sort;
    uint32_t *keys = (uint32_t *)(scratch + (uintptr_t)sort.keys);
    jf_problem sorted = plan->problem;
    sort.keys = keys;
    sorted.cut.permutation = sort.order = scratch + (uintptr_t)sort.order;
    sorted.cut.offsets = sort.offsets = (int64_t *)(scratch + (uintptr_t)sort.offsets);
    make_keys(call, keyed, scratch + planned, keys);
    jf_status status = jf_cpu_sort(NULL, NULL, &sort, NULL, NULL);
    if (status == JF_OK && *call->fault == 0)
        status = run(call, &sorted);
    free(scratch);
    return status;
}
