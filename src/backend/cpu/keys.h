/* Finds the groups of a problem by keys, and runs one whose keys must be sorted. */
#ifndef JF_BACKEND_CPU_KEYS_H
#define JF_BACKEND_CPU_KEYS_H

#include "backend/cpu/run.h"

/* Some positions of one column, with every input packed. */
typedef struct jf_keyed_tile {
    int64_t column, position, length;
    const void *inputs[JF_MAX_INPUTS];
} jf_keyed_tile;

/* The bytes of room that a tile of this length may need. */
size_t jf_tile_room(const jf_problem *problem, int64_t length);

/* Fills in the tile's inputs, and gives each element its group. */
void jf_find_groups(const jf_cpu_call *call, const jf_problem *problem, jf_keyed_tile *tile,
                    char *room, uint32_t *groups);

jf_status jf_cpu_sort_and_run(const jf_cpu_call *call, const jf_steps *plan, jf_cpu_runner run);

#endif
