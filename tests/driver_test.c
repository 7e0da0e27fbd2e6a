/* How the CUDA back end treats the driver: contexts, streams, launch shapes and failures. */
#include "support/definition.h"
#include "support/driver.h"

static sim_controls usual_controls;

static int set_up(void **state) {
    (void)state;
    if (stand_in != NULL)
        usual_controls = *stand_in;
    return 0;
}

static int tear_down(void **state) {
    if (stand_in != NULL) {
        usual_controls.live_objects = stand_in->live_objects;
        *stand_in = usual_controls;
    }
    return release_everything(state);
}

#define DRIVER_CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define NEEDS_STAND_IN()                                                                           \
    if (stand_in == NULL)                                                                          \
    SKIP_BECAUSE("only the stand-in can be steered")

static jf_reducer *subtraction_in(jf_context *own) {
    return reducer_in(own, SPEC(.inputs = "f32 x", .combine = "a - b"));
}

static void check_subtraction(jf_reducer *reducer, jf_job job, int64_t count) {
    const float *values = random_floats(1, count);
    float wanted = 0;
    float got = 0;
    defined_fold(values, sizeof wanted, count, subtract_f32, &wanted);
    assert_ok(fold(reducer, job, values, count, &got));
    assert_memory_equal(&got, &wanted, sizeof got);
}

TEST(the_current_context_is_left_as_it_was) {
    void *current = &current;
    check_subtraction(subtraction_in(context_with(NULL)), JOB(), 1000);
    assert_int_equal(driver()->current(&current), 0);
    assert_null(current);
}

/* There are more streams than scratch blocks that go without an event. */
TEST(streams_in_flight_never_share_scratch) {
    enum {
        STREAMS = 20
    };
    const int64_t count = stand_in != NULL ? 20000 : 1 << 22;
    const size_t rounds = stand_in != NULL ? 3 : 50;
    jf_reducer *sum = reducer_for(SPEC(.params = "i64 each", .map = "each", .op = "sum"));
    int64_t *sums = host_memory(rounds * STREAMS * sizeof *sums);
    int64_t *results = on_device(sums, rounds * STREAMS * sizeof *sums);
    void *streams[STREAMS];
    for (size_t k = 0; k < STREAMS; k++)
        streams[k] = stream_on(0);
    for (int64_t each = 0; each < (int64_t)rounds * STREAMS; each++)
        assert_ok(fold(sum,
                       JOB(.params = &each, .params_size = sizeof each,
                           .stream = streams[each % STREAMS], .strategy = (jf_strategy)(each % 3)),
                       NULL, count, results + each));
    for (size_t k = 0; k < STREAMS; k++) {
        assert_ok(jf_wait(context, streams[k]));
        driver()->destroy_stream(streams[k]);
    }
    assert_ok(jf_copy(context, sums, results, rounds * STREAMS * sizeof *sums));
    for (int64_t each = 0; each < (int64_t)rounds * STREAMS; each++)
        assert_int_equal(sums[each], each * count);
}

/* A launch may start, and prefetch, while the one before is still working on its input. */
TEST(each_job_sees_what_the_one_before_wrote) {
    const int64_t count = stand_in != NULL ? 70000 : 1 << 24;
    const uint32_t rounds = stand_in != NULL ? 4 : 300;
    uint32_t *arrays[] = {on_device(host_memory((size_t)count * 4), (size_t)count * 4),
                          on_device(host_memory((size_t)count * 4), (size_t)count * 4)};
    jf_reducer *sum = reducer_for(SPEC(.inputs = "u32 x", .combine = "a + b"));
    const uint32_t one = 1;
    for (uint32_t round = 0; round < rounds; round++)
        assert_ok(fold(sum, JOB(.init = &one, .init_size = 4, .strategy = (jf_strategy)(round % 3)),
                       arrays[round % 2], round % 4 < 2 ? count : count / 64,
                       arrays[1 - round % 2]));
    uint32_t got = 0;
    assert_ok(jf_copy(context, &got, arrays[rounds % 2], sizeof got));
    assert_int_equal(got, rounds);
}

