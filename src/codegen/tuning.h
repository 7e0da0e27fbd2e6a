/* The kernels that a spec can need, and the shape of the work in each. No choice made here can
 * change a result. */
#ifndef JF_CODEGEN_TUNING_H
#define JF_CODEGEN_TUNING_H

#include "spec/program.h"

/* Each of the three families is followed by its twin for any strides and alignment. */
typedef enum jf_kernel_kind {
    JF_KERNEL_TILES, /* the only one for the CPU */
    JF_KERNEL_ROWS,
    JF_KERNEL_ROWS_STRIDED,
    JF_KERNEL_RAGGED,
    JF_KERNEL_RAGGED_STRIDED,
    JF_KERNEL_COLUMNS,
    JF_KERNEL_COLUMNS_STRIDED,
    JF_KERNEL_SEAMS,
    JF_KERNEL_SORT, /* the same for every spec */
    JF_KERNEL_KIND_COUNT
} jf_kernel_kind;

extern const char *const jf_kernel_names[JF_KERNEL_KIND_COUNT];

static inline bool jf_is_strided(jf_kernel_kind kind) {
    return kind == JF_KERNEL_ROWS_STRIDED || kind == JF_KERNEL_RAGGED_STRIDED ||
           kind == JF_KERNEL_COLUMNS_STRIDED;
}

/* The first of the twins. */
static inline jf_kernel_kind jf_family_of(jf_kernel_kind kind) {
    return (jf_kernel_kind)(kind - jf_is_strided(kind));
}

enum {
    JF_MIN_BLOCK_SIZE = 32,
    JF_MAX_BLOCK_SIZE = 1024,
    JF_LARGEST_ATOMIC = 8
};

/* Of one GPU kernel, whose file under templates/cuda explains the terms. */
typedef struct jf_geometry {
    int vector;     /* elements that a lane loads at once */
    int rows;       /* vectors that it loads before it uses any */
    int span_depth; /* of the stack that its rolled loop keeps */
    int block_size; /* unless the job has its own */
} jf_geometry;

typedef struct jf_tuning {
    bool is_wide;     /* the accumulator does not belong in registers */
    bool is_unrolled; /* several elements are loaded into registers at once */
    size_t element_size, acc_size;
    jf_geometry of[JF_KERNEL_KIND_COUNT];
    int waves; /* of rows: spans grow once the grid is this many times what the GPU holds */
    int chunk; /* of ragged */
    int resident_threads; /* that ragged wants on a multiprocessor; 0 leaves it to the compiler */
    int cpu_tile_length;
} jf_tuning;

jf_tuning jf_tune(const jf_program *program);

/* All that is compiled in, besides the spec. Sizes, strides and params never are. */
typedef struct jf_variant {
    jf_kernel_kind kind;
    int block_size; /* 0 on the CPU */
} jf_variant;

/* The one that serves jobs which ask for `block_size`, where 0 asks for none. */
jf_variant jf_variant_for(const jf_tuning *tuning, jf_kernel_kind kind, int block_size);

/* The alignment that an input must have for a kernel that is not strided. */
size_t jf_vector_alignment(const jf_tuning *tuning, jf_kernel_kind kind, const jf_member *input);

/* Of a columns kernel: the most threads across for which it has shared memory. */
int jf_widest_team(const jf_tuning *tuning, jf_kernel_kind kind, int block_size);

bool jf_allows_atomic(const jf_program *program);

#endif
