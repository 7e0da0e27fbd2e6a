/* The stand-in's modules and launches. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver.h"
#include "image.h"

enum {
    THREADS_PER_MULTIPROCESSOR = 1024
};

static int check_image(const sim_image *header) {
    const int capability = sim_control.capability;
    if (memcmp(header->magic, SIM_IMAGE_MAGIC, sizeof header->magic) != 0)
        return INVALID_IMAGE;
    if (header->arch > capability || (!header->is_ptx && header->arch / 10 != capability / 10))
        return NO_BINARY_FOR_GPU;
    return header->is_ptx && sim_control.refuses_ptx ? UNSUPPORTED_PTX : 0;
}

int cuModuleLoadData(void **module, const void *image) {
    ADMIT_CALL();
    __atomic_add_fetch(&sim_control.modules_offered, 1, __ATOMIC_RELAXED);
    sim_image header;
    memcpy(&header, image, sizeof header);
    if (check_image(&header) != 0)
        return check_image(&header);

    char path[] = "/tmp/jitfold-sim-module-XXXXXX";
    const int descriptor = mkstemp(path);
    if (descriptor < 0 ||
        write(descriptor, (const char *)image + sizeof header, header.size) != (ssize_t)header.size)
        sim_abort("can't write a module to /tmp");
    close(descriptor);
    *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    unlink(path);
    if (*module == NULL)
        return INVALID_IMAGE;
    sim_count_objects(1);
    return 0;
}

int cuModuleUnload(void *module) {
    dlclose(module);
    sim_count_objects(-1);
    return 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    ADMIT_CALL();
    *function = dlsym(module, "sim_entry");
    return dlsym(module, name) != NULL ? 0 : INVALID_VALUE;
}

int cuFuncGetAttribute(int *value, int attribute, void *function) {
    (void)function;
    *value = 32;
    return attribute == JF_CUDA_FUNCTION_REGISTERS ? sim_admit_call() : INVALID_VALUE;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *function, int block,
                                                size_t shared) {
    (void)function, (void)shared;
    *blocks = THREADS_PER_MULTIPROCESSOR / block;
    if (*blocks > sim_control.most_resident_blocks)
        *blocks = sim_control.most_resident_blocks;
    return sim_admit_call();
}

int cuOccupancyMaxPotentialBlockSize(int *grid, int *block, void *function,
                                     size_t (*shared_for)(int), size_t shared, int limit) {
    (void)function, (void)shared_for, (void)shared;
    *grid = sim_control.multiprocessors;
    *block = limit < sim_control.largest_advised_block ? limit : sim_control.largest_advised_block;
    return sim_admit_call();
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, const void **arguments, void **extra) {
    (void)stream;
    ADMIT_CALL();
    if (grid_x == 0 || grid_y * grid_z * block_y * block_z != 1 || block_x % 32 != 0 ||
        block_x > THREADS_PER_MULTIPROCESSOR || shared != 0 || extra != NULL)
        return INVALID_VALUE;
    sim_kernel kernel = NULL;
    memcpy(&kernel, &function, sizeof kernel);
    pthread_mutex_lock(&sim_lock);
    sim_control.launches++;
    sim_control.last_block_size = block_x;
    sim_run_grid(kernel, grid_x, block_x, arguments);
    pthread_mutex_unlock(&sim_lock);
    return 0;
}

int cuDriverGetVersion(int *version);

int cuLaunchKernelEx(const jf_cuda_launch *launch, void *function, const void **arguments,
                     void **extra) {
    int version = 0;
    cuDriverGetVersion(&version);
    if (sim_control.capability < 90 || (sim_control.is_capturing && version < 12030))
        return INVALID_VALUE;
    return cuLaunchKernel(function, launch->grid[0], launch->grid[1], launch->grid[2],
                          launch->block[0], launch->block[1], launch->block[2],
                          launch->shared_bytes, launch->stream, arguments, extra);
}