TEST(preparing_one_job_compiles_only_its_kernels) {
    const int64_t shape[] = {3, 5000};
    float *values = memset(host_memory(15000 * sizeof(float)), 0, 15000 * sizeof(float));
    const jf_job job =
        JOB(.ndim = 2, .shape = shape, .grouping = JF_GROUPING_AXES, .axes = 1, .input_count = 1,
            .inputs = &(jf_input){.data = on_device(values, 15000 * sizeof(float))},
            .output = on_device(values, 5000 * sizeof(float)), .output_size = 5000 * sizeof(float));
    jf_context *own = context_with(OPTIONS(.cache_dir = ""));
    jf_reducer *reducer = subtraction_in(own);
    jf_plan plan = JF_PLAN_INIT;
    assert_ok(jf_prepare_job(reducer, &job, &plan));
    assert_string_equal(plan.kernel, "short");
    assert_int_equal(stats_of(own).compiles, 1);
    assert_ok(jf_run(reducer, &job));
    assert_ok(jf_wait(own, NULL));
    assert_int_equal(stats_of(own).compiles, 1);

    assert_ok(jf_prepare(reducer, &job, NULL));
    assert_int_equal(stats_of(own).compiles, 8);
}

TEST(a_plan_claims_no_strategy_that_its_kernel_lacks) {
    jf_plan plan = JF_PLAN_INIT;
    assert_ok(jf_prepare(subtraction_in(context),
                         &JOB(.ndim = 1, .shape = &(int64_t){1000}, .grouping = JF_GROUPING_EVERY,
                              .every = 2, .strategy = JF_STRATEGY_SINGLE_PASS),
                         &plan));
    assert_string_equal(plan.kernel, "ragged");
    assert_int_equal(plan.strategy, JF_STRATEGY_AUTO);
}

TEST(the_launch_follows_the_drivers_occupancy) {
    NEEDS_STAND_IN();
    const int64_t count = 100000;
    jf_plan plan = JF_PLAN_INIT;
    stand_in->largest_advised_block = 320;
    jf_reducer *reducer = subtraction_in(context_with(NULL));
    assert_ok(jf_prepare(reducer, &JOB(.ndim = 1, .shape = &count), &plan));
    assert_string_equal(plan.kernel, "rows");
    assert_int_equal(plan.block_size, 256);
    assert_int_equal(plan.grid_size, (count + plan.piece_length - 1) / plan.piece_length);
    assert_int_equal(plan.strategy, JF_STRATEGY_TWO_PASS);
    assert_true(plan.occupancy == 1);

    const long launches = stand_in->launches;
    check_subtraction(reducer, JOB(), count);
    assert_int_equal(stand_in->launches - launches, plan.launches);
    assert_int_equal(stand_in->last_block_size, 256);
    check_subtraction(reducer, JOB(.block_size = 512), count);
    assert_int_equal(stand_in->last_block_size, 512);
}

TEST(a_small_gpu_gets_longer_pieces_and_the_same_bits) {
    NEEDS_STAND_IN();
    const int64_t count = 2500007;
    jf_plan plan = JF_PLAN_INIT;
    stand_in->multiprocessors = 1;
    stand_in->most_resident_blocks = 1;
    jf_reducer *reducer = subtraction_in(context_with(NULL));
    assert_ok(jf_prepare(reducer, &JOB(.ndim = 1, .shape = &count, .block_size = 32), &plan));
    assert_int_equal(plan.piece_length, 8 * 512);
    check_subtraction(reducer, JOB(.block_size = 32), count);
}

