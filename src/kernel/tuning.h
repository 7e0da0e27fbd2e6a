/* The shape of the work in each kernel, for one spec. No choice made here can change a result. */
#ifndef JF_KERNEL_TUNING_H
#define JF_KERNEL_TUNING_H

#include "kernel/catalog.h"
#include "kernel/entries.h"

enum {
    JF_MIN_BLOCK_SIZE = 32,
    JF_MAX_BLOCK_SIZE = 1024,
    JF_LARGEST_ATOMIC = 8,
    /* A launch passes 4 KiB. This much of it is left for the params, the init and the fields. */
    JF_MOST_BYTES_WITH_FIELDS = 1920,
    /* Of the CPU's kernels: the rows that one call folds, and the least group that is not turned
     * into a column of a strip. */
    JF_MOST_CPU_ROWS = 64,
    JF_SHORTEST_CPU_RUN = 128
};

/* Of one GPU kernel, whose file under templates/cuda explains the terms. */
typedef struct jf_geometry {
    int vector;           /* elements that a lane loads at once */
    int loads;            /* vectors that it loads before it uses any */
    int span_depth;       /* of the stack that its rolled loop keeps */
    int block_size;       /* unless the job has its own */
    int resident_threads; /* that it wants on a multiprocessor; 0 leaves that to the compiler */
} jf_geometry;

/* Of the scan kernel, whose share is its `loads`. */
typedef struct jf_scan_shape {
    bool is_possible, is_staged;
    int stage_length; /* in cells */
    int most_lefts;   /* that a block keeps, of all its columns together */
} jf_scan_shape;

struct jf_tuning {
    bool is_wide;     /* the accumulator does not fit in registers */
    bool is_narrow;   /* several do */
    bool is_unrolled; /* several elements are loaded into registers at once */
    bool is_exact, may_see_index, may_see_indices, may_see_output; /* see spec/traits.h */
    const jf_record *inputs;
    bool has_indexed_kernels, has_pairs_kernel;
    size_t element_size, acc_size, result_size;
    jf_geometry of[JF_KERNEL_KIND_COUNT];
    int waves; /* of rows: spans grow once the grid is this many times what the GPU holds */
    int share; /* of ragged */
    int cpu_tile_length, cpu_strip_width;
    bool cpu_uses_simd;
    bool cpu_takes_any_part; /* of any length, aligned or not: templates/cpu/lanes.c */

    bool has_key, has_tables;
    jf_entry_shape entry; /* if it has tables */
    /* The input that a sort may move in place of the indices, as a fold needs no more; else -1. */
    int sorted_input;
    int selected, most_candidates; /* of top(k) or bottom(k) */
    jf_scan_shape scan;
};

jf_tuning jf_tune(const jf_program *program);

/* The one that serves jobs which ask for `block_size`, where 0 asks for none. */
jf_variant jf_variant_for(const jf_tuning *tuning, jf_kernel_kind kind, int block_size);

/* The alignment that an input must have for a kernel that is not strided. */
size_t jf_vector_alignment(const jf_tuning *tuning, jf_kernel_kind kind, size_t input);

/* Of a columns kernel: the most threads across for which it has shared memory. */
int jf_widest_team(const jf_tuning *tuning, jf_kernel_kind kind, int block_size);

/* Of the boxes kernel: the elements that its shared memory holds, padding included. */
int jf_stage_length(const jf_geometry *boxes);

bool jf_allows_atomic(const jf_program *program);

/* Whether its jobs may have an array for each field of the result. */
bool jf_takes_fields(const jf_program *program);

#endif
