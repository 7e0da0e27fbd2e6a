/* What the stand-in's driver and the kernels that it runs share. Valid as C and C++, and free of
 * system headers, as the kernels are. */
#ifndef JITFOLD_SIM_MACHINE_H
#define JITFOLD_SIM_MACHINE_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sim_index {
    unsigned x;
} sim_index;

extern sim_index threadIdx, blockIdx, blockDim, gridDim;

/* Every lane of the warp offers a word, and gets that of lane `source` or, from SIM_EVERY_LANE, a
 * bit for each word that is not zero. */
enum {
    SIM_EVERY_LANE = 32
};
unsigned long long sim_shuffle(unsigned long long word, unsigned source);
void sim_barrier(void);

/* Ends the process unless these bytes are aligned device memory. */
void sim_check_load(const void *address, unsigned long size);

typedef void (*sim_kernel)(const void **arguments);

/* Runs one launch to its end. One at a time. */
void sim_run_grid(sim_kernel kernel, unsigned grid, unsigned block, const void **arguments);

__attribute__((noreturn)) void sim_abort(const char *reason);

#ifdef __cplusplus
}
#endif

#endif
