/* Scans as people meet them: in the command, in place, into fields, in graphs, and by mistake. */
#include <math.h>

#include "support/driver.h"
#include "support/groups.h"
#include "support/process.h"

#define FLOATS(...)                                                                                \
    npy_file("<f4", format_text("%zu,", COUNT_OF(((float[]){__VA_ARGS__}))),                       \
             (float[]){__VA_ARGS__}, sizeof((float[]){__VA_ARGS__}))
#define DOUBLES(...)                                                                               \
    npy_file("<f8", format_text("%zu,", COUNT_OF(((double[]){__VA_ARGS__}))),                      \
             (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}))

/* ---- The command ---- */

static char *one_line(ending ended) {
    assert_string_equal(ended.err, "");
    for (char *at = ended.out; (at = strchr(at, '\n')) != NULL;)
        *at = at[1] != '\0' ? ' ' : '\0';
    return ended.out;
}

#define assert_scans(wanted, ...)                                                                  \
    assert_string_equal(one_line(JITFOLD("scan", __VA_ARGS__)), wanted)

TEST(small_scans_have_their_known_answers) {
    assert_scans("16777216 16777216 16777216 16777216 16777220 16777220 16777222 16777222", "sum",
                 FLOATS(16777216, 0, 0, 0, 3, 0, 3, 0));
    assert_scans("-inf -inf 0 0.6931471805599453 inf inf inf", "logsumexp",
                 DOUBLES(-INFINITY, -INFINITY, 0, 0, INFINITY, INFINITY, 1));
    assert_scans("2 7 nan nan nan", "max", FLOATS(2, 7, NAN, 9, 1));
    assert_scans("0 1 2 2 2", "argmax", FLOATS(2, 7, NAN, 9, 1));
    assert_scans("0 1 inf", "sum", FLOATS(1, INFINITY, 2), "--exclusive");
    assert_scans("0 12 8 0", "sum", FLOATS(1, 2, 4, 8), "--offsets",
                 TEXT_FILE(".txt", "0\n1\n1\n4\n"), "--exclusive", "--reverse");
    assert_scans("nan 3 3 5", "last", FLOATS(NAN, 3, NAN, 5), "--where", "!isnan(x)", "--empty",
                 "NAN");
    assert_scans("11 10 14 18", "sum", FLOATS(1, 2, 4, 7), "--keys",
                 TEXT_FILE(".txt", "1\n-1\n0\n1\n"), "--init", "10");
}

TEST(outputs_have_the_inputs_shape) {
    const char *table = npy_file("<f4", "2, 3", (float[]){1, 2, 3, 4, 5, 6}, 6 * sizeof(float));
    const char *saved = fresh_path(".npy");
    assert_scans("[[1.0, 2.0, 3.0],  [5.0, 7.0, 9.0]]", "sum", table, "--axis", "0", "--json");
    assert_prints(run_shell("cat %s | jitfold scan sum - --reverse -o %s", table, saved), "");
    assert_scans("[[21.0, 20.0, 18.0],  [15.0, 11.0, 6.0]]", "last", saved, "--json");
    assert_scans("[]", "sum", npy_file("<f4", "0,", "", 0), "--json");
}

/* Reversed results come last chunk first. */
TEST(long_files_and_pipes_stream) {
    if (device_under_test == ON_STAND_IN)
        SKIP_BECAUSE("the stand-in would take minutes");
    const int64_t count = 9000001;
    const char *raw = file_of(".raw", random_floats(1, count), (size_t)count * sizeof(float));
    const char *sum = JITFOLD("reduce", "sum", raw, "--dtype", "f32").out;
    const char *bytes = "--map 'x > 0' --op bit_xor --acc u8";
    assert_prints(run_shell("jitfold scan sum %s --dtype f32 -o - | jitfold reduce last -", raw),
                  sum);
    assert_prints(run_shell("cat %s | jitfold scan - --dtype f32 %s | cksum", raw, bytes),
                  run_shell("jitfold scan %s --dtype f32 %s | cksum", raw, bytes).out);
    const char *saved = fresh_path(".npy");
    assert_prints(run_shell("jitfold scan sum %s --dtype f32 --reverse -o %s", raw, saved), "");
    assert_prints(
        run_shell("jitfold scan sum %s --dtype f32 --reverse -o - | cmp - %s", raw, saved), "");
    const ending large = run_shell(
        "jitfold scan count --count 200000000 --reverse -o /dev/null --finish '(u16)n' --out u16");
    assert_prints(large, "");
    assert_true(device_under_test != ON_CPU || large.most_resident < 300 << 10);
}

