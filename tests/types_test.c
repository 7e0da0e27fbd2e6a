/* Every element type, mixes of them, and struct accumulators. */
#include <math.h>

#include "support/definition.h"
#include "support/numbers.h"

static void add_f64(void *left, const void *right) {
    *(double *)left += *(const double *)right;
}

static void add_u64(void *left, const void *right) {
    *(uint64_t *)left += *(const uint64_t *)right;
}

static jf_type type_of_sum(jf_type type) {
    if (is_float_type(type))
        return type == JF_TYPE_F64 ? JF_TYPE_F64 : JF_TYPE_F32;
    return type <= JF_TYPE_I64 ? JF_TYPE_I64 : JF_TYPE_U64;
}

static void defined_sum(jf_type type, const void *values, int64_t count, void *sum) {
    const jf_type wide = type_of_sum(type);
    void *accs = host_memory((size_t)count * sizeof(uint64_t));
    for (int64_t k = 0; k < count; k++) {
        const long double value = number_at(type, values, k);
        if (wide == JF_TYPE_F32)
            ((float *)accs)[k] = (float)value;
        else if (wide == JF_TYPE_F64)
            ((double *)accs)[k] = (double)value;
        else
            ((uint64_t *)accs)[k] = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    }
    defined_fold(accs, jf_type_size(wide), count,
                 wide == JF_TYPE_F32   ? add_f32
                 : wide == JF_TYPE_F64 ? add_f64
                                       : add_u64,
                 sum);
}

TEST(sums_of_every_type_aligned_and_not) {
    const int64_t count = 70001;
    for (jf_type type = JF_TYPE_BOOL; type <= JF_TYPE_F64; type++) {
        const size_t size = jf_type_size(type);
        const char *values = random_numbers(type, type, count + 1);
        const char *data = on_device(values, (size_t)(count + 1) * size);
        jf_reducer *sum = reducer_for(SPEC(.types = jf_type_name(type), .op = "sum"));
        assert_int_equal(result_field(sum, 0).type, type_of_sum(type));
        for (size_t skip = 0; skip <= size; skip += size) {
            uint64_t wanted = 0;
            uint64_t got = 0;
            defined_sum(type, values + skip, count, &wanted);
            assert_ok(fold(sum, JOB(), data + skip, count, &got));
            assert_int_equal(got, wanted);
        }
    }
}

/* Counts the patterns, subnormals and infinities among them, that do not widen to their value. */
TEST(every_narrow_float_widens_exactly) {
    static const jf_type types[] = {JF_TYPE_F16, JF_TYPE_BF16, JF_TYPE_F8E4M3, JF_TYPE_F8E5M2};
    uint16_t *patterns = host_memory(65536 * sizeof *patterns);
    float *values = host_memory(65536 * sizeof *values);
    for (int k = 0; k < 65536; k++)
        patterns[k] = (uint16_t)k;
    for (size_t number = 0; number < COUNT_OF(types); number++) {
        const jf_type type = types[number];
        for (int k = 0; k < 65536; k++)
            values[k] = (float)number_at(type, patterns, k);
        int32_t wrong = -1;
        assert_ok(jf_reduce(
            reducer_for(SPEC(.inputs = format_text("%s x, f32 y", jf_type_name(type)), .acc = "i32",
                             .map = "isnan(y) ? !isnan(x) : x != y || signbit(x) != signbit(y)",
                             .combine = "a + b")),
            (const void *[]){patterns, values}, 65536, &wrong, sizeof wrong));
        assert_int_equal(wrong, 0);
    }
}

TEST(eight_inputs_of_mixed_sizes) {
    static const jf_type types[] = {JF_TYPE_U8,   JF_TYPE_F64, JF_TYPE_I16, JF_TYPE_F16,
                                    JF_TYPE_BOOL, JF_TYPE_F32, JF_TYPE_I8,  JF_TYPE_U16};
    const int64_t count = 10007;
    const void *inputs[JF_MAX_INPUTS];
    double *accs = host_memory((size_t)count * sizeof *accs);
    for (size_t input = 0; input < JF_MAX_INPUTS; input++) {
        const void *values = random_numbers(types[input], input, count);
        inputs[input] = on_device(values, (size_t)count * jf_type_size(types[input]));
        for (int64_t k = 0; k < count; k++)
            accs[k] = 3 * accs[k] + (double)number_at(types[input], values, k);
    }
    double wanted = 0;
    double got = 0;
    defined_fold(accs, sizeof wanted, count, add_f64, &wanted);
    assert_ok(jf_reduce(
        reducer_for(
            SPEC(.inputs = "uint8_t p, double q, short s, half t, bool u, float32 v, "
                           "signed char w, unsigned short z",
                 .map = "3 * (3 * (3 * (3 * (3 * (3 * (3.0 * p + q) + s) + t) + u) + v) + w) + z",
                 .op = "sum")),
        inputs, count, &got, sizeof got));
    assert_memory_equal(&got, &wanted, sizeof got);
}

