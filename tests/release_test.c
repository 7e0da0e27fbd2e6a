/* What release 0.1 gave and stored: its result bits, and partials that it exported.
 *
 * tests/release/0.1/results.txt has a line for each spec below: its label, its result and a
 * partial, both in hex. This suite wrote that file, built into 0.1's source and run on the CPU with
 * $JITFOLD_TEST_RECORD naming it. */
#include <math.h>

#include "support/numbers.h"

static const char RESULTS[] = "tests/release/0.1/results.txt";

enum {
    COUNT = 1003,
    /* The partial holds what lies before the first of these and from the second on. */
    GAP_START = 301,
    GAP_END = 517
};

/* Each family is fused for every kind of type, and each operator also stands alone. */
static const char *const FAMILIES[] = {"sum, prod, min, max, absmax, first, last, any, all, count",
                                       "argmin, argmax, norm1, compensated_sum, norm2",
                                       "mean, var, std, sample_var, sample_std"};

static char *hex_of(const void *bytes, size_t size) {
    char *hex = host_memory(2 * size + 1);
    for (size_t k = 0; k < size; k++)
        snprintf(hex + 2 * k, 3, "%02x", ((const unsigned char *)bytes)[k]);
    return hex;
}

static void *bytes_of(const char *hex, size_t *size) {
    *size = strcspn(hex, "\t\n") / 2;
    unsigned char *bytes = host_memory(*size);
    for (size_t k = 0; k < *size; k++)
        bytes[k] = (unsigned char)strtoul((char[]){hex[2 * k], hex[2 * k + 1], '\0'}, NULL, 16);
    return bytes;
}

/* Floats lie near 1 or -1, so that their product is neither zero nor infinite. */
static const char *values_for(jf_type type, int64_t count) {
    void *values = random_numbers(type, type, count);
    for (int64_t k = 0; k < count && type >= JF_TYPE_F32; k++) {
        const double value = (double)(number_at(type, values, k) / 512 + 1) * (k % 7 ? 1 : -1);
        if (type == JF_TYPE_F32)
            ((float *)values)[k] = (float)value;
        else
            ((double *)values)[k] = value;
    }
    return values;
}

typedef struct subject {
    jf_reducer *reducer;
    const char *values;
    size_t element_size, result_size;
} subject;

static subject subject_for(const jf_spec *spec) {
    subject made = {.reducer = reducer_for(spec)};
    jf_field input = JF_FIELD_INIT;
    assert_ok(jf_reducer_field(made.reducer, JF_ROLE_INPUTS, 0, &input));
    const size_t components = input.length > 0 ? input.length : 1;
    made.values = values_for(input.type, COUNT * (int64_t)components);
    made.element_size = components * jf_type_size(input.type);
    made.result_size = jf_reducer_size(made.reducer, JF_ROLE_RESULT);
    return made;
}

static jf_partial *empty_partial(const subject *of) {
    jf_partial *partial = NULL;
    assert_ok(jf_partial_create(of->reducer, NULL, 0, &partial));
    return hold_partial(partial);
}

static void feed(jf_partial *partial, const subject *of, int64_t first, int64_t end) {
    const jf_input input = {.data = of->values + (size_t)first * of->element_size};
    const int64_t count = end - first;
    assert_ok(jf_partial_feed(
        partial, &JOB(.ndim = 1, .shape = &count, .inputs = &input, .input_count = 1), first));
}

static void record(const char *path, const char *label, const subject *of, const void *result) {
    jf_partial *partial = empty_partial(of);
    char bytes[32768];
    size_t size = 0;
    feed(partial, of, 0, GAP_START);
    feed(partial, of, GAP_END, COUNT);
    assert_ok(jf_partial_export(partial, bytes, sizeof bytes, &size));
    FILE *file = fopen(path, "ae");
    assert_non_null(file);
    fprintf(file, "%s\t%s\t%s\n", label, hex_of(result, of->result_size), hex_of(bytes, size));
    fclose(file);
}

/* Release 0.1 took exp from each device's math library, so logsumexp had no bits to keep. */
static void assert_same_result(const char *label, const subject *of, const void *got,
                               const void *wanted) {
    const bool is_near =
        strstr(label, "logsumexp") != NULL &&
        fabsl(result_number(of->reducer, got, 0, 0) / result_number(of->reducer, wanted, 0, 0) -
              1) < 1e-6;
    if (!is_near && memcmp(got, wanted, of->result_size) != 0)
        fail_msg("%s gives %s, but gave %s", label, hex_of(got, of->result_size),
                 hex_of(wanted, of->result_size));
}

