/* The promise: whatever the size, block size, strategy or thread count, the tree is the same. */
#include <fenv.h>

#include "support/definition.h"

static const jf_strategy FIXED_STRATEGIES[] = {JF_STRATEGY_AUTO, JF_STRATEGY_SINGLE_PASS,
                                               JF_STRATEGY_TWO_PASS};

typedef struct subject {
    jf_reducer *reducer;
    const void *host;
    const void *device;
    size_t size; /* of an element, which is also the accumulator */
    combiner combine;
} subject;

/* `a - b` is not associative, so no other tree gives its bits. */
static subject subtraction(int64_t count) {
    const float *values = random_floats(1, count);
    return (subject){reducer_for(SPEC(.inputs = "f32 x", .combine = "a - b")), values,
                     on_device(values, (size_t)count * sizeof *values), sizeof *values,
                     subtract_f32};
}

static subject matrix_chain(int64_t count) {
    const uint32_t *values = random_matrices(2, count);
    return (subject){reducer_for(SPEC(.inputs = "u32 m[4]", .combine = MATRIX_PRODUCT)), values,
                     on_device(values, (size_t)count * 16), 16, multiply_matrices};
}

static void check_size(const subject *fold_of, int64_t count, size_t block_size) {
    uint64_t wanted[128];
    defined_fold(fold_of->host, fold_of->size, count, fold_of->combine, wanted);
    for (size_t k = 0; k < (device_under_test == ON_CPU ? 1 : COUNT_OF(FIXED_STRATEGIES)); k++) {
        uint64_t got[128];
        assert_ok(fold(fold_of->reducer,
                       JOB(.block_size = block_size, .strategy = FIXED_STRATEGIES[k]),
                       fold_of->device, count, got));
        if (memcmp(got, wanted, fold_of->size) != 0)
            fail_msg("other bits for %lld elements, block size %zu, strategy %d", (long long)count,
                     block_size, FIXED_STRATEGIES[k]);
    }
}

/* Every warp, tile and block edge is a power of two, or a small multiple of one. */
static void check_edges(const subject *fold_of, int64_t least, int64_t most, size_t block_size) {
    for (int64_t edge = least; 3 * edge + 1 <= most; edge *= 2)
        for (int64_t multiple = 1; multiple <= 3; multiple += 2)
            for (int64_t count = multiple * edge - 1; count <= multiple * edge + 1; count++)
                check_size(fold_of, count, block_size);
}

TEST(seven_elements_fold_as_the_header_says) {
    const float x[] = {1e8F, 3, -7e7F, 5.5F, 0.25F, 1e-3F, 9};
    const float wanted = ((x[0] - x[1]) - (x[2] - x[3])) - ((x[4] - x[5]) - x[6]);
    float got = 0;
    assert_ok(jf_reduce(reducer_for(SPEC(.inputs = "f32 x", .combine = "a - b")),
                        (const void *[]){x}, 7, &got, sizeof got));
    assert_memory_equal(&got, &wanted, sizeof got);
}

/* Folds 1024 values with two bits of each one's index exchanged, as a kernel that mistook rows for
 * lanes would. */
static uint32_t mixed_with_bits_exchanged(const uint32_t *values, int one, int other) {
    uint32_t moved[1024];
    for (unsigned k = 0; k < COUNT_OF(moved); k++) {
        const unsigned differ = (k >> one ^ k >> other) & 1;
        moved[k] = values[k ^ differ << one ^ differ << other];
    }
    uint32_t folded = 0;
    defined_fold(moved, sizeof folded, COUNT_OF(moved), mix_u32, &folded);
    return folded;
}

TEST(the_operator_of_the_grouped_tests_shows_other_orders_and_brackets) {
    uint32_t values[1024];
    uint64_t seed = 1;
    for (size_t k = 0; k < COUNT_OF(values); k++)
        values[k] = (uint32_t)next_random(&seed) % 256;
    uint32_t got = 0;
    assert_ok(fold(reducer_for(SPEC(.inputs = "u32 x", .combine = MIXED_TEXT(a, b))), JOB(), values,
                   COUNT_OF(values), &got));
    for (int one = 0; one < 10; one++)
        for (int other = 0; other < 10; other++)
            assert_int_equal(mixed_with_bits_exchanged(values, one, other) == got, one == other);

    for (int64_t cut = 1; cut < (int64_t)COUNT_OF(values); cut++) {
        uint32_t left = 0;
        uint32_t right = 0;
        defined_fold(values, sizeof left, cut, mix_u32, &left);
        defined_fold(values + cut, sizeof right, (int64_t)COUNT_OF(values) - cut, mix_u32, &right);
        assert_int_equal(MIXED(left, right) == got, cut == 512);
    }
}

