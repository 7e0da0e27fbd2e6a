/* What programs that are already built rely on. Lines may be added here, but none may change. */
#include "support/process.h"

typedef struct fact {
    const char *name;
    size_t is, was;
    bool may_grow;
} fact;

#define SIZE(type, size) {#type, sizeof(type), size, true}
#define FIELD(type, field, offset) {#type "." #field, offsetof(type, field), offset, false}
#define VALUE(name, value) {#name, name, value, false}

static const fact LAYOUTS[] = {
    SIZE(jf_options, 72),
    FIELD(jf_options, struct_size, 0),
    FIELD(jf_options, device, 8),
    FIELD(jf_options, cache_dir, 16),
    FIELD(jf_options, threads, 24),
    FIELD(jf_options, log, 32),
    FIELD(jf_options, log_user, 40),
    FIELD(jf_options, cache_limit, 48),
    FIELD(jf_options, piece_size, 56),
    FIELD(jf_options, compile, 64),
    FIELD(jf_options, reserved, 68),
    SIZE(jf_spec, 120),
    FIELD(jf_spec, struct_size, 0),
    FIELD(jf_spec, inputs, 8),
    FIELD(jf_spec, params, 16),
    FIELD(jf_spec, where, 24),
    FIELD(jf_spec, map, 32),
    FIELD(jf_spec, op, 40),
    FIELD(jf_spec, acc, 48),
    FIELD(jf_spec, combine, 56),
    FIELD(jf_spec, empty, 64),
    FIELD(jf_spec, finish, 72),
    FIELD(jf_spec, out, 80),
    FIELD(jf_spec, preamble, 88),
    FIELD(jf_spec, order, 96),
    FIELD(jf_spec, types, 104),
    FIELD(jf_spec, default_type, 112),
    VALUE(sizeof(jf_input), 24),
    FIELD(jf_input, data, 0),
    FIELD(jf_input, strides, 8),
    FIELD(jf_input, type, 16),
    SIZE(jf_keys, 48),
    FIELD(jf_keys, struct_size, 0),
    FIELD(jf_keys, data, 8),
    FIELD(jf_keys, count, 16),
    FIELD(jf_keys, group_count, 24),
    FIELD(jf_keys, stream, 32),
    FIELD(jf_keys, type, 40),
    FIELD(jf_keys, skips_keys, 44),
    SIZE(jf_job, 200),
    FIELD(jf_job, struct_size, 0),
    FIELD(jf_job, ndim, 8),
    FIELD(jf_job, shape, 16),
    FIELD(jf_job, inputs, 24),
    FIELD(jf_job, input_count, 32),
    FIELD(jf_job, params, 40),
    FIELD(jf_job, params_size, 48),
    FIELD(jf_job, init, 56),
    FIELD(jf_job, init_size, 64),
    FIELD(jf_job, output, 72),
    FIELD(jf_job, output_size, 80),
    FIELD(jf_job, stream, 88),
    FIELD(jf_job, workspace, 96),
    FIELD(jf_job, workspace_size, 104),
    FIELD(jf_job, block_size, 112),
    FIELD(jf_job, strategy, 120),
    FIELD(jf_job, grouping, 124),
    FIELD(jf_job, axes, 128),
    FIELD(jf_job, every, 136),
    FIELD(jf_job, groups, 144),
    FIELD(jf_job, offsets, 152),
    FIELD(jf_job, segment_count, 160),
    FIELD(jf_job, offset_type, 168),
    FIELD(jf_job, reserved, 172),
    FIELD(jf_job, read, 176),
    FIELD(jf_job, write, 184),
    FIELD(jf_job, user, 192),
    SIZE(jf_plan, 88),
    FIELD(jf_plan, struct_size, 0),
    FIELD(jf_plan, kernel, 8),
    FIELD(jf_plan, block_size, 16),
    FIELD(jf_plan, grid_size, 24),
    FIELD(jf_plan, piece_length, 32),
    FIELD(jf_plan, launches, 40),
    FIELD(jf_plan, registers, 48),
    FIELD(jf_plan, occupancy, 56),
    FIELD(jf_plan, workspace_size, 64),
    FIELD(jf_plan, output_count, 72),
    FIELD(jf_plan, strategy, 80),
    FIELD(jf_plan, reserved, 84),
    SIZE(jf_batch_progress, 72),
    FIELD(jf_batch_progress, struct_size, 0),
    FIELD(jf_batch_progress, done, 8),
    FIELD(jf_batch_progress, total, 16),
    FIELD(jf_batch_progress, reducer, 24),
    FIELD(jf_batch_progress, kernel, 32),
    FIELD(jf_batch_progress, target, 40),
    FIELD(jf_batch_progress, message, 48),
    FIELD(jf_batch_progress, size, 56),
    FIELD(jf_batch_progress, outcome, 64),
    FIELD(jf_batch_progress, reserved, 68),
    SIZE(jf_batch, 80),
    FIELD(jf_batch, struct_size, 0),
    FIELD(jf_batch, reducers, 8),
    FIELD(jf_batch, reducer_count, 16),
    FIELD(jf_batch, targets, 24),
    FIELD(jf_batch, kernels, 32),
    FIELD(jf_batch, block_size, 40),
    FIELD(jf_batch, threads, 48),
    FIELD(jf_batch, progress, 56),
    FIELD(jf_batch, progress_user, 64),
    FIELD(jf_batch, force, 72),
    FIELD(jf_batch, reserved, 76),
    SIZE(jf_cache_entry, 80),
    FIELD(jf_cache_entry, struct_size, 0),
    FIELD(jf_cache_entry, file, 8),
    FIELD(jf_cache_entry, spec, 16),
    FIELD(jf_cache_entry, kernel, 24),
    FIELD(jf_cache_entry, target, 32),
    FIELD(jf_cache_entry, compiler, 40),
    FIELD(jf_cache_entry, version, 48),
    FIELD(jf_cache_entry, damage, 56),
    FIELD(jf_cache_entry, size, 64),
    FIELD(jf_cache_entry, last_use, 72),
    SIZE(jf_cache_totals, 40),
    FIELD(jf_cache_totals, struct_size, 0),
    FIELD(jf_cache_totals, kept_entries, 8),
    FIELD(jf_cache_totals, kept_bytes, 16),
    FIELD(jf_cache_totals, removed_files, 24),
    FIELD(jf_cache_totals, removed_bytes, 32),
    SIZE(jf_field, 40),
    FIELD(jf_field, struct_size, 0),
    FIELD(jf_field, name, 8),
    FIELD(jf_field, offset, 16),
    FIELD(jf_field, length, 24),
    FIELD(jf_field, type, 32),
    FIELD(jf_field, is_pointer, 36),
    SIZE(jf_build, 32),
    FIELD(jf_build, struct_size, 0),
    FIELD(jf_build, target, 8),
    FIELD(jf_build, kernel, 16),
    FIELD(jf_build, block_size, 24),
    SIZE(jf_device_info, 200),
    FIELD(jf_device_info, struct_size, 0),
    FIELD(jf_device_info, id, 8),
    FIELD(jf_device_info, name, 24),
    FIELD(jf_device_info, target, 152),
    FIELD(jf_device_info, memory, 184),
    FIELD(jf_device_info, processors, 192),
    SIZE(jf_stats, 40),
    FIELD(jf_stats, struct_size, 0),
    FIELD(jf_stats, memory_hits, 8),
    FIELD(jf_stats, disk_hits, 16),
    FIELD(jf_stats, misses, 24),
    FIELD(jf_stats, compiles, 32),
};

