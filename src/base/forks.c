#include "base/forks.h"

#include <pthread.h>

/* A fork is the writer, and must not starve while threads take turns at compiling. */
static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local int holds;

static void before_fork(void) {
    if (holds == 0)
        pthread_rwlock_wrlock(&lock);
}

static void in_parent(void) {
    if (holds == 0)
        pthread_rwlock_unlock(&lock);
}

/* The lock knows its holders by thread ids, which the child does not have. */
static void in_child(void) {
    lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    if (holds > 0)
        pthread_rwlock_rdlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

void jf_hold_off_forks(void) {
    if (holds++ == 0)
        pthread_rwlock_rdlock(&lock);
}

void jf_allow_forks(void) {
    if (--holds == 0)
        pthread_rwlock_unlock(&lock);
}
