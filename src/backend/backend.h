/* What the CPU and CUDA back ends have in common. They check only what needs a driver or a plan,
 * since src/api has done the rest, and choose nothing, since src/plan has. */
#ifndef JF_BACKEND_BACKEND_H
#define JF_BACKEND_BACKEND_H

#include "backend/fields.h"
#include "backend/staging.h"
#include "kernel/store.h"
#include "plan/plan.h"
#include "spec/fault.h"

enum {
    JF_LARGEST_HOST_SINK = 64 << 10 /* that a GPU writes without a copy on the device */
};

/* The memory and the stream that a plan runs with, besides its problem's inputs. */
typedef struct jf_bindings {
    const void *accumulators; /* on the device, if the problem has any; or a scan's carries */
    void *sink;               /* may be their first row */
    bool sink_is_on_host;
    const jf_fields *fields; /* on a GPU, and takes the results in place of the sink; or NULL */

    /* A run that waits fails if its data was at fault; one with its sink on the host must wait.
     * Any other on a GPU reports to `fault`, in pinned memory, or else to its stream. */
    bool waits;
    jf_fault *fault;

    /* Aligned, and never NULL but for an absent `init`. */
    const void *params;
    const void *init;

    void *stream;
    void *workspace;
    size_t workspace_size;
} jf_bindings;

/* What a device knows of an address. */
typedef struct jf_region {
    bool is_on_device;    /* the CPU's own memory counts, for the CPU */
    bool is_reachable;    /* by a kernel, through that very address */
    bool is_pinned;       /* host memory that the device can copy by itself */
    uintptr_t begin, end; /* of the allocation around it; both 0 if unknown */
    bool may_continue;    /* that is a reservation of addresses, and one array may span several */
} jf_region;

typedef struct jf_backend {
    /* Every other call is made between these two, on one thread. `close` includes `leave`. */
    jf_status (*enter)(jf_device *device);
    void (*leave)(jf_device *device);
    void (*close)(jf_device *device, bool is_entered);

    jf_status (*alloc)(jf_device *device, size_t size, void **memory);
    /* Nothing in flight may still use the memory. A failure `so_far` is returned with its message,
     * since it names the cause better than a free that fails after it. */
    jf_status (*free)(jf_device *device, void *memory, jf_status so_far);
    jf_status (*copy)(jf_device *device, void *to, const void *from, size_t size, void *stream);
    jf_status (*wait)(jf_device *device, void *stream);
    /* For every stream, which spoils a capture on any of them. Reports nothing, since a device that
     * is lost can still free. */
    void (*wait_for_all)(jf_device *device);
    /* After a wait: fails once if a run has reported a fault to that stream. */
    jf_status (*take_fault)(jf_device *device, void *stream);
    /* As jf_poll. It enters the device itself, and only if any job may have faulted. */
    jf_status (*poll)(jf_device *device, void *stream);
    jf_status (*locate)(jf_device *device, const void *address, jf_region *region);

    jf_status (*load)(jf_device *device, jf_variant variant, const jf_image *image, void **kernel);
    void (*unload)(void *kernel, bool is_entered);

    jf_kernel_limits (*measure)(const void *kernel);
    /* Makes sure that jobs which can fault need allocate nothing, as they can't while captured. */
    jf_status (*expect_faults)(jf_device *device);

    /* A plan needs at least one step. A sort waits for its work, even if it fails. Its `stray` is
     * NULL, or on the host, and gets 1 plus the place of a key past the last group. */
    jf_status (*run)(jf_device *device, jf_kernel_set *kernels, const jf_steps *plan,
                     const jf_bindings *bindings);
    jf_status (*sort)(jf_device *device, jf_kernel_set *kernels, const jf_sort *sort, void *stream,
                      int64_t *stray);

    const jf_staging_calls *staging;
} jf_backend;

/* The first member of each back end's own state. */
struct jf_device {
    const jf_backend *backend;
    jf_target target;
    jf_device_info info;
    bool is_host;             /* it is the CPU, and its memory is the host's */
    size_t threads;           /* the most of the CPU's that a call may use */
    jf_kernel_kind preferred; /* see jf_machine */
    size_t chunk_size;        /* bytes of input in each chunk of data that is not on the device */
};

jf_status jf_cpu_open(jf_device **device);
void jf_cpu_describe(jf_device_info *info);

/* Without a working driver there are none, and this thread's error says why. */
int jf_cuda_count(void);
jf_status jf_cuda_open(int ordinal, jf_device **device);
jf_status jf_cuda_describe(int ordinal, jf_device_info *info, jf_target *target);

#endif
