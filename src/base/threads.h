/* Threads that last for one call. With no pool there is nothing to outlive a context or a fork. */
#ifndef JF_BASE_THREADS_H
#define JF_BASE_THREADS_H

#include <stdatomic.h>
#include <stddef.h>

#include "base/error.h"

enum {
    JF_MAX_THREADS = 1024
};

typedef void (*jf_thread_function)(void *argument);

/* The cores that this process may run on. */
size_t jf_core_count(void);

/* Calls `function` on up to `count` threads, this one included, and waits for them. Fewer may
 * start, so each call must take work until none is left. */
void jf_run_on_threads(size_t count, jf_thread_function function, void *argument);

/* The first failure among those threads, since a thread's message ends with it. Starts zeroed. */
typedef struct jf_first_failure {
    atomic_int status;
    char message[JF_MESSAGE_CAPACITY];
} jf_first_failure;

/* Keeps this thread's status and message, if they are of the first failure. */
void jf_note_status(jf_first_failure *first, jf_status status);

/* Once the threads have ended: makes any failure this thread's. */
jf_status jf_take_failure(const jf_first_failure *first);

/* As jf_run_on_threads, for many short rounds, each of which would be over before new threads had
 * started. */
typedef struct jf_pool jf_pool;

/* NULL, which is a pool of this thread alone, if there is no memory. */
jf_pool *jf_pool_start(size_t count);
void jf_pool_run(jf_pool *pool, jf_thread_function function, void *argument);
void jf_pool_stop(jf_pool *pool);

/* Calls `function` on a thread with a stack deep enough for a compiler, else on this one. */
void jf_run_on_deep_stack(jf_thread_function function, void *argument);

#endif
