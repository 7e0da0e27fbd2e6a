/* Threads that last for one call. With no pool there is nothing to outlive a context or a fork. */
#ifndef JF_BASE_THREADS_H
#define JF_BASE_THREADS_H

#include <stddef.h>

enum {
    JF_MAX_THREADS = 1024
};

typedef void (*jf_thread_function)(void *argument);

/* The cores that this process may run on. */
size_t jf_core_count(void);

/* Calls `function` on up to `count` threads, this one included, and waits for them. Fewer may
 * start, so each call must take work until none is left. */
void jf_run_on_threads(size_t count, jf_thread_function function, void *argument);

/* The same for many short rounds, each of which would be over before new threads had started. */
typedef struct jf_pool jf_pool;

/* NULL, which is a pool of this thread alone, if there is no memory. */
jf_pool *jf_pool_start(size_t count);
void jf_pool_run(jf_pool *pool, jf_thread_function function, void *argument);
void jf_pool_stop(jf_pool *pool);

/* Calls `function` on a thread with a stack deep enough for a compiler, else on this one. */
void jf_run_on_deep_stack(jf_thread_function function, void *argument);

#endif
