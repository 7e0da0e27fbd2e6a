/* Chooses the tile of templates/cuda/boxes.cu, which has the terms. */
#ifndef JF_PLAN_BOX_H
#define JF_PLAN_BOX_H

#include "plan/plan.h"

typedef struct jf_box {
    size_t outer_axes; /* of the positions, which start lines */
    int64_t line_count, line_length;
    int64_t tile_lines, window_length, piece_length, window_count;
    /* How the threads lie over the tile: see place_thread. */
    int64_t lines_per_thread, along, inner, across;
    bool lies_along_lines, has_skew, loads_vectors;
    /* The time that it should take, over that of only reading the input. */
    double cost;
} jf_box;

/* False if no tile keeps the scratch within its limit. The problem must have short indices. */
bool jf_choose_box(const jf_problem *problem, const jf_tuning *tuning, jf_box *best);

/* The kept axes and the outer ones, in the order of memory. After the inputs' views come those of
 * the output's index and of the position at which a line starts. */
void jf_lines_of(const jf_problem *problem, size_t outer_axes, jf_layout *lines);

#endif
