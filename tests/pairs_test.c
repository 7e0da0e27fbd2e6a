/* Folds over all pairs, which come of plain broadcasting. */
#include "support/draws.h"
#include "support/numbers.h"
#include "support/process.h"

/* Batches, outputs and positions lie in any order. One input is broadcast along the fold, and the
 * other across the outputs. */
static grouped_job draw_pairs(uint64_t *seed, int64_t budget) {
    const size_t batches = (size_t)below(seed, 3),
                 outputs = (batches + 1 + (size_t)below(seed, 2)) % 3;
    const size_t positions = 3 - batches - outputs, own = (size_t)below(seed, 2);
    grouped_job job = {3, .grouping = JF_GROUPING_AXES, .axes = JF_AXIS(positions)};
    job.shape[batches] = 1 + below(seed, 2) * below(seed, 4);
    job.shape[outputs] = 32 + below(seed, 1 << below(seed, 11));
    job.shape[positions] = 32 + below(seed, budget / job.shape[batches] / job.shape[outputs] + 1);
    pack_inputs(&job);
    job.inputs[own].strides[positions] = job.inputs[1 - own].strides[outputs] = 0;
    job.inputs[1 - own].strides[positions] *= below(seed, 4) == 0 ? -1 : 1;
    job.inputs[1 - own].where = below(seed, 6) == 0 ? PAGEABLE_SITE : DEVICE_SITE;
    job.brings_workspace = below(seed, 2) == 0;
    return job;
}

static void check_pairs(probe spec, uint64_t seed, int64_t budget) {
    spec.has_y = true;
    use_context(OPTIONS(.piece_size = 16 << 10));
    for (int round = 0; round < 24; round++) {
        const grouped_job job = draw_pairs(&seed, budget);
        spec.has_init = round % 3 == 0;
        const char *planned = check_grouped(reducer_for_probe(&spec), &spec, &job, seed);
        assert_contains(device_under_test == ON_CPU ? "tiles or strips" : "pairs", planned);
    }
}

TEST(words) {
    check_pairs((probe){JF_TYPE_U32, .width = 1}, 1, 200000);
}

TEST(an_array_input_with_holes) {
    check_pairs((probe){JF_TYPE_U16, 3, .width = 5, .has_where = true}, 2, 60000);
}

TEST(a_large_accumulator) {
    check_pairs((probe){JF_TYPE_U64, .width = 26}, 3, 30000);
}

/* Each choice of common inputs must give the same sum, whichever kernel serves it. */
TEST(any_of_four_inputs_may_be_common) {
    static const int64_t roles[][2] = {{4, 0}, {0, 4}};
    const int64_t side = 40;
    const uint32_t *values =
        on_device(random_matrices(1, side), 4 * (size_t)side * sizeof(uint32_t));
    const uint32_t *on_host = random_matrices(1, side);
    jf_reducer *reducer =
        reducer_for(SPEC(.inputs = "u32 p, u32 q, u32 s, u32 t",
                         .map = "(p + 2 * q) * (3 * s + 5 * t)", .combine = "a + b"));
    int served = 0;
    for (unsigned common = 1; common < 15; common++) {
        jf_input inputs[4];
        uint32_t sums[40];
        jf_plan plan = JF_PLAN_INIT;
        for (int64_t k = 0; k < 4; k++)
            inputs[k] = (jf_input){.data = values + k * side, roles[common >> k & 1]};
        const jf_job job = JOB(SHAPE(side, side), AXES(2), .inputs = inputs, .input_count = 4,
                               .output = sums, .output_size = sizeof sums);
        assert_ok(jf_prepare_job(reducer, &job, &plan));
        assert_ok(jf_run(reducer, &job));
        served += strcmp(plan.kernel, "pairs") == 0;
        for (int64_t pair = 0; pair < side * side; pair++) {
            uint32_t of[4];
            for (int64_t k = 0; k < 4; k++)
                of[k] = on_host[k * side + ((common >> k & 1) != 0 ? pair % side : pair / side)];
            sums[pair / side] -= (of[0] + 2 * of[1]) * (3 * of[2] + 5 * of[3]);
        }
        assert_memory_equal(sums, (uint32_t[40]){0}, sizeof sums);
    }
    assert_int_equal(served, device_under_test == ON_CPU ? 0 : 6);
}

TEST(files_are_not_expanded_into_their_pairs) {
    const float *values = random_numbers(JF_TYPE_F32, 1, 900);
    const ending ended =
        JITFOLD("reduce", "min", npy_file("<f4", "40, 1, 3", values, 120 * sizeof *values),
                npy_file("<f4", "1, 300, 3", values, 900 * sizeof *values), "--axis", "1",
                "--inputs", "x[3], y[3]", "--map", "abs(x[0] - y[0]) + abs(x[2] - y[2])", "-v");
    assert_int_equal(strspn(ended.out, "0\n"), 80);
    assert_contains(ended.err, device_under_test == ON_CPU ? "tiles" : "pairs");
}

SUITE(pairs, CASE(files_are_not_expanded_into_their_pairs), CASE(words),
      CASE(an_array_input_with_holes), CASE(a_large_accumulator),
      CASE(any_of_four_inputs_may_be_common))
