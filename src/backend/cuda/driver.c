#include "backend/cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "base/forks.h"
#include "base/numbers.h"
#include "base/system.h"

_Static_assert(sizeof(void *) == 8, "device addresses are passed as pointers");

jf_cuda_driver jf_cuda;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static char why_absent[JF_MESSAGE_CAPACITY]; /* "" if it has started */

static void note_fork(void) {
    snprintf(why_absent, sizeof why_absent,
             "CUDA can't be used in a child that was forked after it started: fork first, or exec, "
             "or use the device 'cpu'");
}

static jf_status open_driver(void) {
    /* Never closed: the driver has exit handlers of its own. */
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (library == NULL)
        return jf_fail(JF_ERROR_NO_DEVICE, "there is no NVIDIA driver (%s)", dlerror());
#define BIND(member, symbol, parameters)                                                           \
    if (!jf_bind_symbol(library, #symbol, &jf_cuda.member))                                        \
        return jf_fail(JF_ERROR_NO_DEVICE,                                                         \
                       "the NVIDIA driver has no %s; CUDA 12 (driver 525) or later is needed",     \
                       #symbol);
    JF_CUDA_CALLS(BIND)
#define BIND_IF_THERE(member, symbol, parameters) jf_bind_symbol(library, #symbol, &jf_cuda.member);
    JF_CUDA_LATER_CALLS(BIND_IF_THERE)

    JF_TRY(jf_cuda_check(init(0), "starting the NVIDIA driver"));
    JF_TRY(jf_cuda_check(get_version(&jf_cuda.version), "asking for the driver's version"));
    return pthread_atfork(NULL, NULL, note_fork) == 0 ? JF_OK : jf_out_of_memory();
}

static void start_once(void) {
    jf_hold_off_forks();
    if (open_driver() != JF_OK)
        snprintf(why_absent, sizeof why_absent, "%s", jf_last_error());
    jf_allow_forks();
}

jf_status jf_cuda_start(void) {
    pthread_once(&once, start_once);
    return why_absent[0] == '\0' ? JF_OK : jf_fail(JF_ERROR_NO_DEVICE, "%s", why_absent);
}

static bool is_lasting(int status) {
#define VALUE_OF(value, name) value,
    static const int lasting[] = {JF_CUDA_LASTING_ERRORS(VALUE_OF)};
    for (size_t k = 0; k < JF_COUNT_OF(lasting); k++)
        if (status == lasting[k])
            return true;
    return false;
}

jf_status jf_cuda_report(int status, const char *doing) {
    if (status == 0)
        return JF_OK;
    const char *name = NULL;
    const char *text = NULL;
    if (jf_cuda.error_name(status, &name) != 0 || jf_cuda.error_text(status, &text) != 0) {
        name = "CUDA error";
        text = "the driver has no words for it";
    }
    if (is_lasting(status))
        return jf_fail(JF_ERROR_DEVICE_LOST,
                       "%s: %s (%s, %d); the device is lost until this process ends", doing, text,
                       name, status);
    return jf_fail(status == JF_CUDA_OUT_OF_MEMORY ? JF_ERROR_MEMORY : JF_ERROR_DEVICE,
                   "%s: %s (%s, %d)", doing, text, name, status);
}