TEST(every_small_size) {
    const subject fold_of = subtraction(600);
    for (int64_t count = 1; count <= 600; count += count < 70 ? 1 : 13)
        check_size(&fold_of, count, 0);
}

TEST(subtraction_around_every_edge_at_every_block_size) {
    const int64_t most = 3 * 32768 + 1;
    const subject fold_of = subtraction(most);
    for (size_t block_size = 32; block_size <= 1024; block_size *= 2)
        check_edges(&fold_of, 32, most, block_size);
}

TEST(matrix_chain_around_every_edge_at_every_block_size) {
    const int64_t most = 3 * 8192 + 1;
    const subject fold_of = matrix_chain(most);
    for (size_t block_size = 32; block_size <= 1024; block_size *= 2)
        check_edges(&fold_of, 32, most, block_size);
}

/* With 32 threads a block, these have more partials than one block takes at once. */
TEST(large_inputs) {
    const int64_t count = device_under_test == ON_GPU ? 40000003 : 1300021;
    const subject fold_of = subtraction(count);
    check_size(&fold_of, count, 0);
    check_size(&fold_of, count, 32);
    check_size(&fold_of, (1 << 20) + 1, 64);
}

static void subtract_all(void *left, const void *right) {
    for (int k = 0; k < 256; k++)
        subtract_f32((float *)left + k, (const float *)right + k);
}

TEST(accumulators_of_one_kibibyte) {
    const int64_t count = device_under_test == ON_STAND_IN ? 1100 : 20011;
    const float *values = random_floats(3, 256 * count);
    const subject fold_of = {
        reducer_for(SPEC(.inputs = "f32 v[256]",
                         .combine = "for (int k = 0; k < 256; k++) r.v[k] = a.v[k] - b.v[k];")),
        values, on_device(values, (size_t)count * 1024), 1024, subtract_all};
    const int64_t sizes[] = {1, 2, 33, 257, count};
    for (size_t k = 0; k < COUNT_OF(sizes); k++)
        check_size(&fold_of, sizes[k], 0);
}