TEST(each_gpu_gets_code_that_it_can_run) {
    NEEDS_STAND_IN();
    const char *folder = fresh_path("");
    const struct {
        int capability;
        uint64_t compiles;
    } gpus[] = {{80, 1}, {75, 1}, {90, 1}, {86, 0}, {990, 1}, {1000, 0}};
    for (size_t k = 0; k < COUNT_OF(gpus); k++) {
        stand_in->capability = gpus[k].capability;
        jf_context *own = context_with(OPTIONS(.cache_dir = folder));
        check_subtraction(subtraction_in(own), JOB(), 70000);
        assert_int_equal(stats_of(own).compiles, gpus[k].compiles);
    }
    const float value = 0;
    float got = 0;
    stand_in->refuses_ptx = true;
    assert_refused(
        fold(subtraction_in(context_with(OPTIONS(.cache_dir = folder))), JOB(), &value, 1, &got),
        JF_ERROR_DEVICE, "compute_120 code from NVRTC 13.99 on cuda:0, whose driver is CUDA 13.0");
    stand_in->capability = 70;
    assert_refused(fold(subtraction_in(context_with(NULL)), JOB(), &value, 1, &got),
                   JF_ERROR_NO_COMPILER, "NVRTC 13.99 does not know sm_70");
}

TEST(memory_and_streams_of_another_gpu_are_refused) {
    NEEDS_STAND_IN();
    float got = 0;
    jf_reducer *elsewhere = subtraction_in(context_with(OPTIONS(.device = "cuda:2")));
    check_subtraction(elsewhere, JOB(), 100);
    assert_refused(fold(elsewhere, JOB(), on_device(&got, 4), 1, &got), JF_ERROR_ARGUMENT,
                   "is on cuda:0, but the context is on cuda:2");
    void *stream = stream_on(1);
    const jf_status status = fold(elsewhere, JOB(.stream = stream), (float[]){0}, 1, &got);
    driver()->destroy_stream(stream);
    assert_refused(status, JF_ERROR_ARGUMENT, "the stream does not belong");
}

TEST(memory_of_an_accessible_peer_is_taken) {
    NEEDS_STAND_IN();
    float got = 0;
    stand_in->has_peer_access = true;
    assert_ok(fold(subtraction_in(context_with(OPTIONS(.device = "cuda:2"))), JOB(),
                   on_device((float[]){5, 3}, 8), 2, &got));
    assert_true(got == 2);
}

/* A virtual address range, which this test keeps until the process ends. */
static char *map_reservation(char *wanted, size_t size) {
    const struct {
        int type, handle_types, location_type, device;
        char rest[16];
    } pinned_on_gpu = {.type = 1, .location_type = 1};
    const struct {
        int location_type, device, flags;
    } read_and_write = {1, 0, 3};
    char *address = NULL;
    uint64_t memory = 0;
    assert_int_equal(driver()->reserve(&address, size, 0, wanted, 0), 0);
    assert_int_equal(driver()->create_memory(&memory, size, &pinned_on_gpu, 0), 0);
    assert_int_equal(driver()->map(address, size, 0, memory, 0), 0);
    assert_int_equal(driver()->set_access(address, size, &read_and_write, 1), 0);
    return address;
}

static char *two_adjacent_reservations(size_t size) {
    if (stand_in != NULL) {
        stand_in->reservation_size = (long)size;
        return on_device(host_memory(2 * size), 2 * size);
    }
    char *room = NULL;
    enter_device(0);
    assert_int_equal(driver()->reserve(&room, 4 * size, 0, NULL, 0), 0);
    assert_int_equal(driver()->free_reservation(room, 4 * size), 0);
    char *first = map_reservation(room, size);
    assert_ptr_equal(map_reservation(first + size, size), first + size);
    leave_device(0);
    return first;
}

TEST(a_buffer_may_lie_over_adjacent_reservations) {
    const size_t size = stand_in != NULL ? 4096 : 32 << 20;
    const int64_t count = 2 * (int64_t)size;
    char *buffer = two_adjacent_reservations(size);
    jf_reducer *sum = reducer_for(SPEC(.inputs = "u8 x", .op = "sum"));
    int64_t got = 0;
    assert_ok(jf_copy(context, buffer, memset(host_memory(2 * size), 1, 2 * size), 2 * size));
    assert_ok(fold(sum, JOB(), buffer, count, &got));
    assert_int_equal(got, count);
    assert_refused(fold(sum, JOB(), buffer, count + 1, &got), JF_ERROR_ARGUMENT, "input 'x'");
}

