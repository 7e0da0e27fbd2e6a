/* Device memory, for programs that include no CUDA header. */
#include "api/context.h"

/* Makes one call of the back end, with the device entered. */
#define RETURN_ON_DEVICE(context, call, ...)                                                       \
    do {                                                                                           \
        jf_device *device = (context)->device;                                                     \
        JF_TRY(device->backend->enter(device));                                                    \
        const jf_status status = device->backend->call(device, __VA_ARGS__);                       \
        device->backend->leave(device);                                                            \
        return status;                                                                             \
    } while (0)

jf_status jf_alloc(jf_context *context, size_t size, void **memory) {
    JF_REQUIRE(memory);
    *memory = NULL;
    JF_REQUIRE(context);
    if (size == 0)
        return JF_OK;
    RETURN_ON_DEVICE(context, alloc, size, memory);
}

jf_status jf_free(jf_context *context, void *memory) {
    if (memory == NULL)
        return JF_OK;
    JF_REQUIRE(context);
    jf_device *device = context->device;
    JF_TRY(device->backend->enter(device));
    device->backend->wait_for_all(device); /* the driver may, but does not promise to */
    const jf_status status = device->backend->free(device, memory, JF_OK);
    device->backend->leave(device);
    return status;
}

jf_status jf_copy(jf_context *context, void *to, const void *from, size_t size) {
    JF_REQUIRE(context);
    if (size == 0)
        return JF_OK;
    JF_REQUIRE(to);
    JF_REQUIRE(from);
    RETURN_ON_DEVICE(context, copy, to, from, size, NULL);
}

jf_status jf_wait(jf_context *context, void *stream) {
    JF_REQUIRE(context);
    jf_device *device = context->device;
    JF_TRY(device->backend->enter(device));
    jf_status status = device->backend->wait(device, stream);
    if (status == JF_OK)
        status = device->backend->take_fault(device, stream);
    device->backend->leave(device);
    return status;
}

jf_status jf_poll(jf_context *context, void *stream) {
    JF_REQUIRE(context);
    return context->device->backend->poll(context->device, stream);
}
