/* What the host passes to the kernels that fold. Both sides compile this one file.
 * Each kernel's own file explains its terms. */
#ifndef JF_TEMPLATES_CUDA_ARGUMENTS_H
#define JF_TEMPLATES_CUDA_ARGUMENTS_H

/* A kernel's source has no includes: that file is already above this one. */
#ifndef JF_TEMPLATES_PRELUDE_CUT_H
#include "prelude/cut.h"
#endif

enum {
    JF_WARP_SIZE = 32,
    JF_KERNEL_MAX_INPUTS = 8,
    JF_KERNEL_MAX_DIMS = 8
};

/* For p < 2^62, p / value = (high 64 bits of 4p * multiplier) >> shift. */
typedef struct jf_divisor {
    long long value;
    unsigned long long multiplier;
    int shift;
} jf_divisor;

/* In a layout of columns, the stride after the inputs' is that of the output's index. */
typedef struct jf_kernel_axis {
    jf_divisor extent;
    long long strides[JF_KERNEL_MAX_INPUTS + 1];
} jf_kernel_axis;

/* Innermost axis first. */
typedef struct jf_kernel_layout {
    int ndim;
    jf_kernel_axis axes[JF_KERNEL_MAX_DIMS];
} jf_kernel_layout;

/* What every step of one plan shares. The sink holds a result for each group or, unless it
 * `finishes`, an accumulator. */
typedef struct jf_kernel_job {
    const char *inputs[JF_KERNEL_MAX_INPUTS];
    jf_cut cut;
    void *sink;
    int finishes;
    int has_init;
} jf_kernel_job;

/* What one launch folds: `length` accumulators or, if that pointer is null, mapped inputs, in runs
 * of `every`, one for each segment. It cuts each run into as many pieces, and a piece's fold is a
 * partial. */
typedef struct jf_runs {
    const void *accumulators;
    long long length, every;
    jf_divisor pieces;
    void *partials;
} jf_runs;

/* ---- Tiles of a cut by offsets: see tiles.cuh ---- */

enum {
    JF_MOST_PIECES_PER_TILE = 8
};

typedef struct jf_tile {
    long long first_segment;
    long long first_position;
    /* For each long segment that starts here, 1 plus how far it is from the first; else 0. */
    unsigned short long_segments[JF_MOST_PIECES_PER_TILE];
} jf_tile;

typedef struct jf_tiling {
    jf_tile *tiles; /* one more than `count` */
    long long count;
    int tile_shift, piece_shift;
    void *partials;
    unsigned *has_fault;
    unsigned long long *fault; /* on the host; gets 1 plus the number of a bad segment */
} jf_tiling;

/* How the arguments of every kernel start, so that the host can treat them alike. */
#define JF_COMMON_ARGUMENTS                                                                        \
    jf_kernel_job job;                                                                             \
    jf_runs runs;    /* unless there are offsets */                                                \
    jf_tiling tiling /* if there are */

typedef struct jf_common_arguments {
    JF_COMMON_ARGUMENTS;
} jf_common_arguments;

/* ---- rows ---- */

/* What a block does with the fold of its piece. */
typedef enum jf_handover {
    JF_HANDOVER_NONE,  /* it is its run's only block, and writes the sink */
    JF_HANDOVER_LEAVE, /* it stores a partial, for a later launch */
    JF_HANDOVER_LAST,  /* it stores a partial, and the last block to do so folds them all */
    JF_HANDOVER_ATOMIC /* it combines into partials[0], which the last block then passes on */
} jf_handover;

typedef struct jf_rows_arguments {
    JF_COMMON_ARGUMENTS;
    /* The first wave of blocks may start while the launch ahead is ending. Block b of it then
     * fetches into the cache for block (b + 1) * prefetch_spacing - 1, which is always in the grid.
     */
    unsigned prefetching_blocks, prefetch_spacing;
    /* Elements for each warp, and partials for each warp of the last block, as powers of two. */
    int span_shift;
    int last_span_shift;
    jf_handover handover;
    unsigned *ticket;  /* zero between launches */
    unsigned *arrival; /* on the host, or null; set once the job's only result is there */
} jf_rows_arguments;

/* ---- ragged ---- */

typedef struct jf_ragged_arguments {
    JF_COMMON_ARGUMENTS;
    /* With no offsets, the tiles and the teams are all alike. */
    int segments_per_tile;
    int team_shift;
} jf_ragged_arguments;

/* ---- columns ---- */

typedef struct jf_columns_arguments {
    JF_COMMON_ARGUMENTS;
    jf_divisor strips;
    /* As powers of two: a team's lanes across, its lanes down, its warps, and the rows for each. */
    int across_shift, down_shift, warps_shift, span_shift;
} jf_columns_arguments;

/* ---- seams ---- */

typedef struct jf_seams_arguments {
    JF_COMMON_ARGUMENTS;
    jf_divisor columns, jobs_per_tile;
    /* Pieces for each partial that it reads, and partials for each that it leaves, as powers of
     * two. If the second is zero, it finds the tiles instead. */
    int stride_shift, fan_shift;
} jf_seams_arguments;

enum {
    JF_LARGEST_FAN_SHIFT = 10
};

#endif
