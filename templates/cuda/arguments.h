/* What the host passes to the rows kernel. Both sides compile this one file. */
#ifndef JF_TEMPLATES_CUDA_ARGUMENTS_H
#define JF_TEMPLATES_CUDA_ARGUMENTS_H

enum {
    JF_WARP_SIZE = 32,
    JF_KERNEL_MAX_INPUTS = 8,
    JF_KERNEL_MAX_DIMS = 8
};

/* What a block does with the fold of its piece. */
typedef enum jf_handover {
    JF_HANDOVER_NONE,  /* it is the only block, and writes the sink */
    JF_HANDOVER_LEAVE, /* it stores a partial, for a later launch */
    JF_HANDOVER_LAST,  /* it stores a partial, and the last block to do so folds them all */
    JF_HANDOVER_ATOMIC /* it combines into partials[0], which the last block then passes on */
} jf_handover;

typedef struct jf_rows_arguments {
    /* The source: `length` accumulators or, if that pointer is null, mapped inputs. */
    const char *inputs[JF_KERNEL_MAX_INPUTS];
    const void *accumulators;
    long long first; /* position of the first element in the inputs */
    long long length;
    unsigned prefetching_blocks; /* those that can start while the launch ahead is ending */

    /* Elements for each warp, and partials for each warp of the last block, as powers of two. */
    int span_shift;
    int last_span_shift;
    void *partials;
    unsigned *ticket; /* zero between launches */
    jf_handover handover;

    /* The sink: an accumulator, or the finished result of a group of `group_length` elements. */
    int finishes;
    int has_init;
    void *sink;
    long long group_length;
} jf_rows_arguments;

/* An axis, with the means to divide by its extent: for p < 2^62,
 * p / extent = (high 64 bits of 4p * multiplier) >> shift. */
typedef struct jf_kernel_axis {
    long long extent;
    unsigned long long multiplier;
    int shift;
    long long strides[JF_KERNEL_MAX_INPUTS];
} jf_kernel_axis;

/* The layout of inputs that are not simply contiguous, outermost axis first. */
typedef struct jf_kernel_layout {
    int ndim;
    jf_kernel_axis axes[JF_KERNEL_MAX_DIMS];
} jf_kernel_layout;

#endif
