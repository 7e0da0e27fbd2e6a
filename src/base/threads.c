#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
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
    jf_kept_line *lines = NULL;
    jf_keep_lines(&lines);
    asked->function(asked->argument);
    jf_keep_lines(NULL);
    return lines;
}

static void join_thread(pthread_t thread) {
    void *lines = NULL;
    pthread_join(thread, &lines);
    jf_pass_on_lines(lines);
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
        join_thread(threads[--started]);
}

void jf_note_status(jf_first_failure *first, jf_status status) {
    if (status != JF_OK &&
        atomic_compare_exchange_strong(&first->status, &(int){JF_OK}, (int)status))
        snprintf(first->message, sizeof first->message, "%s", jf_last_error());
}

jf_status jf_take_failure(const jf_first_failure *first) {
    return first->status == JF_OK ? JF_OK : jf_fail((jf_status)first->status, "%s", first->message);
}

struct jf_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, is_idle;
    call serving, work; /* with no function, there is no round to join */
    size_t round, busy;
    bool is_dismissed;
    size_t started;
    pthread_t threads[];
};

static void serve(void *opaque) {
    jf_pool *pool = opaque;
    pthread_mutex_lock(&pool->lock);
    for (size_t served = 0; !pool->is_dismissed;) {
        const call work = pool->work;
        if (work.function == NULL || served == pool->round) {
            pthread_cond_wait(&pool->has_work, &pool->lock);
            continue;
        }
        served = pool->round;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        work.function(work.argument);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->is_idle);
    }
    pthread_mutex_unlock(&pool->lock);
}

jf_pool *jf_pool_start(size_t count) {
    jf_pool *pool = calloc(1, sizeof *pool + count * sizeof(pthread_t));
    if (pool == NULL)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->is_idle, NULL);
    pool->serving = (call){serve, pool};
    while (pool->started + 1 < count &&
           start_thread(&pool->threads[pool->started], WORKER_STACK_SIZE, &pool->serving))
        pool->started++;
    return pool;
}

/* Once this thread finds no work left, it waits only for those that have taken some. */
void jf_pool_run(jf_pool *pool, jf_thread_function function, void *argument) {
    if (pool == NULL) {
        function(argument);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->work = (call){function, argument};
    pool->round++;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->has_work);
    function(argument);
    pthread_mutex_lock(&pool->lock);
    pool->work.function = NULL;
    while (pool->busy > 0)
        pthread_cond_wait(&pool->is_idle, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void jf_pool_stop(jf_pool *pool) {
    if (pool == NULL)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_dismissed = true;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_broadcast(&pool->has_work);
    while (pool->started > 0)
        join_thread(pool->threads[--pool->started]);
    pthread_cond_destroy(&pool->is_idle);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void jf_run_on_deep_stack(jf_thread_function function, void *argument) {
    call asked = {function, argument};
    pthread_t thread;
    if (start_thread(&thread, DEEP_STACK_SIZE, &asked))
        join_thread(thread);
    else
        function(argument);
}
