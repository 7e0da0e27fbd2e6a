/* What the CPU and CUDA back ends have in common. They check no arguments: job/ has done that. */
#ifndef JF_BACKEND_BACKEND_H
#define JF_BACKEND_BACKEND_H

#include "backend/conveyor.h"
#include "backend/layout.h"
#include "compile/compile.h"
#include "prelude/cut.h"
#include "spec/fault.h"

#define JF_MOST_ELEMENTS ((int64_t)1 << 62)

enum {
    JF_LARGEST_HOST_SINK = 64 << 10 /* that a GPU writes without a copy on the device */
};

/* A pass folds each group of a cut, from mapped inputs or accumulators, into an accumulator or a
 * finished result. Any aligned power-of-two run is a subtree of the fixed order, so passes over
 * such runs leave a shorter problem of the same kind, and that is how every job is put together. */
typedef struct jf_pass {
    /* Where one column's positions lie and, if there are several, where the columns do. The last
     * view of `columns` gives a column's place among a segment's outputs. All is in the device's
     * memory. */
    const jf_layout *layout, *columns;
    jf_cut cut;

    /* The source is the cut's `length` positions or, of one segment and if that pointer is set,
     * `length` rows of accumulators that cover them. A row has one for each column, in an order
     * that is the back end's own. */
    const void *accumulators;
    int64_t length;

    /* The sink: a result for each group or, of one segment, a row of accumulators on the device. It
     * may be the source's first row. */
    void *sink;
    bool sink_is_on_host;
    bool finishes;

    /* A pass that waits fails if its data was at fault; one with its sink on the host must wait.
     * Any other on a GPU reports to `fault`, in pinned memory, or else to its stream. */
    bool waits;
    jf_fault *fault;

    /* Aligned, and never NULL but for an absent `init`. */
    const void *params;
    const void *init;

    void *stream;
    void *workspace;
    size_t workspace_size;
    int block_size;
    jf_strategy strategy;
} jf_pass;

static inline int64_t jf_output_count(const jf_pass *pass) {
    return pass->cut.segment_count * pass->cut.column_count;
}

/* One past the last segment gives the end. The host must be able to read any offsets. */
static inline int64_t jf_segment_start(const jf_cut *cut, int64_t segment) {
    if (cut->offset_size == 0)
        return segment < cut->segment_count ? segment * cut->every : cut->length;
    return cut->offset_size == sizeof(int32_t) ? ((const int32_t *)cut->offsets)[segment]
                                               : ((const int64_t *)cut->offsets)[segment];
}

/* Turns keys into the offsets and the order of a cut. All is in the device's memory. */
typedef struct jf_sort {
    const void *keys;
    jf_type key_type;
    int64_t count, group_count;
    int64_t *offsets;
    void *order;
    int order_size;
    void *stream;
    int64_t *stray; /* on the host, or NULL; gets 1 plus the place of a key past the last group */
} jf_sort;

/* What a device knows of an address. */
typedef struct jf_region {
    bool is_on_device;    /* the CPU's own memory counts, for the CPU */
    bool is_reachable;    /* by a kernel, through that very address */
    bool is_pinned;       /* host memory that the device can copy by itself */
    uintptr_t begin, end; /* of the allocation around it; both 0 if unknown */
    bool may_continue;    /* that is a reservation of addresses, and one array may span several */
} jf_region;

typedef struct jf_kernel_set jf_kernel_set;

typedef struct jf_backend {
    /* Every other call is made between these two, on one thread. `close` includes `leave`. */
    jf_status (*enter)(jf_device *device);
    void (*leave)(jf_device *device);
    void (*close)(jf_device *device, bool is_entered);

    jf_status (*alloc)(jf_device *device, size_t size, void **memory);
    /* Nothing in flight may still use the memory. */
    jf_status (*free)(jf_device *device, void *memory);
    jf_status (*copy)(jf_device *device, void *to, const void *from, size_t size, void *stream);
    jf_status (*wait)(jf_device *device, void *stream);
    /* For every stream, which spoils a capture on any of them. Reports nothing, since a device that
     * is lost can still free. */
    void (*wait_for_all)(jf_device *device);
    /* After a wait: fails once if a pass has reported a fault to that stream. */
    jf_status (*take_fault)(jf_device *device, void *stream);
    jf_status (*locate)(jf_device *device, const void *address, jf_region *region);

    jf_status (*load)(jf_device *device, jf_variant variant, const jf_image *image, void **kernel);
    void (*unload)(void *kernel, bool is_entered);

    /* Loads every kernel that a pass of this grouping can need, and describes this one. */
    jf_status (*prepare)(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass,
                         jf_grouping grouping, jf_plan *plan);
    /* A pass needs at least one output. A sort waits for its work, even if it fails. */
    jf_status (*run)(jf_device *device, jf_kernel_set *kernels, const jf_pass *pass);
    jf_status (*sort)(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort);

    const jf_conveyor_calls *conveyor;
} jf_backend;

/* The first member of each back end's own state. */
struct jf_device {
    const jf_backend *backend;
    jf_target target;
    jf_device_info info;
    size_t threads; /* the most that a pass on the CPU may use */
};

jf_status jf_cpu_open(size_t threads, jf_device **device);
void jf_cpu_describe(jf_device_info *info);

/* Without a working driver there are none, and this thread's error says why. */
int jf_cuda_count(void);
jf_status jf_cuda_open(int ordinal, jf_device **device);
jf_status jf_cuda_describe(int ordinal, jf_device_info *info, jf_target *target);

#endif
