/* The CUDA driver, opened at run time. The prototypes and constants are our own, so that no header
 * is needed. Device addresses are plain pointers here, which on 64-bit systems is the same ABI.
 * tests/declarations.cpp checks all of this against cuda.h. */
#ifndef JF_BACKEND_CUDA_DRIVER_H
#define JF_BACKEND_CUDA_DRIVER_H

#include <stdbool.h>

#include "base/error.h"

/* X(ours, value, its name in cuda.h). */
#define JF_CUDA_CONSTANTS(X)                                                                       \
    X(JF_CUDA_OUT_OF_MEMORY, 2, CUDA_ERROR_OUT_OF_MEMORY)                                          \
    X(JF_CUDA_DEVICE_MULTIPROCESSORS, 16, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                \
    X(JF_CUDA_DEVICE_THREADS_PER_MULTIPROCESSOR, 39,                                               \
      CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)                                          \
    X(JF_CUDA_DEVICE_CAPABILITY_MAJOR, 75, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)           \
    X(JF_CUDA_DEVICE_CAPABILITY_MINOR, 76, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)           \
    X(JF_CUDA_DEVICE_READS_PAGEABLE_MEMORY, 88, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)        \
    X(JF_CUDA_DEVICE_SHARES_MANAGED_MEMORY, 89, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)     \
    X(JF_CUDA_FUNCTION_REGISTERS, 4, CU_FUNC_ATTRIBUTE_NUM_REGS)                                   \
    X(JF_CUDA_POINTER_CONTEXT, 1, CU_POINTER_ATTRIBUTE_CONTEXT)                                    \
    X(JF_CUDA_POINTER_MEMORY_TYPE, 2, CU_POINTER_ATTRIBUTE_MEMORY_TYPE)                            \
    X(JF_CUDA_POINTER_DEVICE_ADDRESS, 3, CU_POINTER_ATTRIBUTE_DEVICE_POINTER)                      \
    X(JF_CUDA_POINTER_IS_MANAGED, 8, CU_POINTER_ATTRIBUTE_IS_MANAGED)                              \
    X(JF_CUDA_POINTER_ORDINAL, 9, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)                             \
    X(JF_CUDA_POINTER_RANGE_START, 11, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR)                      \
    X(JF_CUDA_POINTER_RANGE_SIZE, 12, CU_POINTER_ATTRIBUTE_RANGE_SIZE)                             \
    X(JF_CUDA_POINTER_ACCESS, 16, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS)                               \
    X(JF_CUDA_MEMORY_TYPE_PINNED, 1, CU_MEMORYTYPE_HOST)                                           \
    X(JF_CUDA_MEMORY_TYPE_DEVICE, 2, CU_MEMORYTYPE_DEVICE)                                         \
    X(JF_CUDA_STREAM_NON_BLOCKING, 1, CU_STREAM_NON_BLOCKING)                                      \
    X(JF_CUDA_CAPTURE_MODE_RELAXED, 2, CU_STREAM_CAPTURE_MODE_RELAXED)                             \
    X(JF_CUDA_EVENT_WITHOUT_TIMING, 2, CU_EVENT_DISABLE_TIMING)                                    \
    X(JF_CUDA_LAUNCH_MAY_START_EARLY, 6, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)

enum {
#define JF_DECLARE_CONSTANT(ours, value, theirs) ours = value,
    JF_CUDA_CONSTANTS(JF_DECLARE_CONSTANT)
#undef JF_DECLARE_CONSTANT
};

/* X(value, its name in cuda.h). After one of these the driver refuses all until the process
 * ends. */
#define JF_CUDA_LASTING_ERRORS(X)                                                                  \
    X(226, CUDA_ERROR_CONTAINED)                                                                   \
    X(700, CUDA_ERROR_ILLEGAL_ADDRESS)                                                             \
    X(702, CUDA_ERROR_LAUNCH_TIMEOUT)                                                              \
    X(710, CUDA_ERROR_ASSERT)                                                                      \
    X(714, CUDA_ERROR_HARDWARE_STACK_ERROR)                                                        \
    X(715, CUDA_ERROR_ILLEGAL_INSTRUCTION)                                                         \
    X(716, CUDA_ERROR_MISALIGNED_ADDRESS)                                                          \
    X(717, CUDA_ERROR_INVALID_ADDRESS_SPACE)                                                       \
    X(718, CUDA_ERROR_INVALID_PC)                                                                  \
    X(719, CUDA_ERROR_LAUNCH_FAILED)                                                               \
    X(721, CUDA_ERROR_TENSOR_MEMORY_LEAK)                                                          \
    X(810, CUDA_ERROR_MPS_CLIENT_TERMINATED)                                                       \
    X(911, CUDA_ERROR_EXTERNAL_DEVICE)

typedef struct jf_cuda_launch_attribute {
    int id;
    union {
        int flag;
        uint64_t room[8];
    } value;
} jf_cuda_launch_attribute;

typedef struct jf_cuda_launch {
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    void *stream;
    const jf_cuda_launch_attribute *attributes;
    unsigned attribute_count;
} jf_cuda_launch;

/* X(member, symbol, parameters); each returns a status. Symbols are spelled in full, because a
 * bare name such as cuMemAlloc gives a 32-bit ABI. All of them are in every CUDA 12 driver. */
#define JF_CUDA_CALLS(X)                                                                           \
    X(init, cuInit, (unsigned flags))                                                              \
    X(get_version, cuDriverGetVersion, (int *version))                                             \
    X(error_name, cuGetErrorName, (int status, const char **name))                                 \
    X(error_text, cuGetErrorString, (int status, const char **text))                               \
    X(count_devices, cuDeviceGetCount, (int *count))                                               \
    X(get_device, cuDeviceGet, (int *device, int ordinal))                                         \
    X(device_name, cuDeviceGetName, (char *name, int size, int device))                            \
    X(device_memory, cuDeviceTotalMem_v2, (size_t * bytes, int device))                            \
    X(device_attribute, cuDeviceGetAttribute, (int *value, int attribute, int device))             \
    X(retain_context, cuDevicePrimaryCtxRetain, (void **context, int device))                      \
    X(release_context, cuDevicePrimaryCtxRelease_v2, (int device))                                 \
    X(push_context, cuCtxPushCurrent_v2, (void *context))                                          \
    X(pop_context, cuCtxPopCurrent_v2, (void **context))                                           \
    X(context_device, cuCtxGetDevice, (int *device))                                               \
    X(wait_context, cuCtxSynchronize, (void))                                                      \
    X(alloc, cuMemAlloc_v2, (void **memory, size_t size))                                          \
    X(free, cuMemFree_v2, (void *memory))                                                          \
    X(alloc_pinned, cuMemAllocHost_v2, (void **memory, size_t size))                               \
    X(free_pinned, cuMemFreeHost, (void *memory))                                                  \
    X(copy, cuMemcpyAsync, (void *to, const void *from, size_t size, void *stream))                \
    X(set_words, cuMemsetD32Async, (void *to, unsigned value, size_t count, void *stream))         \
    X(pointer_attributes, cuPointerGetAttributes,                                                  \
      (unsigned count, int *attributes, void **values, const void *address))                       \
    X(wait_stream, cuStreamSynchronize, (void *stream))                                            \
    X(create_stream, cuStreamCreate, (void **stream, unsigned flags))                              \
    X(destroy_stream, cuStreamDestroy_v2, (void *stream))                                          \
    X(follow_event, cuStreamWaitEvent, (void *stream, void *event, unsigned flags))                \
    X(stream_id, cuStreamGetId, (void *stream, unsigned long long *id))                            \
    X(stream_context, cuStreamGetCtx, (void *stream, void **context))                              \
    X(is_capturing, cuStreamIsCapturing, (void *stream, int *status))                              \
    X(swap_capture_mode, cuThreadExchangeStreamCaptureMode, (int *mode))                           \
    X(create_event, cuEventCreate, (void **event, unsigned flags))                                 \
    X(destroy_event, cuEventDestroy_v2, (void *event))                                             \
    X(record_event, cuEventRecord, (void *event, void *stream))                                    \
    X(wait_event, cuEventSynchronize, (void *event))                                               \
    X(query_event, cuEventQuery, (void *event))                                                    \
    X(load_module, cuModuleLoadData, (void **module, const void *image))                           \
    X(unload_module, cuModuleUnload, (void *module))                                               \
    X(get_function, cuModuleGetFunction, (void **function, void *module, const char *name))        \
    X(function_attribute, cuFuncGetAttribute, (int *value, int attribute, void *function))         \
    X(best_block_size, cuOccupancyMaxPotentialBlockSize,                                           \
      (int *grid, int *block, void *function, size_t (*shared_for)(int), size_t shared,            \
       int limit))                                                                                 \
    X(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor,                                \
      (int *blocks, void *function, int block, size_t shared))                                     \
    X(launch, cuLaunchKernel,                                                                      \
      (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,        \
       unsigned block_y, unsigned block_z, unsigned shared, void *stream, const void **arguments,  \
       void **extra))                                                                              \
    X(launch_with, cuLaunchKernelEx,                                                               \
      (const jf_cuda_launch *launch, void *function, const void **arguments, void **extra))

/* The same, for those that an older driver lacks, which are then NULL. */
#define JF_CUDA_LATER_CALLS(X)                                                                     \
    X(stream_green_context, cuStreamGetGreenCtx, (void *stream, void **green))

typedef struct jf_cuda_driver {
#define JF_DECLARE_CALL(member, symbol, parameters) int(*member) parameters;
    JF_CUDA_CALLS(JF_DECLARE_CALL)
    JF_CUDA_LATER_CALLS(JF_DECLARE_CALL)
#undef JF_DECLARE_CALL
    int version; /* such as 13000 */
} jf_cuda_driver;

/* Filled in by the first jf_cuda_start that succeeds, and constant afterwards. */
extern jf_cuda_driver jf_cuda;

/* Opens and initialises the driver, once. JF_ERROR_NO_DEVICE says why it can't be had, which in a
 * forked child it never can. */
jf_status jf_cuda_start(void);

/* Turns a driver status into ours, with a message that starts with `doing`. */
jf_status jf_cuda_report(int status, const char *doing);
#define jf_cuda_check(call, doing) jf_cuda_report(jf_cuda.call, doing)

#endif
