#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/numbers.h"

enum {
    WORKER_STACK_SIZE = 2 << 20,
    DEEP_STACK_SIZE = 64 << 20
};

typedef struct call {
    jf_thread_function function;
    void *argument;
} call;

static void *make_call(void *opaque) {
    const call *asked = opaque;
    asked->function(asked->argument);
    return NULL;
}

/* The program's signals are for its own threads. Faults stay unblocked, for its crash handlers. */
static void block_signals(sigset_t *before) {
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

static bool start_thread(pthread_t *thread, size_t stack_size, call *asked) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstacksize(&attributes, stack_size);
    sigset_t before;
    block_signals(&before);
    const bool started = pthread_create(thread, &attributes, make_call, asked) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

size_t jf_core_count(void) {
    cpu_set_t allowed;
    const long count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)JF_MAX(count, 1);
}

void jf_run_on_threads(size_t count, jf_thread_function function, void *argument) {
    call asked = {function, argument};
    pthread_t threads[JF_MAX_THREADS];
    size_t started = 0;
    while (started + 1 < JF_MIN(count, JF_MAX_THREADS) &&
           start_thread(&threads[started], WORKER_STACK_SIZE, &asked))
        started++;
    function(argument);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

void jf_run_on_deep_stack(jf_thread_function function, void *argument) {
    call asked = {function, argument};
    pthread_t thread;
    if (start_thread(&thread, DEEP_STACK_SIZE, &asked))
        pthread_join(thread, NULL);
    else
        function(argument);
}
