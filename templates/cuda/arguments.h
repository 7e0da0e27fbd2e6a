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

/* Results may go to an array for each field, in place of the sink. Then this is the shape of the
 * outputs, innermost axis first, and otherwise it has no axes. */
typedef struct jf_output_shape {
    int ndim;
    jf_divisor extents[JF_KERNEL_MAX_DIMS];
} jf_output_shape;

typedef struct jf_kernel_field {
    char *data;
    long long strides[JF_KERNEL_MAX_DIMS];
} jf_kernel_field;

/* What one launch folds: `length` accumulators or, if that pointer is null, mapped inputs, in runs
 * of `every`, one for each segment. It cuts each run into as many pieces, and a piece's fold is a
 * partial. */
typedef struct jf_runs {
    const void *accumulators;
    long long length, every;
    jf_divisor pieces;
    /* Null if each run is one piece. The strides count accumulators. */
    void *partials;
    long long piece_stride, column_stride;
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
     * fetches into the cache for block (b + 1) * prefetch_spacing - 1, which is always in the
     * grid. */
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
    /* With offsets, the strided kernel takes a few columns. */
    long long column_strides[JF_KERNEL_MAX_INPUTS];
} jf_ragged_arguments;

/* ---- columns ---- */

typedef struct jf_columns_arguments {
    JF_COMMON_ARGUMENTS;
    jf_divisor strips;
    /* As powers of two: a team's lanes across, its lanes down, its warps, and the rows for each. */
    int across_shift, down_shift, warps_shift, span_shift;
} jf_columns_arguments;

/* ---- short and boxes ---- */

enum {
    JF_MOST_INDEXED_INPUTS = 4,
    JF_LONGEST_SHORT_GROUP = 16
};

/* For p < 2^31, p / value = (high 32 bits of 2p * multiplier) >> shift. */
typedef struct jf_short_divisor {
    unsigned value, multiplier;
    int shift;
} jf_short_divisor;

/* A row-major index p lies at the sum over the axes of p / inner_count * step, modulo 2^32. So a
 * step is the axis's stride, less what a whole run of the axis within it has added. There is one
 * for each input, and two more. */
typedef struct jf_index_axis {
    jf_short_divisor inner_count;
    unsigned steps[JF_MOST_INDEXED_INPUTS + 2];
} jf_index_axis;

/* Innermost axis first. */
typedef struct jf_index_map {
    int ndim;
    jf_index_axis axes[JF_KERNEL_MAX_DIMS];
} jf_index_map;

/* Where each position of a short group lies in each input, in scalars. */
typedef struct jf_position_table {
    unsigned of[JF_MOST_INDEXED_INPUTS][JF_LONGEST_SHORT_GROUP];
} jf_position_table;

typedef struct jf_short_arguments {
    JF_COMMON_ARGUMENTS;
    int groups_per_thread; /* 1, 2, 4 or 8 */
} jf_short_arguments;

typedef struct jf_boxes_arguments {
    JF_COMMON_ARGUMENTS;
    unsigned line_count, line_length;
    jf_short_divisor tile_lines;
    int window_length, piece_shift;
    int has_skew, loads_vectors;
    /* Elements from one line to the next in shared memory, and from one column to the next. Lines
     * with a skew lie side by side, where no skew can put two in one bank. */
    int pitch, column_step;
    /* Neighbouring blocks take neighbouring lines or windows, of which there are `fast_tiles`. */
    int lines_vary_fastest;
    jf_short_divisor fast_tiles;
    /* A thread loads from 1 or 4 lines, `line_step` apart. `along` threads lie along a line. Of
     * those 2^inner_shift are neighbours, and after them come as many for each of `across` lines. A
     * thread's loads are `load_step` columns apart: `along`, or 1 if it loads its own share. */
    int lines_per_thread, line_step;
    jf_short_divisor along, across;
    int inner_shift, load_step;
} jf_boxes_arguments;

/* ---- pairs ---- */

enum {
    JF_PAIRS_TILE_LENGTH = 256
};