TEST(the_command_names_its_mistakes) {
    const char *values = FLOATS(1, 2, 3);
    assert_fails(JITFOLD("scan", "last", values, "--exclusive"), 1, "needs an 'empty'");
    assert_fails(JITFOLD("scan", "top(500)", values), 1, "use a smaller k");
    assert_fails(JITFOLD("scan", "sum", values, "--device", "cpu,cpu"), 2, "on one device");
    assert_fails(JITFOLD("scan", "sum", values, "--strategy", "atomic"), 1, "can't be atomic");
    assert_fails(JITFOLD("reduce", "sum", values, "--reverse"), 2, "--reverse");
}

TEST(a_precompiled_folder_serves_scans_and_a_fold_waits_for_none) {
    const char *folder = fresh_path("-folder"), *values = FLOATS(1, 2, 4);
    assert_contains(JITFOLD("reduce", "sum", values, "-v", "--cache-dir", folder).out, "7");
    assert_null(strstr(JITFOLD("cache", "list", "--cache-dir", folder).out, "scan"));
    assert_int_equal(JITFOLD("precompile", "sum", "--cache-dir", folder, "--arch",
                             device_under_test == ON_CPU ? "cpu" : "")
                         .status,
                     0);
    set_variable("JITFOLD_COMPILE", "never");
    assert_scans("1 3 7", "sum", values, "--cache-dir", folder);
    assert_scans("1 2 5", "sum", values, "--keys", TEXT_FILE(".txt", "0\n1\n0\n"), "--cache-dir",
                 folder);
}

/* ---- In place, and into fields ---- */

static jf_reducer *summer(void) {
    return reducer_for(SPEC(.inputs = "f32 x", .op = "sum"));
}

static jf_status scan_into(jf_reducer *reducer, jf_job job, const void *data, void *output,
                           size_t size) {
    const jf_input input = {.data = data};
    job.scan = job.scan != JF_SCAN_NONE ? job.scan : JF_SCAN_INCLUSIVE;
    job.inputs = &input;
    job.input_count = 1;
    job.output = output;
    job.output_size = size;
    const jf_status status = jf_run(reducer, &job);
    return status == JF_OK ? jf_wait(context, job.stream) : status;
}

static void assert_holds(const void *array, const void *wanted, size_t size) {
    char *got = host_memory(size);
    assert_ok(jf_copy(context, got, array, size));
    assert_memory_equal(got, wanted, size);
}

TEST(a_scan_may_be_in_place) {
    const int64_t count = 60000;
    const size_t size = (size_t)count * sizeof(float);
    const int32_t offsets[] = {5, 9, 20000, 50000};
    use_context(OPTIONS(.piece_size = 32 << 10));
    const jf_job jobs[] = {JOB(SHAPE(count)), JOB(SHAPE(count / 40, 40), AXES(1)),
                           JOB(SHAPE(count), OFFSETS(offsets)),
                           JOB(SHAPE(count), .group_count = 256,
                               .keys = &(jf_input){random_floats(2, count), NULL, JF_TYPE_U8})};
    for (size_t k = 0; k < 3 * COUNT_OF(jobs); k++) {
        jf_job job = jobs[k / 3];
        float *values = random_floats(k, count), *wanted = host_memory(size);
        job.scan = (jf_scan)(JF_SCAN_INCLUSIVE + k % 2);
        job.reverses = k % 5 < 2;
        assert_ok(scan_into(summer(), job, values, wanted, size));
        void *both = put_at((site)(k % 3), values, size);
        assert_ok(scan_into(summer(), job, both, both, size));
        assert_holds(both, wanted, size);
    }
}

TEST(each_field_may_have_an_array_and_one_may_be_the_input) {
    const int64_t strides[] = {8, 16};
    for (site where = DEVICE_SITE; where <= PAGEABLE_SITE; where++) {
        float *values = put_at(where, (float[]){1, 5, 2, 4, 3, 6}, 6 * sizeof(float));
        int64_t *places = put_at(where, (int64_t[6]){0}, 6 * sizeof(int64_t));
        const jf_field_array fields[] = {{values, NULL, JF_TYPE_F32},
                                         {places, strides, JF_TYPE_I64}};
        assert_ok(scan_into(reducer_for(SPEC(.inputs = "f32 x", .op = "max, argmax")),
                            JOB(SHAPE(2, 3), AXES(2), .fields = fields, .field_count = 2), values,
                            NULL, 0));
        assert_holds(values, (float[]){1, 5, 5, 4, 4, 6}, 6 * sizeof(float));
        assert_holds(places, (int64_t[]){0, 0, 1, 0, 1, 2}, 6 * sizeof(int64_t));
    }
}