/* A real green context, of all the multiprocessors, is kept until the process ends. */
static void *green_stream(void) {
    if (stand_in != NULL) {
        stand_in->makes_green_streams = true;
        return stream_on(0);
    }
    if (driver()->create_green_stream == NULL)
        SKIP_BECAUSE("this driver has no green contexts");
    max_align_t resource[64] = {0};
    void *description = NULL, *green = NULL, *stream = NULL;
    assert_int_equal(driver()->get_resource(0, resource, 1), 0);
    assert_int_equal(driver()->describe_resources(&description, resource, 1), 0);
    assert_int_equal(driver()->create_green_context(&green, description, 0, 1), 0);
    assert_int_equal(driver()->create_green_stream(&stream, green, 1, 0), 0);
    return stream;
}

TEST(the_stream_of_a_green_context_is_taken) {
    const int64_t count = 100000;
    void *stream = green_stream();
    const float *values = random_floats(1, count);
    float wanted = 0;
    float got = 0;
    defined_fold(values, sizeof wanted, count, subtract_f32, &wanted);
    assert_ok(fold(subtraction_in(context), JOB(.stream = stream),
                   on_device(values, (size_t)count * sizeof *values), count, &got));
    assert_memory_equal(&got, &wanted, sizeof got);
    check_subtraction(subtraction_in(context), JOB(.stream = stream), count);
    driver()->destroy_stream(stream);
}

/* Such a device gives managed memory back to the host only once the driver has seen it idle. */
TEST(a_short_fold_waits_in_the_driver_where_managed_memory_is_not_shared) {
    NEEDS_STAND_IN();
    const void *values = on_device((float[]){5, 3}, 8);
    float got = 0;
    for (int keeps = 0; keeps <= 1; keeps++) {
        stand_in->keeps_managed_memory = keeps;
        jf_reducer *reducer = subtraction_in(context_with(NULL));
        assert_ok(fold(reducer, JOB(), values, 2, &got));
        const long waits = stand_in->stream_waits;
        assert_ok(fold(reducer, JOB(), values, 2, &got));
        assert_int_equal(stand_in->stream_waits - waits, keeps);
    }
}

TEST(only_auto_falls_back_to_the_cpu) {
    NEEDS_STAND_IN();
    jf_context *made = NULL;
    jf_device_info info = JF_DEVICE_INFO_INIT;
    assert_int_equal(jf_device_count(), 4);
    assert_ok(jf_context_device(context_with(OPTIONS(.device = "auto")), &info));
    assert_string_equal(info.id, "cuda:0");
    stand_in->device_count = 0;
    assert_refused(jf_context_create(OPTIONS(.device = "cuda"), &made), JF_ERROR_NO_DEVICE,
                   "sees no GPU");
    assert_ok(jf_context_device(context_with(OPTIONS(.device = "auto")), &info));
    assert_string_equal(info.id, "cpu");
}

/* The stand-in ends the process at any call that would spoil a capture. */
TEST(a_capture_is_never_spoiled) {
    NEEDS_STAND_IN();
    const int64_t count = 100000;
    const size_t size = (size_t)count * sizeof(float);
    const float *values = random_floats(1, count);
    const void *data = on_device(values, size);
    void *result = on_device(values, sizeof(float));
    const jf_job with_workspace = JOB(.workspace = on_device(values, size), .workspace_size = size);
    jf_reducer *reducer = subtraction_in(context);
    float got = 0;
    stand_in->is_capturing = true;
    assert_ok(fold(reducer, with_workspace, data, count, result));
    assert_refused(fold(reducer, JOB(), data, count, result), JF_ERROR_ARGUMENT,
                   "needs a workspace");
    assert_refused(fold(reducer, with_workspace, data, count, &got), JF_ERROR_ARGUMENT,
                   "its output in device memory");
    assert_refused(fold(reducer, with_workspace, values, count, result), JF_ERROR_ARGUMENT,
                   "an input is in host memory");
}