TEST(a_field_list_is_laid_out_as_a_c_struct_with_zeroed_padding) {
    typedef struct {
        uint8_t tag;
        double total;
        int16_t ends[3];
        bool odd;
    } summary;
    const int64_t count = 5003;
    const int16_t *values = random_numbers(JF_TYPE_I16, 9, count);
    summary wanted;
    memset(&wanted, 0, sizeof wanted);
    for (int64_t k = 0; k < count; k++) {
        wanted.tag ^= (uint8_t)values[k];
        wanted.total += values[k];
    }
    memcpy(wanted.ends, (int16_t[]){values[0], 7, values[count - 1]}, sizeof wanted.ends);
    wanted.odd = true;

    jf_reducer *reducer = reducer_for(
        SPEC(.inputs = "i16 x", .acc = "u8 tag, f64 total, i16 ends[3], bool odd",
             .map = "{x, x, {x, 7, x}, true}",
             .combine = "r = a; r.tag ^= b.tag; r.total += b.total; r.ends[2] = b.ends[2];"
                        "r.odd = a.odd != b.odd;"));
    assert_int_equal(jf_reducer_size(reducer, JF_ROLE_RESULT), sizeof(summary));
    assert_int_equal(jf_reducer_field_count(reducer, JF_ROLE_RESULT), 4);
    assert_string_equal(result_field(reducer, 2).name, "ends");
    assert_int_equal(result_field(reducer, 2).offset, offsetof(summary, ends));
    assert_int_equal(result_field(reducer, 2).length, 3);
    summary got;
    memset(&got, 0xab, sizeof got);
    assert_ok(fold(reducer, JOB(), values, count, &got));
    assert_memory_equal(&got, &wanted, sizeof got);
}

TEST(no_elements_give_empty_or_an_error) {
    uint32_t got = 0xabababab;
    assert_refused(jf_reduce(reducer_for(SPEC(.inputs = "u32 x", .combine = "a * b")), NULL, 0,
                             &got, sizeof got),
                   JF_ERROR_EMPTY, "no elements");
    assert_int_equal(got, 0xabababab);
    assert_ok(jf_reduce(reducer_for(SPEC(.inputs = "u32 x", .combine = "a * b", .empty = "1")),
                        NULL, 0, &got, sizeof got));
    assert_int_equal(got, 1);
    assert_ok(jf_run(reducer_for(SPEC(.inputs = "f32 x", .op = "sum")),
                     &JOB(.ndim = 3, .shape = (int64_t[]){INT64_MAX, 0, INT64_MAX},
                          .inputs = &(jf_input){0}, .input_count = 1, .output = &got,
                          .output_size = sizeof got)));
    assert_int_equal(got, 0);
}

/* Padding with `empty` would turn the sum of negative zeroes positive, and a maximum into 0. */
TEST(empty_is_never_folded_in) {
    float values[1000];
    for (size_t k = 0; k < COUNT_OF(values); k++)
        values[k] = -0.0F;
    jf_reducer *sum = reducer_for(SPEC(.inputs = "f32 x", .op = "sum"));
    for (int64_t count = 1; count <= 1000; count += 111) {
        float got = 1;
        assert_ok(fold(sum, JOB(), values, count, &got));
        assert_true(got == 0 && signbit(got));
    }
}

SUITE(types, CASE(sums_of_every_type_aligned_and_not), CASE(every_narrow_float_widens_exactly),
      CASE(eight_inputs_of_mixed_sizes),
      CASE(a_field_list_is_laid_out_as_a_c_struct_with_zeroed_padding),
      CASE(no_elements_give_empty_or_an_error), CASE(empty_is_never_folded_in))
