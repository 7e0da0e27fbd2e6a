#include "run/prepare.h"

#include "base/numbers.h"
#include "base/threads.h"

typedef struct loading {
    jf_kernel_set *kernels;
    jf_variant variants[JF_KERNEL_KIND_COUNT];
    size_t count;
    atomic_size_t taken;
    jf_first_failure failure;
} loading;

static jf_status load_while_any_are_left(loading *work) {
    void *kernel = NULL;
    for (size_t k = 0; work->failure.status == JF_OK && (k = work->taken++) < work->count;)
        JF_TRY(jf_get_kernel(work->kernels, work->variants[k], &kernel));
    return JF_OK;
}

static void load_on_this_thread(void *opaque) {
    loading *work = opaque;
    jf_device *device = work->kernels->store->loader.device;
    jf_status status = device->backend->enter(device);
    if (status == JF_OK) {
        status = load_while_any_are_left(work);
        device->backend->leave(device);
    }
    jf_note_status(&work->failure, status);
}

jf_status jf_load_kernels(jf_kernel_set *kernels, unsigned kinds, int block_size) {
    loading work = {.kernels = kernels};
    for (jf_kernel_kind kind = JF_KERNEL_KIND_COUNT; kind-- > 0;) {
        const jf_variant variant = jf_variant_for(&kernels->tuning, kind, block_size);
        if ((kinds >> kind & 1) != 0 && !jf_has_kernel(kernels, variant))
            work.variants[work.count++] = variant;
    }
    const size_t threads = JF_MIN(work.count, kernels->store->loader.device->threads);
    jf_run_on_threads(JF_MAX(threads, 1), load_on_this_thread, &work);
    return jf_take_failure(&work.failure);
}