TEST(thread_count_changes_nothing) {
    const int64_t count = 5000011;
    const float *values = random_floats(4, count);
    float wanted = 0;
    defined_fold(values, sizeof wanted, count, subtract_f32, &wanted);
    for (size_t threads = 1; threads <= 7; threads += 2) {
        jf_reducer *reducer = reducer_in(context_with(OPTIONS(.device = "cpu", .threads = threads)),
                                         SPEC(.inputs = "f32 x", .combine = "a - b"));
        jf_plan plan = JF_PLAN_INIT;
        float got = 0;
        assert_ok(jf_prepare(reducer, &JOB(.ndim = 1, .shape = &count), &plan));
        assert_int_equal(plan.grid_size, threads);
        assert_ok(fold(reducer, JOB(), values, count, &got));
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

/* A fused multiply-add would round each product differently. */
TEST(products_are_not_contracted) {
    const int64_t count = 20001;
    const float *x = random_floats(5, count);
    const float *y = random_floats(6, count);
    float *products = host_memory((size_t)count * sizeof *products);
    for (int64_t k = 0; k < count; k++)
        products[k] = x[k] * y[k];
    jf_reducer *dot = reducer_for(SPEC(.inputs = "f32 x, f32 y", .map = "x * y", .op = "sum"));
    for (int64_t length = count; length > 1; length /= 3) {
        float wanted = 0;
        float got = 0;
        defined_fold(products, sizeof wanted, length, add_f32, &wanted);
        assert_ok(jf_reduce(dot, (const void *[]){x, y}, length, &got, sizeof got));
        assert_memory_equal(&got, &wanted, sizeof got);
    }
}

TEST(the_callers_rounding_mode_is_ignored_and_kept) {
    const int64_t count = 2000003;
    const subject fold_of = subtraction(count);
    float wanted = 0;
    float got = 0;
    if (device_under_test == ON_STAND_IN)
        SKIP_BECAUSE("the stand-in computes on the caller's thread");
    defined_fold(fold_of.host, sizeof wanted, count, subtract_f32, &wanted);
    fesetround(FE_UPWARD);
    const jf_status status = fold(fold_of.reducer, JOB(), fold_of.device, count, &got);
    const int mode = fegetround();
    fesetround(FE_TONEAREST);
    assert_ok(status);
    assert_int_equal(mode, FE_UPWARD);
    assert_memory_equal(&got, &wanted, sizeof got);
}

/* Each join checks that its two runs touch, and that the left one is the power of two that the
 * definition says. That proves the tree at sizes too large to fold a second time. */
TEST(the_tree_holds_past_four_billion_elements) {
    if (device_under_test == ON_STAND_IN)
        SKIP_BECAUSE("the stand-in would take hours");
    jf_reducer *reducer = reducer_for(
        SPEC(.acc = "i64 first, i64 length", .map = "{i, 1}",
             .combine = "{a.first, (a.first + a.length == b.first) & (a.length >= b.length) & "
                        "((a.length & (a.length - 1)) == 0) & (b.length > 0) ? "
                        "a.length + b.length : 0}"));
    const int64_t count = (device_under_test == ON_GPU ? INT64_C(5) << 32 : INT64_C(1) << 32) + 777;
    int64_t run[2] = {-1, -1};
    assert_ok(jf_reduce(reducer, NULL, count, run, sizeof run));
    assert_int_equal(run[0], 0);
    assert_int_equal(run[1], count);
}

/* The operators are exact on these values, so even an unordered fold has one right answer. */
TEST(the_atomic_strategy) {
    const int64_t most = 150001;
    int32_t *values = host_memory((size_t)most * sizeof *values);
    for (int64_t k = 0; k < most; k++)
        values[k] = -(int32_t)(k * 7919 % 101) - 1;
    const void *data = on_device(values, (size_t)most * sizeof *values);
    jf_reducer *sums[] = {
        reducer_for(SPEC(.inputs = "i32 x", .op = "sum", .order = "any", .out = "f64")),
        reducer_for(
            SPEC(.inputs = "i32 x", .op = "sum", .acc = "f32", .order = "any", .out = "f64")),
        reducer_for(SPEC(.inputs = "i32 x", .map = "x * 0x1p-149f", .op = "sum", .acc = "f32",
                         .order = "any", .finish = "a * 0x1p149", .out = "f64"))};
    jf_reducer *range =
        reducer_for(SPEC(.inputs = "i32 x", .acc = "i16 low, i16 high", .map = "{x, x}",
                         .combine = "{min(a.low, b.low), max(a.high, b.high)}",
                         .empty = "{INT16_MAX, INT16_MIN}", .order = "any"));

    for (int64_t count = most; count > 0; count /= 7) {
        const jf_job atomic = JOB(.strategy = JF_STRATEGY_ATOMIC, .block_size = count % 2 ? 64 : 0);
        double wanted = 0;
        int16_t wanted_range[2] = {INT16_MAX, INT16_MIN};
        for (int64_t k = 0; k < count; k++) {
            wanted += values[k];
            wanted_range[0] = (int16_t)(values[k] < wanted_range[0] ? values[k] : wanted_range[0]);
            wanted_range[1] = (int16_t)(values[k] > wanted_range[1] ? values[k] : wanted_range[1]);
        }
        for (size_t k = 0; k < COUNT_OF(sums); k++) {
            double got = 0;
            assert_ok(fold(sums[k], atomic, data, count, &got));
            assert_true(got == wanted);
        }
        int16_t got_range[2];
        assert_ok(fold(range, atomic, data, count, got_range));
        assert_memory_equal(got_range, wanted_range, sizeof got_range);
    }
}

SUITE(order, CASE(seven_elements_fold_as_the_header_says),
      CASE(the_operator_of_the_grouped_tests_shows_other_orders_and_brackets),
      CASE(every_small_size), CASE(subtraction_around_every_edge_at_every_block_size),
      CASE(matrix_chain_around_every_edge_at_every_block_size), CASE(large_inputs),
      CASE(accumulators_of_one_kibibyte), CASE(thread_count_changes_nothing),
      CASE(products_are_not_contracted), CASE(the_callers_rounding_mode_is_ignored_and_kept),
      CASE(the_tree_holds_past_four_billion_elements), CASE(the_atomic_strategy))