TEST(segments_can_be_captured_once_prepared) {
    NEEDS_STAND_IN();
    const int64_t count = 3000;
    const float *values = random_floats(1, count);
    float got[2];
    jf_plan plan = JF_PLAN_INIT;
    jf_context *own = context_with(NULL);
    jf_reducer *reducer =
        reducer_in(own, SPEC(.inputs = "f32 x", .combine = "a - b", .empty = "0"));
    jf_job job =
        JOB(.ndim = 1, .shape = &count, .input_count = 1,
            .inputs = &(jf_input){.data = on_device(values, (size_t)count * sizeof *values)},
            .output = on_device(values, sizeof got), .output_size = sizeof got,
            .grouping = JF_GROUPING_OFFSETS, .offsets = on_device((int32_t[]){0, 2000, 3001}, 12),
            .offset_type = JF_TYPE_I32, .segment_count = 2);
    assert_ok(jf_prepare(reducer, &job, &plan));
    job.workspace = on_device(values, plan.workspace_size);
    job.workspace_size = plan.workspace_size;
    stand_in->is_capturing = true;
    assert_ok(jf_run(reducer, &job));
    stand_in->is_capturing = false;
    assert_refused(jf_wait(own, NULL), JF_ERROR_ARGUMENT, "offsets[1] and offsets[2]");
}

TEST(only_a_job_by_keys_must_fit_on_the_device) {
    NEEDS_STAND_IN();
    const int64_t count = 40000;
    const uint8_t *keys = host_memory((size_t)count);
    const uint64_t *values = memset(host_memory((size_t)count * 32), 1, (size_t)count * 32);
    jf_context *own = context_with(OPTIONS(.piece_size = 64 << 10));
    jf_reducer *reducer =
        reducer_in(own, SPEC(.inputs = "u64 x[4]", .map = "x[3] % 2", .op = "sum"));
    jf_groups *groups = NULL;
    assert_ok(jf_groups_create(
        own, KEYS(.data = keys, .type = JF_TYPE_U8, .count = count, .group_count = 1), &groups));
    const jf_job jobs[] = {JOB(), JOB(.grouping = JF_GROUPING_AXES, .axes = 1),
                           JOB(.grouping = JF_GROUPING_EVERY, .every = count),
                           JOB(.grouping = JF_GROUPING_OFFSETS, .offsets = (int64_t[]){0, count},
                               .offset_type = JF_TYPE_I64, .segment_count = 1)};
    uint64_t got = 0;
    stand_in->largest_allocation = 1 << 20;
    for (size_t k = 0; k < COUNT_OF(jobs); k++, got = 0) {
        assert_ok(fold(reducer, jobs[k], values, count, &got));
        assert_int_equal(got, count);
    }
    assert_refused(fold(reducer, JOB(.grouping = JF_GROUPING_GROUPS, .groups = hold_groups(groups)),
                        values, count, &got),
                   JF_ERROR_MEMORY, "must fit on the device, and this one needs 1280256 bytes");
}

SUITE(driver, DRIVER_CASE(the_current_context_is_left_as_it_was),
      DRIVER_CASE(streams_in_flight_never_share_scratch),
      DRIVER_CASE(each_job_sees_what_the_one_before_wrote),
      DRIVER_CASE(preparing_one_job_compiles_only_its_kernels),
      CASE(a_plan_claims_no_strategy_that_its_kernel_lacks),
      DRIVER_CASE(the_launch_follows_the_drivers_occupancy),
      DRIVER_CASE(a_small_gpu_gets_longer_pieces_and_the_same_bits),
      DRIVER_CASE(each_gpu_gets_code_that_it_can_run),
      DRIVER_CASE(memory_and_streams_of_another_gpu_are_refused),
      DRIVER_CASE(memory_of_an_accessible_peer_is_taken),
      DRIVER_CASE(a_buffer_may_lie_over_adjacent_reservations),
      DRIVER_CASE(the_stream_of_a_green_context_is_taken),
      DRIVER_CASE(a_short_fold_waits_in_the_driver_where_managed_memory_is_not_shared),
      DRIVER_CASE(only_auto_falls_back_to_the_cpu), DRIVER_CASE(a_capture_is_never_spoiled),
      DRIVER_CASE(segments_can_be_captured_once_prepared),
      DRIVER_CASE(only_a_job_by_keys_must_fit_on_the_device))
