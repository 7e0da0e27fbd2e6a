/* What one thread does: it folds a piece of one segment, for a strip of neighbouring columns. */
#ifndef JF_BACKEND_CPU_PIECE_H
#define JF_BACKEND_CPU_PIECE_H

#include "backend/cpu/module.h"
#include "backend/kernels.h"

/* The same for every thread of a pass. */
typedef struct jf_folder {
    const jf_cpu_module *module;
    const jf_pass *pass;
    size_t acc_size;
    int64_t tile_length;
    /* Strips lie along the innermost axis of the columns. A wide one is folded row by row, and a
     * narrow one a tile of each column at a time. */
    int64_t strip_width, strips_per_row, strip_count;
    bool goes_by_rows;

    /* A thread's bench: a stack of a strip's accumulators, a tile's indices, and room to gather. */
    size_t level_size, indices_offset, room_offsets[JF_MAX_INPUTS], bench_size;
    bool is_packed[JF_MAX_INPUTS];
} jf_folder;

typedef struct jf_strip {
    int64_t first_column, width;
    int64_t displacements[JF_MAX_INPUTS]; /* of its first column */
    int64_t output, output_stride;
} jf_strip;

jf_folder jf_folder_for(const jf_cpu_module *module, const jf_kernel_set *kernels,
                        const jf_pass *pass);

jf_strip jf_strip_at(const jf_folder *folder, int64_t number);

/* `j` is that of the element at `position`. */
typedef struct jf_piece {
    int64_t segment, position, j, length;
} jf_piece;

/* Both leave a row of the strip's accumulators at the start of the bench, unless there is nothing
 * to fold. The second folds `count` such rows, `stride` bytes apart. */
void jf_fold_piece(const jf_folder *folder, const jf_strip *strip, jf_piece piece, char *bench);
void jf_fold_partials(const jf_folder *folder, const jf_strip *strip, const char *partials,
                      size_t stride, int64_t count, char *bench);

#endif