/* `today` must give what `then` gave, and must open what it stored. */
static void check_upgraded(const char *label, const jf_spec *then, const jf_spec *today) {
    const char *recording = getenv("JITFOLD_TEST_RECORD");
    const subject of = subject_for(recording != NULL ? then : today);
    void *got = host_memory(of.result_size);
    assert_ok(fold(of.reducer, JOB(), of.values, COUNT, got));
    if (recording != NULL) {
        record(recording, label, &of, got);
        return;
    }
    const char *line =
        strstr(format_text("\n%s", read_file(RESULTS, NULL)), format_text("\n%s\t", label));
    assert_non_null(line);
    size_t size = 0;
    const char *result_hex = line + strlen(label) + 2;
    const void *wanted = bytes_of(result_hex, &size);
    assert_int_equal(size, of.result_size);
    assert_same_result(label, &of, got, wanted);

    jf_partial *partial = empty_partial(&of);
    const void *stored = bytes_of(result_hex + 2 * size + 1, &size);
    assert_ok(jf_partial_import(partial, stored, size));
    feed(partial, &of, GAP_START, GAP_END);
    assert_ok(
        jf_partial_finish(partial, COUNT, NULL, 0, memset(got, 0, of.result_size), of.result_size));
    assert_same_result(label, &of, got, wanted);
}

static void check_builtins(const char *ops, jf_type type) {
    const jf_spec *spec = SPEC(.types = jf_type_name(type), .op = ops);
    check_upgraded(format_text("%s of %s", ops, spec->types), spec, spec);
}

static void check_alone(void *tested, const char *name, const char *summary) {
    (void)summary;
    const jf_type type = strncmp(name, "bit_", strlen("bit_")) == 0 ? JF_TYPE_I32 : JF_TYPE_F32;
    const bool is_of_0_1 = getenv("JITFOLD_TEST_RECORD") != NULL ||
                           strstr(read_file(RESULTS, NULL), format_text("\n%s of ", name)) != NULL;
    if (is_of_0_1)
        check_builtins(name, type);
    *(int *)tested += is_of_0_1;
}

TEST(families_of_builtins_keep_their_bits_and_partials) {
    const jf_type types[] = {JF_TYPE_BOOL, JF_TYPE_U8, JF_TYPE_I64, JF_TYPE_BF16, JF_TYPE_F64};
    for (size_t k = 0; k < COUNT_OF(types); k++)
        for (size_t family = 0; family < COUNT_OF(FAMILIES); family++)
            check_builtins(FAMILIES[family], types[k]);
}

TEST(each_builtin_keeps_its_bits_and_partials) {
    int tested = 0;
    assert_ok(jf_list_specs(NULL, check_alone, &tested));
    assert_int_equal(tested, 24);
}

TEST(components_holes_and_the_largest_accumulators_do_too) {
    const jf_spec *specs[] = {
        SPEC(.inputs = "f32 v[3]", .op = "std, argmax, prod, mean, var", .where = "v[1] > -1"),
        SPEC(.inputs = "f64 v[32]", .op = "var"), SPEC(.inputs = "f32 v[256]", .op = "mean")};
    for (size_t k = 0; k < COUNT_OF(specs); k++)
        check_upgraded(format_text("%s of %s", specs[k]->op, specs[k]->inputs), specs[k], specs[k]);
}

/* The changelog's upgrade step. */
TEST(a_spec_whose_meaning_changed_has_the_old_one_with_its_types_declared) {
    const jf_spec *specs[] = {
        SPEC(.types = "u8", .combine = "a + b"),
        SPEC(.types = "u8", .op = "mean", .map = "x / 100"),
        SPEC(.types = "i32", .op = "sum", .map = "(x >> 12) * 1000", .finish = "a / n"),
        SPEC(.types = "u32", .op = "count", .where = "x > -1000000000"),
        SPEC(.types = "f32", .op = "sum", .map = "x > 0")};
    for (size_t k = 0; k < COUNT_OF(specs); k++) {
        jf_spec declared = *specs[k];
        declared.inputs = "T x";
        check_upgraded(format_text("untyped spec %zu", k), specs[k], &declared);
    }
}

SUITE(release, CASE(families_of_builtins_keep_their_bits_and_partials),
      CASE(each_builtin_keeps_its_bits_and_partials),
      CASE(components_holes_and_the_largest_accumulators_do_too),
      CASE(a_spec_whose_meaning_changed_has_the_old_one_with_its_types_declared))