static const fact CONSTANTS[] = {VALUE(JF_OK, 0),
                                 VALUE(JF_ERROR_ARGUMENT, 1),
                                 VALUE(JF_ERROR_SPEC, 2),
                                 VALUE(JF_ERROR_COMPILE, 3),
                                 VALUE(JF_ERROR_EMPTY, 4),
                                 VALUE(JF_ERROR_NO_DEVICE, 5),
                                 VALUE(JF_ERROR_NO_COMPILER, 6),
                                 VALUE(JF_ERROR_MEMORY, 7),
                                 VALUE(JF_ERROR_DEVICE, 8),
                                 VALUE(JF_ERROR_FILE, 9),
                                 VALUE(JF_ERROR_LAW, 10),
                                 VALUE(JF_ERROR_PARTIAL, 11),
                                 VALUE(JF_ERROR_MPI, 12),
                                 VALUE(JF_ERROR_DEVICE_LOST, 13),
                                 VALUE(JF_COMPILE_DEFAULT, 0),
                                 VALUE(JF_COMPILE_AUTO, 1),
                                 VALUE(JF_COMPILE_NEVER, 2),
                                 VALUE(JF_TYPE_NONE, 0),
                                 VALUE(JF_TYPE_BOOL, 1),
                                 VALUE(JF_TYPE_I8, 2),
                                 VALUE(JF_TYPE_I16, 3),
                                 VALUE(JF_TYPE_I32, 4),
                                 VALUE(JF_TYPE_I64, 5),
                                 VALUE(JF_TYPE_U8, 6),
                                 VALUE(JF_TYPE_U16, 7),
                                 VALUE(JF_TYPE_U32, 8),
                                 VALUE(JF_TYPE_U64, 9),
                                 VALUE(JF_TYPE_F16, 10),
                                 VALUE(JF_TYPE_BF16, 11),
                                 VALUE(JF_TYPE_C64, 14),
                                 VALUE(JF_TYPE_F8E5M2, 17),
                                 VALUE(JF_SCAN_EXCLUSIVE, 2),
                                 VALUE(JF_TYPE_F32, 12),
                                 VALUE(JF_TYPE_F64, 13),
                                 VALUE(JF_GROUPING_ALL, 0),
                                 VALUE(JF_GROUPING_AXES, 1),
                                 VALUE(JF_GROUPING_EVERY, 2),
                                 VALUE(JF_GROUPING_OFFSETS, 3),
                                 VALUE(JF_GROUPING_GROUPS, 4),
                                 VALUE(JF_STRATEGY_AUTO, 0),
                                 VALUE(JF_STRATEGY_SINGLE_PASS, 1),
                                 VALUE(JF_STRATEGY_TWO_PASS, 2),
                                 VALUE(JF_STRATEGY_ATOMIC, 3),
                                 VALUE(JF_BATCH_BUILT, 0),
                                 VALUE(JF_BATCH_PRESENT, 1),
                                 VALUE(JF_BATCH_FAILED, 2),
                                 VALUE(JF_BATCH_ABANDONED, 3),
                                 VALUE(JF_ROLE_RESULT, 0),
                                 VALUE(JF_ROLE_PARAMS, 1),
                                 VALUE(JF_ROLE_INIT, 2),
                                 VALUE(JF_ROLE_INPUTS, 3),
                                 VALUE(JF_MAX_INPUTS, 8),
                                 VALUE(JF_MAX_DIMS, 8)};

