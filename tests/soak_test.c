/* A million launches over eight threads and streams, each checked, in memory that stays flat. The
 * stand-in makes a few hundred. Nothing else may use the GPU meanwhile. */
#include <pthread.h>
#include <unistd.h>

#include "support/allocations.h"
#include "support/driver.h"

enum {
    THREADS = 8,
    LONGEST_BATCH = 1000,
    LONGEST_INPUT = 1 << 17
};

typedef struct worker {
    pthread_t thread;
    jf_reducer *sum;
    const void *ones;
    void *stream;
    int64_t *results;
    int64_t batches, batch_length, longest;
    int64_t right; /* launches whose result was */
} worker;

static int64_t length_of(const worker *own, int64_t launch) {
    return own->longest - launch * 7919 % own->longest;
}

static void *launch_batches(void *opaque) {
    worker *own = opaque;
    int64_t got[LONGEST_BATCH];
    for (int64_t batch = 0; batch < own->batches; batch++) {
        for (int64_t k = 0; k < own->batch_length; k++)
            if (fold(own->sum,
                     JOB(.init = &batch, .init_size = sizeof batch, .stream = own->stream,
                         .strategy = (jf_strategy)(k % 3)),
                     own->ones, length_of(own, k), own->results + k) != JF_OK)
                return NULL;
        if (jf_wait(context, own->stream) != JF_OK ||
            jf_copy(context, got, own->results, (size_t)own->batch_length * sizeof *got) != JF_OK)
            return NULL;
        for (int64_t k = 0; k < own->batch_length; k++)
            own->right += got[k] == batch + length_of(own, k);
    }
    return NULL;
}

static void run_workers(worker *workers, int64_t batches) {
    for (worker *each = workers; each < workers + THREADS; each++) {
        each->batches = batches;
        each->right = 0;
        assert_int_equal(pthread_create(&each->thread, NULL, launch_batches, each), 0);
    }
    for (worker *each = workers; each < workers + THREADS; each++)
        pthread_join(each->thread, NULL);
    for (worker *each = workers; each < workers + THREADS; each++)
        assert_int_equal(each->right, batches * each->batch_length);
}

/* What is in use: the library's allocations, and the stand-in's objects or else bytes. */
typedef struct usage {
    long allocations, objects, on_host, on_device;
} usage;

static usage measure(void) {
    usage found = {live_allocations, .objects = stand_in != NULL ? stand_in->live_objects : 0};
    if (stand_in != NULL)
        return found;
    size_t free_bytes = 0, all_bytes = 0;
    enter_device(0);
    assert_int_equal(driver()->measure_memory(&free_bytes, &all_bytes), 0);
    leave_device(0);
    found.on_device = (long)(all_bytes - free_bytes);
#ifndef __SANITIZE_ADDRESS__ /* which holds on to what the driver frees */
    char line[256] = "";
    FILE *pages = fopen("/proc/self/statm", "re");
    assert_true(pages != NULL && fgets(line, sizeof line, pages) != NULL && fclose(pages) == 0);
    found.on_host = strtol(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE);
#endif
    return found;
}

TEST(memory_stays_flat_over_many_launches) {
    const int64_t longest = stand_in != NULL ? 9000 : LONGEST_INPUT;
    const size_t size = LONGEST_INPUT * sizeof(int32_t);
    int32_t *ones = host_memory(size);
    for (size_t k = 0; k < LONGEST_INPUT; k++)
        ones[k] = 1;
    worker workers[THREADS];
    jf_reducer *sum = reducer_for(SPEC(.inputs = "i32 x", .op = "sum"));
    for (size_t k = 0; k < THREADS; k++)
        workers[k] = (worker){.sum = sum,
                              .ones = on_device(ones, size),
                              .stream = stream_on(0),
                              .results = on_device(ones, size),
                              .batch_length = stand_in != NULL ? 6 : LONGEST_BATCH,
                              .longest = longest};
    run_workers(workers, 2);
    const usage before = measure();
    run_workers(workers, stand_in != NULL ? 4 : 1000000 / THREADS / LONGEST_BATCH);
    const usage after = measure();
    for (size_t k = 0; k < THREADS; k++)
        driver()->destroy_stream(workers[k].stream);

    if (stand_in == NULL)
        print_message("grew by %ld bytes on the host, and %ld on the device\n",
                      after.on_host - before.on_host, after.on_device - before.on_device);
    assert_int_equal(after.allocations, before.allocations);
    assert_int_equal(after.objects, before.objects);
    assert_true(after.on_host - before.on_host < 4 << 20);
    assert_true(after.on_device - before.on_device < 16 << 20);
}

SUITE(soak, CASE(memory_stays_flat_over_many_launches))
