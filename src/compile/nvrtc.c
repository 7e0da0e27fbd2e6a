#include "compile/nvrtc.h"

#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/forks.h"
#include "base/numbers.h"
#include "base/threads.h"
#include "compile/nvrtc_library.h"

/* Contraction is off so that bits match the CPU's. Diagnostic 940 is a missing `return`. */
const char *const jf_nvrtc_flags[] = {"-std=c++17",      "--fmad=false",     "--device-int128",
                                      "-default-device", "--diag-error=940", NULL};

/* These change no code, so they stay out of the cache key. Older versions refuse them. */
static const struct {
    int since_major, since_minor;
    const char *flag;
} optional_flags[] = {
    {12, 4, "-minimal"},                   /* skips declarations that we never use */
    {12, 4, "--modify-stack-limit=false"}, /* we bring a deep stack of our own */
    {12, 9, "--no-cache"},                 /* its own cache would start the driver */
};

/* ---- Some versions leave signal handlers and the locale changed; this puts them back. ---- */

static const int DISTURBED_SIGNALS[] = {SIGINT, SIGTERM, SIGXFSZ};

static struct {
    pthread_mutex_t lock;
    int compiles; /* under way; the first saves, and the last restores */
    struct sigaction actions[JF_COUNT_OF(DISTURBED_SIGNALS)];
    char locale[512];
} host = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void save_host_state(void) {
    pthread_mutex_lock(&host.lock);
    if (host.compiles++ == 0) {
        for (size_t k = 0; k < JF_COUNT_OF(DISTURBED_SIGNALS); k++)
            sigaction(DISTURBED_SIGNALS[k], NULL, &host.actions[k]);
        snprintf(host.locale, sizeof host.locale, "%s", setlocale(LC_ALL, NULL));
    }
    pthread_mutex_unlock(&host.lock);
}

/* NVRTC keeps a handler but not its flags, and sets the C locale. Any other change is the
 * program's own, made by another thread meanwhile. */
static void restore_host_state(void) {
    pthread_mutex_lock(&host.lock);
    if (--host.compiles == 0) {
        for (size_t k = 0; k < JF_COUNT_OF(DISTURBED_SIGNALS); k++) {
            struct sigaction now;
            sigaction(DISTURBED_SIGNALS[k], NULL, &now);
            if (now.sa_handler == host.actions[k].sa_handler)
                sigaction(DISTURBED_SIGNALS[k], &host.actions[k], NULL);
        }
        if (strcmp(host.locale, "C") != 0 && strcmp(setlocale(LC_ALL, NULL), "C") == 0)
            setlocale(LC_ALL, host.locale);
    }
    pthread_mutex_unlock(&host.lock);
}

/* ---- One compile ---- */

typedef struct compilation {
    jf_nvrtc nvrtc;
    jf_target target;
    const char *source;
    jf_text *code, *log;
    int result; /* NVRTC's own status */
} compilation;

static int compile_program(const compilation *work, jf_nvrtc_program program) {
    const jf_nvrtc *nvrtc = &work->nvrtc;
    char arch[sizeof work->target.name + 8];
    snprintf(arch, sizeof arch, "-arch=%s", work->target.name);
    const char *options[JF_COUNT_OF(jf_nvrtc_flags) + JF_COUNT_OF(optional_flags)] = {arch};
    int count = 1;
    for (const char *const *flag = jf_nvrtc_flags; *flag != NULL; flag++)
        options[count++] = *flag;
    for (size_t k = 0; k < JF_COUNT_OF(optional_flags); k++)
        if (nvrtc->major * 100 + nvrtc->minor >=
            optional_flags[k].since_major * 100 + optional_flags[k].since_minor)
            options[count++] = optional_flags[k].flag;
    return nvrtc->compile(program, count, options);
}

static int fetch(jf_nvrtc_program program, int (*get_size)(jf_nvrtc_program, size_t *),
                 int (*get)(jf_nvrtc_program, char *), jf_text *text) {
    size_t size = 0;
    const int result = get_size(program, &size);
    if (result != 0)
        return result;
    char *room = jf_text_extend(text, size);
    return room != NULL ? get(program, room) : JF_NVRTC_OUT_OF_MEMORY;
}

static void run_compilation(void *opaque) {
    compilation *work = opaque;
    const jf_nvrtc *nvrtc = &work->nvrtc;
    jf_nvrtc_program program = NULL;
    work->result = nvrtc->create(&program, work->source, "kernel.cu", 0, NULL, NULL);
    if (work->result != 0)
        return;
    work->result = compile_program(work, program);
    if (work->result != 0)
        fetch(program, nvrtc->log_size, nvrtc->log, work->log);
    else if (work->target.kind == JF_TARGET_PTX)
        work->result = fetch(program, nvrtc->ptx_size, nvrtc->ptx, work->code);
    else
        work->result = fetch(program, nvrtc->cubin_size, nvrtc->cubin, work->code);
    nvrtc->destroy(&program);
}

static jf_status report(const compilation *work) {
    const jf_nvrtc *nvrtc = &work->nvrtc;
    switch (work->result) {
    case 0:
        return JF_OK;
    case JF_NVRTC_COMPILATION_FAILED:
        return JF_ERROR_COMPILE;
    case JF_NVRTC_OUT_OF_MEMORY:
        return jf_out_of_memory();
    case JF_NVRTC_BUILTINS_FAILED:
        return jf_fail(JF_ERROR_NO_COMPILER,
                       "NVRTC can't open libnvrtc-builtins.so.%d.%d: put it beside libnvrtc",
                       nvrtc->major, nvrtc->minor);
    default:
        return jf_fail(JF_ERROR_NO_COMPILER, "NVRTC %d.%d failed with status %d: %s", nvrtc->major,
                       nvrtc->minor, work->result, jf_text_string(work->log));
    }
}

static jf_status compile(const char *source, const jf_target *target, jf_image *image,
                         jf_text *log) {
    compilation work = {.source = source, .code = &image->code, .log = log};
    JF_TRY(jf_nvrtc_for(target, &work.nvrtc, &work.target));
    snprintf(image->target, sizeof image->target, "%s", work.target.name);
    snprintf(image->compiler, sizeof image->compiler, "NVRTC %d.%d", work.nvrtc.major,
             work.nvrtc.minor);

    save_host_state();
    jf_run_on_deep_stack(run_compilation, &work);
    restore_host_state();
    return report(&work);
}

jf_status jf_compile_with_nvrtc(const char *source, const jf_target *target, jf_image *image,
                                jf_text *log) {
    jf_hold_off_forks();
    const jf_status status = compile(source, target, image, log);
    jf_allow_forks();
    return status;
}