static void check_facts(const fact *facts, size_t count) {
    for (const fact *each = facts; each < facts + count; each++)
        if (each->is < each->was || (each->is > each->was && !each->may_grow))
            fail_msg("%s is %zu, but was %zu", each->name, each->is, each->was);
}

TEST(fields_and_constants_stay_where_they_were) {
    check_facts(LAYOUTS, COUNT_OF(LAYOUTS));
    check_facts(CONSTANTS, COUNT_OF(CONSTANTS));
}

TEST(only_the_listed_symbols_are_exported_under_the_soname) {
    const char *library = built_file("libjitfold.so.0");
    assert_prints(
        run_shell("nm -D --defined-only '%s' | awk '$2 != \"A\" {print $3}' | LC_ALL=C sort",
                  library),
        read_file("tests/data/symbols.txt", NULL));
    assert_contains(run_shell("readelf -d '%s'", library).out, "soname: [libjitfold.so.0]");
}

/* In memory of just that size, so that AddressSanitizer sees any access past it. */
static void *resized(const void *original, size_t original_size, size_t size) {
    void *copy = memcpy(host_memory(size), original, size < original_size ? size : original_size);
    return memcpy(copy, &size, sizeof size);
}

TEST(a_shorter_or_longer_struct_is_read) {
    const jf_spec *spec = SPEC(.inputs = "i32 x", .op = "sum");
    const jf_input input = {.data = (int32_t[]){4, 5}};
    int64_t got = 0;
    const jf_job job = JOB(.ndim = 1, .shape = &(int64_t){2}, .inputs = &input, .input_count = 1,
                           .output = &got, .output_size = sizeof got);
    jf_context *own = context_with(
        resized(OPTIONS(.device = "cpu"), sizeof(jf_options), offsetof(jf_options, cache_dir)));
    jf_reducer *sum = reducer_in(own, resized(spec, sizeof *spec, offsetof(jf_spec, acc)));
    assert_ok(jf_run(sum, resized(&job, sizeof job, offsetof(jf_job, stream))));
    assert_int_equal(got, 9);

    got = 0;
    char *longer = resized(&job, sizeof job, sizeof job + 16);
    assert_ok(jf_run(sum, (void *)longer));
    assert_int_equal(got, 9);
    longer[sizeof job + 3] = 1;
    assert_refused(jf_run(sum, (void *)longer), JF_ERROR_ARGUMENT, "needs a newer jitfold");
    assert_refused(jf_run(sum, &(jf_job){0}), JF_ERROR_ARGUMENT, "jf_job.struct_size is 0");
}

TEST(a_shorter_or_longer_struct_is_filled) {
    jf_device_info whole = JF_DEVICE_INFO_INIT;
    char *shorter = resized(&whole, sizeof whole, offsetof(jf_device_info, name));
    char *longer = resized(&whole, sizeof whole, sizeof whole + 8);
    longer[sizeof whole] = 7;
    assert_ok(jf_context_device(context, (void *)shorter));
    assert_ok(jf_context_device(context, (void *)longer));
    assert_string_equal(shorter + offsetof(jf_device_info, id), "cpu");
    assert_int_equal(longer[sizeof whole], 0);
    memcpy(&whole, longer, sizeof whole);
    assert_int_equal(whole.struct_size, sizeof whole + 8);
    assert_true(whole.processors > 0);
}

TEST(a_limit_on_threads_is_not_the_number_of_cores) {
    jf_device_info own = JF_DEVICE_INFO_INIT, listed = JF_DEVICE_INFO_INIT;
    assert_ok(jf_device_describe(jf_device_count() - 1, &listed));
    use_context(OPTIONS(.threads = listed.processors + 1));
    assert_ok(jf_context_device(context, &own));
    assert_int_equal(own.processors, listed.processors);
}

SUITE(interface, CASE(a_limit_on_threads_is_not_the_number_of_cores),
      CASE(fields_and_constants_stay_where_they_were),
      CASE(only_the_listed_symbols_are_exported_under_the_soname),
      CASE(a_shorter_or_longer_struct_is_read), CASE(a_shorter_or_longer_struct_is_filled))
