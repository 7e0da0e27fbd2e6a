/* The kernels that a spec can need, and the shape of the work in each. No choice made here can
 * change a result. */
#ifndef JF_CODEGEN_TUNING_H
#define JF_CODEGEN_TUNING_H

#include "spec/program.h"

typedef enum jf_kernel_kind {
    JF_KERNEL_TILES, /* the only one for the CPU */
    JF_KERNEL_ROWS,
    JF_KERNEL_ROWS_STRIDED,
    JF_KERNEL_KIND_COUNT
} jf_kernel_kind;

extern const char *const jf_kernel_names[JF_KERNEL_KIND_COUNT];

enum {
    JF_MIN_BLOCK_SIZE = 32,
    JF_MAX_BLOCK_SIZE = 1024,
    JF_LARGEST_ATOMIC = 8
};

/* templates/cuda/rows.cu and templates/cpu/tiles.c explain the terms. */
typedef struct jf_tuning {
    bool is_wide;     /* the accumulator does not belong in registers */
    bool is_unrolled; /* whole tiles have a path of their own */
    int vector;       /* elements that a lane loads at once */
    int rows;         /* vectors that a lane loads for a tile */
    int span_depth;   /* a warp folds at most 2^this tiles */
    int waves;        /* spans grow once the grid is this many times what the GPU holds */
    int block_size;   /* unless the job has its own */
    int cpu_tile_length;
} jf_tuning;

jf_tuning jf_tune(const jf_program *program);

/* The alignment that an input must have for the vector loader. */
size_t jf_vector_alignment(const jf_tuning *tuning, const jf_member *input);

bool jf_allows_atomic(const jf_program *program);

#endif
