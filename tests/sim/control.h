/* A stand-in for libcuda and libnvrtc, so that the real kernels and launch code run with no GPU.
 *
 * Its NVRTC builds the generated CUDA source with the host's C++ compiler. Its driver runs each
 * block's threads as fibers, which meet at shuffles and barriers, and takes blocks and warps in a
 * shuffled order. It finds wrong trees, bad accesses and missing barriers. It knows nothing of
 * inline PTX, memory ordering or asynchrony, so it never replaces a run on real hardware.
 *
 * Tests steer and watch it through the variable `sim_control`, which they find with dlsym. */
#ifndef JITFOLD_SIM_CONTROL_H
#define JITFOLD_SIM_CONTROL_H

#include <stdbool.h>

typedef struct sim_controls {
    int device_count;
    int capability; /* such as 90 */
    int multiprocessors;
    int most_resident_blocks; /* on each of them */
    int largest_advised_block;
    long largest_allocation; /* bytes */
    bool refuses_ptx;
    bool is_capturing;
    bool keeps_managed_memory; /* from the host while a kernel runs, as under WSL2 */
    bool has_peer_access;
    bool makes_green_streams;
    /* If not 0, device memory belongs to no context, and shows as reservations of this size. */
    long reservation_size;

    /* Counts down with each call that acquires or does something; the call that reaches zero
     * fails with `injected_status`. If that is 700, a bad access, so do all after it. */
    long calls_until_failure;
    int injected_status;
    bool is_lost;

    long live_objects; /* allocations, events, modules, streams and retained contexts */
    long modules_offered;
    long launches;
    long stream_waits, whole_device_waits;
    unsigned last_block_size;
} sim_controls;

#endif