/* Whether the kernel has a loop for these common inputs, of `count`. Both kinds must be there. Of
 * up to three inputs any choice will do; of more, the outputs' own must come first or, of four,
 * last. */
#define JF_IS_LOW_BITS(bits) (((bits) & ((bits) + 1)) == 0)
#define JF_SERVES_ROLES(common, count)                                                             \
    ((common) != 0 && (common) != (1U << (count)) - 1 &&                                           \
     ((count) <= 3 || JF_IS_LOW_BITS((1U << (count)) - 1 - (common)) ||                            \
      ((count) == 4 && JF_IS_LOW_BITS(common))))

typedef struct jf_pairs_arguments {
    JF_COMMON_ARGUMENTS;
    unsigned common_inputs; /* a bit for each */
    int piece_shift;
    jf_divisor strips_per_row; /* a row is the last axis of the columns */
} jf_pairs_arguments;

/* ---- keys and tables ---- */

typedef struct jf_keys_arguments {
    JF_COMMON_ARGUMENTS; /* `runs.partials` gets the keys */
    jf_keying keying;
    jf_divisor length;
} jf_keys_arguments;

typedef enum jf_table_phase {
    JF_CLEAR_TABLE,
    JF_FILL_TABLE,
    JF_TALLY_TABLE, /* in place of the next, for a partial */
    JF_FINISH_TABLE
} jf_table_phase;

enum {
    JF_SHARED_TABLE_WORDS = 12 << 10
};

typedef struct jf_tables_arguments {
    /* The global table is `runs.partials`, else `runs.accumulators`. With neither, each block has
     * whole columns, and finishes them. */
    JF_COMMON_ARGUMENTS;
    jf_keying keying;
    jf_table_phase phase;
    long long entry_count;

    /* A strip of `strip_width` columns is shared among `pieces` blocks. Its items go across the
     * columns or along them, `fastest` at a time, and `threads` of a block take them. */
    int strip_width, goes_across, threads, is_packed;
    jf_divisor fastest;
    unsigned pieces;

    /* The shared table has either entries for all of the strip's groups, in 2^copy_shift copies, or
     * tagged ones. */
    unsigned direct_entries, tagged_entries;
    int copy_shift;
    unsigned entry_step; /* bytes from one direct entry to the next, in the same copy */
} jf_tables_arguments;

/* ---- select ---- */

typedef struct jf_select_arguments {
    JF_COMMON_ARGUMENTS; /* `runs.partials` has the slots */
    long long task_count;
    jf_divisor columns;
    int window_shift, slots_per_window;
    int fills_slots, is_packed;
    int room; /* the candidates that may be in shared memory at once */
} jf_select_arguments;

/* ---- scan ---- */

enum {
    JF_SEGMENTS_PER_POSITION = 8 /* that weigh as much, when a scan is cut into tiles */
};

/* The first segment that starts in or after a tile, its start, and that of the one before. */
typedef struct jf_scan_tile {
    long long segment, start, previous_start;
} jf_scan_tile;

typedef struct jf_scan_header {
    unsigned long long fault; /* of the offsets or the keys */
    unsigned ticket;
} jf_scan_header;

typedef struct jf_scan_arguments {
    JF_COMMON_ARGUMENTS; /* `runs.accumulators` has the carries */
    jf_scanning scanning;
    long long first_output;

    /* These start as zeroes. They are null if no block waits for another. */
    jf_scan_header *header;
    void *totals, *stride_nodes;
    int piece_shift, recent_shift;

    long long runs_per_tile;
    jf_scan_tile *tiles; /* one more than `tile_count`, if there are offsets */
    long long tile_count, tile_length;
    int finds_tiles;

    /* A block has `windows` threads, a power of two, for each of a strip's `width` columns. */
    jf_short_divisor strips, width;
    int windows, pitch; /* the latter in cells, from one column to the next */
    int loads_across, stores_across;
    int is_packed;               /* the inputs and the output, and the scan runs forwards */
    long long prefetch_distance; /* in positions; 0 for none */
} jf_scan_arguments;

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
