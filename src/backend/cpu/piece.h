/* What one thread does: it folds a piece of one segment, for a strip of neighbouring columns. */
#ifndef JF_BACKEND_CPU_PIECE_H
#define JF_BACKEND_CPU_PIECE_H

#include "backend/backend.h"
#include "backend/cpu/module.h"

/* The same for every thread of a step. */
typedef struct jf_cpu_step {
    const jf_cpu_module *module;
    const jf_problem *problem;
    const void *params;
    jf_cpu_arguments shape;
    size_t acc_size, result_size;

    /* A thread's scratch: a stack of a strip's accumulators, a tile's indices, room to gather, and
     * a bundle of results. */
    size_t level_size, indices_offset, bundle_offset, room_offsets[JF_MAX_INPUTS], scratch_size;
    bool is_packed[JF_MAX_INPUTS];
} jf_cpu_step;

typedef struct jf_strip {
    int64_t number, width;
    int64_t displacements[JF_MAX_INPUTS]; /* of its first column */
    int64_t output, output_stride;
} jf_strip;

/* Fills in the scratch's layout, from the rest. */
void jf_lay_out_scratch(jf_cpu_step *step);

jf_strip jf_strip_at(const jf_cpu_step *step, int64_t number);

/* `j` is that of the element at `position`. */
typedef struct jf_piece {
    int64_t segment, position, j, length;
} jf_piece;

/* Both leave a row of the strip's accumulators at the start of the scratch, unless there is nothing
 * to fold. The second folds `count` such rows, `stride` bytes apart. */
void jf_fold_piece(const jf_cpu_step *step, const jf_strip *strip, jf_piece piece, char *scratch);
void jf_fold_partials(const jf_cpu_step *step, const jf_strip *strip, const char *partials,
                      size_t stride, int64_t count, char *scratch);

#endif
