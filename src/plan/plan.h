/* The planner turns a problem into steps, which a back end only has to run.
 *
 * It is a pure function of the problem, the spec's tuning and the machine's limits: it allocates
 * nothing, reads no data and calls no driver. */
#ifndef JF_PLAN_PLAN_H
#define JF_PLAN_PLAN_H

#include "cuda/arguments.h"
#include "kernel/tuning.h"
#include "plan/sort.h"

typedef struct jf_occupancy {
    int block_size;
    int blocks_per_multiprocessor;
} jf_occupancy;

/* What a device can hold of one kernel. */
typedef struct jf_kernel_limits {
    jf_occupancy as_compiled;
    jf_occupancy best; /* at the power of two, no larger, that the driver advises */
    int registers;
    int threads_per_multiprocessor; /* of any kernel */
} jf_kernel_limits;

typedef struct jf_machine {
    bool is_cpu;
    int64_t processors; /* multiprocessors, or the threads that a call may use */
    /* For tests and tuning: a kernel to use wherever it can serve, or JF_KERNEL_KIND_COUNT. */
    jf_kernel_kind preferred;
    /* The planner asks only about the kernels that it chooses, since the answer needs a compile. */
    jf_status (*measure)(void *user, jf_variant variant, jf_kernel_limits *limits);
    void *user;
} jf_machine;

/* How the CPU shares out a step. src/backend/cpu/fold.c tells of windows and tasks. */
typedef struct jf_cpu_arguments {
    int64_t piece_length, window_count;
    /* A task takes the windows at one place of this many neighbouring lines, which share cache
     * lines. Usually a band is one line, and a line one window. */
    int64_t band_lines, line_length;
    /* Strips lie along the last axis of the columns. A wide one is folded row by row, and a narrow
     * one column by column. Each call of the kernel takes a part of a piece, of this length. */
    int64_t strip_width, strips_per_row, strip_count, part_length;
    /* A row of strips is the last axis or, where that is narrow and the one before carries on in
     * memory, both. Then `inner_width` is the last one's extent, and otherwise 0. */
    int64_t row_width, inner_width;
    /* A task takes the strips at one place of this many neighbouring rows. Their results may be
     * neighbours where a strip's own are not. In a scan, it takes this many neighbouring strips. */
    int64_t bundle_depth;
    bool goes_by_rows;
    bool follows_stretches; /* a part ends where its stretch does, and `part_length` is unused */
    bool interleaves;       /* the strips of all the rows take turns, rather than the rows */
} jf_cpu_arguments;

/* One launch. A pointer to scratch in its arguments is an offset, until the back end has memory. */
typedef struct jf_step {
    jf_variant variant;
    int64_t grid;   /* blocks, or threads on the CPU */
    int block_size; /* threads in each */
    bool reads_scratch;
    bool needs_zero_ticket;
    union {
        jf_common_arguments common;
#define KERNEL(...)
#define PLANNED(kind, word, ...) jf_##word##_arguments of_##word;
#include "kernel/catalog_rows.h"
        jf_seams_arguments of_seams;
        jf_keys_arguments of_keys;
        jf_cpu_arguments of_cpu;
    } arguments;
} jf_step;

enum {
    /* Each round of partials is at least four times shorter than the one before. */
    JF_MOST_STEPS = 34,
    /* Of every offset into the scratch. It starts with this many bytes that are never given out,
     * whose first word is the ticket of the rows kernel. */
    JF_SCRATCH_ALIGNMENT = 256
};

/* What comes before the fold of a job whose keys are sorted. Here and in the plan's problem, what
 * the sort writes is an offset into the scratch. */
typedef struct jf_sorting {
    jf_problem keyed; /* as it was given */
    bool makes_keys;  /* in the scratch too, before they are sorted */
    int moved_input;  /* whose values the sort moves; -1 if it leaves a permutation */
    jf_sort sort;
    void *room;
} jf_sorting;

typedef struct jf_steps {
    bool sorts;
    jf_sorting sorting;
    jf_problem problem; /* as rewritten */
    jf_plan summary;    /* of the step that reads the problem's source, and of the whole */
    /* Of a first step by the short or the boxes kernel. A short group is one line. */
    jf_index_map lines;
    union {
        jf_position_table table;
        jf_index_map positions;
    };
    size_t scratch_size; /* which the CPU finds for itself, and so leaves out of the summary */
    /* The part of the scratch that must be zero before the first step. A scan's header starts
     * it. */
    size_t zeroes_at, zeroes_size;
    size_t count;
    jf_step items[JF_MOST_STEPS];
} jf_steps;

jf_divisor jf_divisor_of(int64_t value);

/* A problem with no outputs gets no steps, but its summary names a kernel. */
jf_status jf_make_plan(const jf_problem *problem, const jf_tuning *tuning,
                       const jf_machine *machine, jf_steps *plan);

/* A bit for the kind of each step's kernel. */
unsigned jf_kinds_in(const jf_steps *plan);

#endif
