/* The stand-in's memory is the host's, of the exact size, so that AddressSanitizer guards it. */
#include <stdlib.h>
#include <string.h>

#include "driver.h"

enum {
    ALIGNMENT = 256
};

typedef struct allocation {
    struct allocation *next;
    char *start;
    size_t size;
    unsigned type;
    int device;
} allocation;

static allocation *allocations;

/* The caller holds sim_lock. */
static allocation **find(const void *address) {
    allocation **link = &allocations;
    while (*link != NULL && (uintptr_t)address - (uintptr_t)(*link)->start >= (*link)->size)
        link = &(*link)->next;
    return link;
}

static bool is_accessible(const allocation *found) {
    return found->device == sim_current_device() || sim_control.has_peer_access;
}

void sim_check_load(const void *address, unsigned long size) {
    const allocation *found = *find(address);
    if (found == NULL || !is_accessible(found) ||
        (const char *)address + size > found->start + found->size)
        sim_abort("a load from outside this device's memory");
    if ((uintptr_t)address % size != 0)
        sim_abort("a misaligned load");
}

static int allocate(void **memory, size_t size, unsigned type) {
    ADMIT_CALL();
    if (sim_control.is_capturing)
        sim_abort("allocating spoils a capture");
    if (size == 0)
        return INVALID_VALUE;
    allocation *made = malloc(sizeof *made);
    if (made == NULL || size > (size_t)sim_control.largest_allocation ||
        posix_memalign(memory, ALIGNMENT, size) != 0) {
        free(made);
        return JF_CUDA_OUT_OF_MEMORY;
    }
    memset(*memory, 0xa5, size);
    pthread_mutex_lock(&sim_lock);
    *made = (allocation){allocations, *memory, size, type, sim_current_device()};
    allocations = made;
    pthread_mutex_unlock(&sim_lock);
    sim_count_objects(1);
    return 0;
}

static int release(void *memory, unsigned type) {
    pthread_mutex_lock(&sim_lock);
    allocation **link = find(memory);
    allocation *found = *link;
    const bool is_valid = found != NULL && found->start == memory && found->type == type;
    if (is_valid)
        *link = found->next;
    pthread_mutex_unlock(&sim_lock);
    if (!is_valid)
        return INVALID_VALUE;
    free(found->start);
    free(found);
    sim_count_objects(-1);
    return sim_control.is_lost ? ILLEGAL_ADDRESS : 0;
}

int cuMemAlloc_v2(void **memory, size_t size) {
    return allocate(memory, size, JF_CUDA_MEMORY_TYPE_DEVICE);
}

int cuMemAllocHost_v2(void **memory, size_t size) {
    return allocate(memory, size, JF_CUDA_MEMORY_TYPE_PINNED);
}

int cuMemFree_v2(void *memory) {
    return release(memory, JF_CUDA_MEMORY_TYPE_DEVICE);
}

int cuMemFreeHost(void *memory) {
    return release(memory, JF_CUDA_MEMORY_TYPE_PINNED);
}

int cuMemcpyAsync(void *to, const void *from, size_t size, void *stream) {
    (void)stream;
    ADMIT_CALL();
    memcpy(to, from, size);
    return 0;
}

int cuMemsetD32Async(void *to, unsigned value, size_t count, void *stream) {
    (void)stream;
    ADMIT_CALL();
    for (size_t k = 0; k < count; k++)
        ((unsigned *)to)[k] = value;
    return 0;
}

static void write_attribute(const allocation *found, int attribute, const void *address,
                            void *value) {
    const size_t step =
        sim_control.reservation_size > 0 ? (size_t)sim_control.reservation_size : found->size;
    const size_t start = (size_t)((const char *)address - found->start) / step * step;
    if (attribute == JF_CUDA_POINTER_CONTEXT)
        *(const void **)value = sim_control.reservation_size > 0 ? NULL : found;
    else if (attribute == JF_CUDA_POINTER_ACCESS)
        *(unsigned *)value = is_accessible(found) ? 3 : 0;
    else if (attribute == JF_CUDA_POINTER_MEMORY_TYPE)
        *(unsigned *)value = found->type;
    else if (attribute == JF_CUDA_POINTER_ORDINAL)
        *(int *)value = found->device;
    else if (attribute == JF_CUDA_POINTER_DEVICE_ADDRESS)
        *(uintptr_t *)value = (uintptr_t)address;
    else if (attribute == JF_CUDA_POINTER_RANGE_START)
        *(uintptr_t *)value = (uintptr_t)found->start + start;
    else if (attribute == JF_CUDA_POINTER_RANGE_SIZE)
        *(size_t *)value = found->size - start < step ? found->size - start : step;
}

int cuPointerGetAttributes(unsigned count, int *attributes, void **values, const void *address) {
    ADMIT_CALL();
    pthread_mutex_lock(&sim_lock);
    const allocation *found = *find(address);
    for (unsigned k = 0; found != NULL && k < count; k++)
        write_attribute(found, attributes[k], address, values[k]);
    pthread_mutex_unlock(&sim_lock);
    return 0;
}
