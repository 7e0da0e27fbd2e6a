/* jitfold inside another program: threads, streams, graphs, fork, exit, locale and signals. */
#include <pthread.h>

#include "support/driver.h"
#include "support/process.h"

#define NEEDS_DRIVER()                                                                             \
    if (device_under_test == ON_CPU)                                                               \
    SKIP_BECAUSE("the CPU has no contexts or streams")

static int32_t *filled(int64_t count, int32_t value) {
    int32_t *values = host_memory((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = value;
    return values;
}

static jf_reducer *sum_of_i32(void) {
    return reducer_for(SPEC(.inputs = "i32 x", .op = "sum"));
}

/* cmocka's assertions are for the main thread, so the others only say whether all was well. */
static void run_threads(size_t count, void *(*function)(void *), void *argument) {
    pthread_t threads[16];
    size_t content = 0;
    for (size_t k = 0; k < count; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, function, argument), 0);
    for (size_t k = 0; k < count; k++) {
        void *answer = NULL;
        pthread_join(threads[k], &answer);
        content += answer != NULL;
    }
    assert_int_equal(content, count);
}

static void *sum_on_new_thread(void *sum) {
    void *current = &current;
    int mode = 0;
    int64_t got = 0;
    const jf_status status =
        jf_reduce(sum, (const void *[]){(int32_t[]){4, 5}}, 2, &got, sizeof got);
    return status == JF_OK && got == 9 && driver()->current(&current) == 0 && current == NULL &&
                   driver()->swap_capture_mode(&mode) == 0 && mode == 0
               ? sum
               : NULL;
}

TEST(a_thread_that_has_made_no_cuda_call_is_left_as_it_was) {
    NEEDS_DRIVER();
    driver();
    run_threads(1, sum_on_new_thread, sum_of_i32());
}

typedef struct crowd {
    jf_reducer *shared;
    jf_groups *groups;
    const int32_t *ones;
    int64_t count;
} crowd;

/* Shared and private reducers, a partial, keys, and a failure whose message must be its own. */
static bool mix_calls(const crowd *all, int round) {
    const jf_input input = {.data = all->ones};
    jf_job job = JOB(.ndim = 1, .shape = &all->count, .inputs = &input, .input_count = 1);
    int64_t got[4] = {0};
    char map[32];
    snprintf(map, sizeof map, "x * %d", round % 2 + 1);
    jf_reducer *own = NULL;
    jf_partial *partial = NULL;
    bool is_well = jf_reducer_create(context, SPEC(.inputs = "i32 x", .map = map, .op = "sum"),
                                     &own) == JF_OK &&
                   jf_reduce(own, &input.data, all->count, &got[0], sizeof *got) == JF_OK &&
                   jf_partial_create(all->shared, NULL, 0, &partial) == JF_OK &&
                   jf_partial_feed(partial, &job, 0) == JF_OK &&
                   jf_partial_finish(partial, all->count, NULL, 0, &got[1], sizeof *got) == JF_OK &&
                   jf_reduce(all->shared, &input.data, all->count, &got[2], sizeof *got) == JF_OK;
    job.grouping = JF_GROUPING_GROUPS;
    job.groups = all->groups;
    job.output = &got[3];
    job.output_size = sizeof *got;
    is_well &= jf_run(all->shared, &job) == JF_OK &&
               jf_reduce(own, NULL, -1 - round, got, 0) == JF_ERROR_ARGUMENT &&
               strtol(jf_last_error() + strlen("the count is"), NULL, 10) == -1 - round;
    jf_partial_destroy(partial);
    jf_reducer_destroy(own);
    return is_well && got[0] == (round % 2 + 1) * all->count && got[1] == all->count &&
           got[2] == all->count && got[3] == all->count;
}

static void *mix_many_calls(void *all) {
    for (int round = 0; round < (stand_in != NULL ? 2 : 6); round++)
        if (!mix_calls(all, round))
            return NULL;
    return all;
}

TEST(many_threads_share_a_context_reducers_and_groups) {
    crowd all = {.count = stand_in != NULL ? 1025 : (1 << 20) + 1};
    use_context(OPTIONS(.threads = 3));
    all.shared = sum_of_i32();
    all.ones = filled(all.count, 1);
    assert_ok(jf_groups_create(context,
                               KEYS(.data = filled(all.count, 0), .type = JF_TYPE_I32,
                                    .count = all.count, .group_count = 1),
                               &all.groups));
    hold_groups(all.groups);
    run_threads(12, mix_many_calls, &all);
}

TEST(two_streams_share_one_reducer) {
    NEEDS_DRIVER();
    const int64_t count = stand_in != NULL ? 1 << 14 : 1 << 22;
    const size_t calls = stand_in != NULL ? 6 : 400;
    const size_t size = (size_t)count * sizeof(int32_t);
    const void *inputs[] = {on_device(filled(count, 1), size), on_device(filled(count, 3), size)};
    void *streams[] = {stream_on(0), stream_on(0)};
    int64_t *got = host_memory(calls * sizeof *got);
    int64_t *results = on_device(got, calls * sizeof *got);
    jf_reducer *sum = sum_of_i32();
    for (size_t k = 0; k < calls; k++)
        assert_ok(fold(sum, JOB(.stream = streams[k % 2]), inputs[k % 2], count, results + k));
    for (size_t k = 0; k < 2; k++) {
        assert_ok(jf_wait(context, streams[k]));
        driver()->destroy_stream(streams[k]);
    }
    assert_ok(jf_copy(context, got, results, calls * sizeof *got));
    for (size_t k = 0; k < calls; k++)
        assert_int_equal(got[k], k % 2 == 0 ? count : 3 * count);
}

typedef struct pool {
    char *memory;
    size_t calls, size;
} pool;

static void *take_from_pool(void *opaque, size_t size) {
    pool *own = opaque;
    own->calls++;
    own->size = size;
    return own->memory;
}

TEST(a_workspace_comes_from_the_callers_allocator) {
    NEEDS_DRIVER();
    const int64_t count = 100000;
    const size_t size = (size_t)count * sizeof(int32_t);
    int64_t got = 0;
    int32_t *scratch = filled(count, -1);
    void *values = on_device(filled(count, 1), size), *result = on_device(&got, sizeof got);
    pool own = {.memory = on_device(scratch, size)};
    jf_job job = JOB(.allocate = take_from_pool, .user = &own, .strategy = JF_STRATEGY_TWO_PASS);
    assert_ok(fold(sum_of_i32(), job, values, count, result));
    assert_ok(jf_copy(context, &got, result, sizeof got));
    assert_ok(jf_copy(context, scratch, own.memory, size));
    assert_true(got == count && own.calls == 1);
    assert_memory_not_equal(scratch, filled(count, -1), own.size);
    own.memory++;
    assert_refused(fold(sum_of_i32(), job, values, count, result), JF_ERROR_ARGUMENT, "aligned");
    own.memory = NULL;
    assert_refused(fold(sum_of_i32(), job, values, count, result), JF_ERROR_MEMORY, "no room");
    job.workspace = values;
    assert_refused(fold(sum_of_i32(), job, values, count, result), JF_ERROR_ARGUMENT, "both");
}

TEST(the_cpu_asks_for_no_workspace) {
    if (device_under_test != ON_CPU)
        SKIP_BECAUSE("a GPU does");
    pool none = {0};
    jf_plan plan = JF_PLAN_INIT;
    float got[2];
    jf_reducer *reducer = reducer_for(SPEC(.inputs = "f32 x", .op = "sum"));
    const jf_job job =
        JOB(.ndim = 1, .shape = (int64_t[]){3}, .inputs = &(jf_input){.data = (float[]){1, 2, 4}},
            .input_count = 1, .keys = &(jf_input){(int8_t[]){1, 0, 1}, .type = JF_TYPE_I8},
            .group_count = 2, .output = got, .output_size = sizeof got, .allocate = take_from_pool,
            .user = &none);
    assert_ok(jf_prepare_job(reducer, &job, &plan));
    assert_ok(jf_run(reducer, &job));
    assert_true(plan.workspace_size == 0 && none.calls == 0 && got[0] == 2 && got[1] == 5);
}

typedef struct bystander {
    void *stream;
    jf_groups *groups;
} bystander;

/* It allocates, compiles, sorts, frees and waits, on a stream of its own. */
static void *fold_host_data(void *opaque) {
    bystander *own = opaque;
    jf_reducer *product = NULL;
    int64_t whole = 0, by_key[2] = {0};
    const jf_input input = {.data = (int32_t[]){4, 5, 6}};
    jf_job job = JOB(.ndim = 1, .shape = &(int64_t){3}, .inputs = &input, .input_count = 1,
                     .output = &whole, .output_size = sizeof whole, .stream = own->stream);
    bool is_well =
        jf_reducer_create(context, SPEC(.inputs = "i32 x", .op = "prod"), &product) == JF_OK &&
        jf_run(product, &job) == JF_OK &&
        jf_groups_create(context,
                         KEYS(.data = (int32_t[]){1, 0, 1}, .type = JF_TYPE_I32, .count = 3,
                              .group_count = 2, .stream = own->stream),
                         &own->groups) == JF_OK;
    job.grouping = JF_GROUPING_GROUPS;
    job.groups = own->groups;
    job.output = by_key;
    job.output_size = sizeof by_key;
    is_well = is_well && jf_run(product, &job) == JF_OK;
    jf_reducer_destroy(product);
    return is_well && whole == 120 && by_key[0] == 5 && by_key[1] == 24 ? own : NULL;
}

TEST(only_freeing_waits_for_the_whole_device) {
    if (device_under_test != ON_STAND_IN)
        SKIP_BECAUSE("only the stand-in counts its waits");
    bystander other = {0};
    const long before = stand_in->whole_device_waits;
    run_threads(1, fold_host_data, &other);
    assert_int_equal(stand_in->whole_device_waits, before);
    jf_groups_destroy(other.groups);
    assert_int_equal(stand_in->whole_device_waits, before + 1);

    use_context(OPTIONS(.cache_dir = "", .compile = JF_COMPILE_NEVER));
    const long before_failing = stand_in->whole_device_waits;
    assert_refused(jf_groups_create(context, KEYS(.type = JF_TYPE_I32), &other.groups),
                   JF_ERROR_NO_COMPILER, "sort");
    assert_int_equal(stand_in->whole_device_waits, before_failing);
}

TEST(a_graph_replays_and_other_threads_leave_its_capture_alone) {
    if (device_under_test != ON_GPU)
        SKIP_BECAUSE("only a real driver has graphs");
    const int64_t count = 100000;
    const size_t size = (size_t)count * sizeof(int32_t);
    use_context(NULL);
    jf_reducer *sum = sum_of_i32();
    jf_plan plan = JF_PLAN_INIT;
    void *stream = stream_on(0), *graph = NULL, *replay = NULL;
    bystander other = {.stream = stream_on(0)};
    int64_t got = 0;
    void *values = on_device(filled(count, 1), size);
    void *result = on_device(&got, sizeof got);
    assert_ok(jf_prepare(sum, &JOB(.ndim = 1, .shape = &count), &plan));
    const jf_job job = JOB(.stream = stream, .workspace_size = plan.workspace_size,
                           .workspace = on_device(filled(count, -1), plan.workspace_size));
    enter_device(0);
    assert_int_equal(driver()->begin_capture(stream, 0), 0);
    assert_ok(fold(sum, job, values, count, result));
    run_threads(1, fold_host_data, &other);
    hold_groups(other.groups);
    assert_int_equal(driver()->end_capture(stream, &graph), 0);
    assert_int_equal(driver()->instantiate(&replay, graph, 0), 0);
    for (int32_t value = 1; value <= 2; value++) {
        assert_ok(jf_copy(context, values, filled(count, value), size));
        assert_int_equal(driver()->launch_graph(replay, stream), 0);
        assert_ok(jf_wait(context, stream));
        assert_ok(jf_copy(context, &got, result, sizeof got));
        assert_int_equal(got, value * count);
    }
    driver()->destroy_stream(stream);
    driver()->destroy_stream(other.stream);
    leave_device(0);
}

static ending run_host(const char *script) {
    return finish_program(start_program(built_file("jitfold-host"), NULL, NULL, ARGUMENTS(script)));
}

TEST(a_fork_before_the_first_fold_works) {
    assert_prints(run_host("frd"), "6\n");
}

/* The child may not call the driver, so it can't give back what the parent took from it. */
TEST(a_fork_after_it_works_or_says_why_not) {
    if (device_under_test != ON_CPU)
        set_variable("ASAN_OPTIONS", "protect_shadow_gap=0:detect_leaks=0");
    const ending ended = run_host("rfrd");
    assert_int_equal(ended.status, 0);
    assert_contains(ended.out, device_under_test == ON_CPU ? "6\n6\n" : "fork");
}

TEST(exit_is_quiet_with_or_without_destroying) {
    set_variable("ASAN_OPTIONS", "protect_shadow_gap=0:detect_leaks=0");
    assert_prints(run_host("r"), "6\n");
    assert_prints(run_host("ar"), "6\n");
    assert_prints(run_host("ra"), "6\n");
}

TEST(the_locale_and_signal_handlers_outlast_a_compile) {
    set_variable("JITFOLD_CACHE_DIR", fresh_path(""));
    assert_prints(run_host("srhd"), "6\nC.UTF-8, with siginfo\n");
}

SUITE(guest, CASE(the_cpu_asks_for_no_workspace),
      CASE(a_thread_that_has_made_no_cuda_call_is_left_as_it_was),
      CASE(many_threads_share_a_context_reducers_and_groups), CASE(two_streams_share_one_reducer),
      CASE(a_workspace_comes_from_the_callers_allocator),
      CASE(only_freeing_waits_for_the_whole_device),
      CASE(a_graph_replays_and_other_threads_leave_its_capture_alone),
      CASE(a_fork_before_the_first_fold_works), CASE(a_fork_after_it_works_or_says_why_not),
      CASE(exit_is_quiet_with_or_without_destroying),
      CASE(the_locale_and_signal_handlers_outlast_a_compile))
