#include "support/driver.h"

#include <dlfcn.h>

static void bind(void *slot, const char *name) {
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
    memcpy(slot, (const void *)&address, sizeof address);
}

const driver_calls *driver(void) {
    static driver_calls calls;
    if (calls.retain != NULL)
        return &calls;
#define BIND(member, name) bind((void *)&calls.member, name)
    BIND(retain, "cuDevicePrimaryCtxRetain");
    BIND(release, "cuDevicePrimaryCtxRelease_v2");
    BIND(push, "cuCtxPushCurrent_v2");
    BIND(pop, "cuCtxPopCurrent_v2");
    BIND(current, "cuCtxGetCurrent");
    BIND(create_stream, "cuStreamCreate");
    BIND(destroy_stream, "cuStreamDestroy_v2");
    BIND(allocate_pinned, "cuMemAllocHost_v2");
    BIND(free_pinned, "cuMemFreeHost");
    BIND(measure_memory, "cuMemGetInfo_v2");
    BIND(swap_capture_mode, "cuThreadExchangeStreamCaptureMode");
    BIND(begin_capture, "cuStreamBeginCapture_v2");
    BIND(end_capture, "cuStreamEndCapture");
    BIND(instantiate, "cuGraphInstantiateWithFlags");
    BIND(launch_graph, "cuGraphLaunch");
    BIND(reserve, "cuMemAddressReserve");
    BIND(free_reservation, "cuMemAddressFree");
    BIND(create_memory, "cuMemCreate");
    BIND(map, "cuMemMap");
    BIND(set_access, "cuMemSetAccess");
    BIND(get_resource, "cuDeviceGetDevResource");
    BIND(describe_resources, "cuDevResourceGenerateDesc");
    BIND(create_green_context, "cuGreenCtxCreate");
    BIND(create_green_stream, "cuGreenCtxStreamCreate");
    return &calls;
}

void enter_device(int device) {
    void *primary = NULL;
    assert_int_equal(driver()->retain(&primary, device), 0);
    assert_int_equal(driver()->push(primary), 0);
}

void leave_device(int device) {
    void *primary = NULL;
    assert_int_equal(driver()->pop(&primary), 0);
    assert_int_equal(driver()->release(device), 0);
}

void *stream_on(int device) {
    void *stream = NULL;
    enter_device(device);
    assert_int_equal(driver()->create_stream(&stream, 1), 0);
    leave_device(device);
    return stream;
}