/* The table ends where the group does, and its entries lie so far apart that one more is not
 * mapped. */
TEST(no_snippet_sees_a_count_past_its_group) {
    const size_t size = (size_t)2 * (8 << 20) * sizeof(float) + sizeof(float);
    float *table = host_memory(size), results[3];
    table[0] = table[8 << 20] = table[16 << 20] = 2;
    const float *weights = on_device(table, size);
    assert_ok(scan_into(reducer_for(SPEC(.inputs = "f32 x", .params = "const f32 *w", .op = "sum",
                                         .finish = "a * w[(n - 1) << 23]")),
                        JOB(SHAPE(3), .params = &weights, .params_size = sizeof weights),
                        (float[]){1, 2, 4}, results, sizeof results));
    assert_memory_equal(results, ((float[]){2, 6, 14}), sizeof results);
}

/* ---- Mistakes ---- */

static int never_write(void *user, const void *results, size_t count) {
    (void)user, (void)results, (void)count;
    return 1;
}

TEST(mistakes_are_named) {
    float *values = on_device((float[16]){0}, 16 * sizeof(float));
    float results[4];
    jf_partial *other = NULL, *gapped = NULL;
    assert_refused(scan_into(summer(), JOB(SHAPE(4)), values, values + 1, 16), JF_ERROR_ARGUMENT,
                   "partly overlaps input 'x'");
    assert_refused(scan_into(reducer_for(SPEC(.inputs = "f32 x", .op = "argmax")), JOB(SHAPE(4)),
                             values, values, 32),
                   JF_ERROR_ARGUMENT, "size of element");
    assert_refused(scan_into(summer(), JOB(SHAPE(5)), values, results, 16), JF_ERROR_ARGUMENT,
                   "there are 5 results");
    assert_refused(scan_into(summer(), JOB(SHAPE(4), .write = never_write), values, NULL, 0),
                   JF_ERROR_ARGUMENT, "write_at");
    assert_refused(scan_into(summer(), JOB(SHAPE(4), .scan = (jf_scan)3), values, results, 16),
                   JF_ERROR_ARGUMENT, "unknown kind of scan");
    assert_refused(fold(summer(), JOB(.reverses = 1), values, 4, results), JF_ERROR_ARGUMENT,
                   "is no scan");

    assert_ok(
        jf_partial_create(reducer_for(SPEC(.inputs = "f32 x", .op = "max")), NULL, 0, &other));
    assert_refused(
        scan_into(summer(), JOB(SHAPE(4), .after = hold_partial(other)), values, results, 16),
        JF_ERROR_PARTIAL, "another spec");
    assert_ok(jf_partial_create(summer(), NULL, 0, &gapped));
    assert_ok(jf_partial_feed(
        hold_partial(gapped),
        &JOB(SHAPE(4), .inputs = &(jf_input){.data = values}, .input_count = 1), 2));
    assert_refused(scan_into(summer(), JOB(SHAPE(4), .after = gapped), values, results, 16),
                   JF_ERROR_PARTIAL, "a gap");
    assert_refused(
        scan_into(summer(), JOB(SHAPE(4), EVERY(2), .after = gapped), values, results, 16),
        JF_ERROR_ARGUMENT, "no other grouping");
    assert_refused(jf_partial_next_position(gapped, &(int64_t){0}), JF_ERROR_PARTIAL, "a gap");
    assert_ok(jf_partial_create_for(summer(), &JOB(SHAPE(4), EVERY(2)), &other));
    assert_refused(jf_partial_next_position(hold_partial(other), &(int64_t){0}), JF_ERROR_PARTIAL,
                   "no other grouping");
}

TEST(bad_offsets_and_keys_leave_a_scan_in_place_untouched) {
    const int64_t count = 30000;
    const size_t size = (size_t)count * sizeof(float);
    const int32_t lone[] = {90000}, falling[] = {0, 20000, 100, 30000},
                  gapped[] = {0, 20000, 29999}, whole[] = {0, 0, 30000};
    jf_reducer *first = reducer_for(SPEC(.inputs = "f32 x", .op = "first"));
    uint8_t *keys = host_memory((size_t)count);
    keys[count - 1] = 2;
    for (site where = DEVICE_SITE; where <= PAGEABLE_SITE; where++) {
        const float *original = random_floats(1, count);
        float *both = put_at(where, random_floats(1, count), size);
        assert_refused(scan_into(summer(), JOB(SHAPE(count), OFFSETS(falling)), both, both, size),
                       JF_ERROR_ARGUMENT, "offsets[");
        assert_refused(scan_into(first, JOB(SHAPE(count), OFFSETS(gapped)), both, both, size),
                       JF_ERROR_EMPTY, "in no group");
        assert_refused(scan_into(summer(),
                                 JOB(SHAPE(count), .group_count = 2,
                                     .keys = &(jf_input){put_at(where, keys, (size_t)count), NULL,
                                                         JF_TYPE_U8}),
                                 both, both, size),
                       JF_ERROR_ARGUMENT, "key is 2");
        assert_refused(scan_into(summer(), JOB(SHAPE(count), OFFSETS(lone)), both, both, size),
                       JF_ERROR_ARGUMENT, "offsets[0]");
        assert_holds(both, original, size);
        assert_ok(scan_into(first, JOB(SHAPE(count), OFFSETS(whole)), both, both, size));
        assert_holds(both + count - 1, original, sizeof *original);
    }
}

/* ---- Sharing a GPU ---- */

/* Each replay scans the last one's results in place, while another stream does the same. */
TEST(graphs_replay_side_by_side) {
    if (device_under_test != ON_GPU)
        SKIP_BECAUSE("only a real driver has graphs");
    const int64_t count = 12000000;
    const size_t size = (size_t)count * sizeof(uint32_t);
    const int32_t offsets[] = {0, 70000, (int32_t)count};
    const jf_spec *spec = SPEC(.inputs = "u32 x", .combine = MIXED_TEXT(a, b));
    jf_job jobs[] = {JOB(SHAPE(count)), JOB(SHAPE(count), OFFSETS(offsets))};
    void *replays[2];
    enter_device(0);
    for (jf_job *job = jobs; job < jobs + 2; job++) {
        jf_plan plan = JF_PLAN_INIT;
        void *graph = NULL;
        jf_reducer *reducer = reducer_for(spec);
        job->output = on_device(random_matrices(1, count / 4), job->output_size = size);
        job->inputs = &(jf_input){.data = job->output};
        job->input_count = 1;
        job->scan = JF_SCAN_INCLUSIVE;
        job->stream = stream_on(0);
        assert_ok(jf_prepare(reducer, job, &plan));
        job->workspace =
            on_device(host_memory(plan.workspace_size), job->workspace_size = plan.workspace_size);
        assert_int_equal(driver()->begin_capture(job->stream, 0), 0);
        assert_ok(jf_run(reducer, job));
        assert_int_equal(driver()->end_capture(job->stream, &graph), 0);
        assert_int_equal(driver()->instantiate(&replays[job - jobs], graph, 0), 0);
    }
    for (int round = 0; round < 6; round++)
        assert_int_equal(driver()->launch_graph(replays[round % 2], jobs[round % 2].stream), 0);
    for (size_t k = 0; k < 2; k++) {
        uint32_t *wanted = random_matrices(1, count / 4);
        for (int round = 0; round < 3; round++) {
            defined_scan(wanted, sizeof *wanted, offsets[k], mix_u32);
            defined_scan(wanted + offsets[k], sizeof *wanted, count - offsets[k], mix_u32);
        }
        assert_ok(jf_wait(context, jobs[k].stream));
        assert_holds(jobs[k].output, wanted, size);
        driver()->destroy_stream(jobs[k].stream);
    }
    leave_device(0);
}

SUITE(scan_uses, CASE(small_scans_have_their_known_answers), CASE(outputs_have_the_inputs_shape),
      CASE(long_files_and_pipes_stream), CASE(the_command_names_its_mistakes),
      CASE(a_precompiled_folder_serves_scans_and_a_fold_waits_for_none),
      CASE(a_scan_may_be_in_place), CASE(each_field_may_have_an_array_and_one_may_be_the_input),
      CASE(mistakes_are_named), CASE(no_snippet_sees_a_count_past_its_group),
      CASE(bad_offsets_and_keys_leave_a_scan_in_place_untouched), CASE(graphs_replay_side_by_side))
