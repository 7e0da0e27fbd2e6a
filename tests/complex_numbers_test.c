/* Complex inputs and results, and floats of 8 bits in files. */
#include <complex.h>
#include <math.h>

#include "support/groups.h"
#include "support/process.h"
#include "support/results.h"

static const double PAIR[][2] = {{1, 2}, {3, -4}};

TEST(builtins_follow_numpy) {
    assert_folds(SPEC(.types = "c128", .op = "prod, norm2, var"), PAIR, "11 2 5.47722557505166 10");
    assert_folds(SPEC(.inputs = "c128 z", .op = "sum, mean, last, count, absmax, sample_var"), PAIR,
                 "4 -2 2 -1 3 -4 2 5 20");
    assert_folds(SPEC(.types = "c64", .op = "any, all, norm1"),
                 ((float[][2]){{0, 3}, {0, 0}, {3, 4}}), "1 0 8");
    assert_folds(SPEC(.types = "c64", .op = "nansum, nanprod, nanmean, nanvar, nancount, var"),
                 ((float[][2]){{1, 2}, {7, NAN}, {3, -4}, {NAN, 7}}), "4 -2 11 2 2 -1 10 2 nan");
}

TEST(long_folds_are_accurate) {
    const int64_t count = 5003;
    double *values = random_numbers(JF_TYPE_C128, 1, count);
    long double complex product = 1, mean = 0;
    long double squares = 0;
    for (int64_t k = 0; k < count; k++) {
        const double complex z = cexp(I * values[2 * k]) * (1 + values[2 * k + 1] / 1000);
        memcpy(values + 2 * k, &z, sizeof z);
        product *= z;
        mean += z / (long double)count;
    }
    for (int64_t k = 0; k < count; k++)
        squares += powl(cabsl(values[2 * k] + I * values[2 * k + 1] - mean), 2);
    struct {
        double complex product, mean;
        double deviation;
    } got;
    assert_ok(jf_reduce(reducer_for(SPEC(.types = "c128", .op = "prod, mean, std")),
                        (const void *[]){values}, count, &got, sizeof got));
    assert_true(cabsl(got.product / product - 1) < 1e-13 && cabsl(got.mean - mean) < 1e-15);
    assert_true(fabsl(got.deviation - sqrtl(squares / count)) < 1e-15);
}

TEST(parts_past_the_range_do_no_harm) {
    static const float far[][2] = {{0, 0x1p120F}, {0x1p120F, 0}, {0x1p-130F, 0}, {0, 0x1p-109F}};
    assert_folds(SPEC(.types = "c64", .op = "prod"), far, "-2 0");
    assert_folds(SPEC(.types = "c64", .op = "norm2, std"),
                 ((float[][2]){{3e37F, 4e37F}, {-3e37F, -4e37F}}), "7.071068e+37 5e+37");
}

TEST(snippets_see_parts_and_may_give_a_complex_result) {
    const jf_spec *conjugated =
        SPEC(.inputs = "c128 x", .map = "{x[0], -x[1]}", .acc = "c128", .op = "prod");
    const jf_spec *turned =
        SPEC(.inputs = "c128 x", .op = "sum", .finish = "{-a[1], a[0]}", .out = "c64");
    assert_folds(conjugated, PAIR, "11 -2");
    assert_folds(turned, PAIR, "2 4");
    assert_string_equal(fold_every_way(reducer_for(SPEC(.types = "c128", .op = "prod")),
                                       WITH_INIT(PAIR[0]), PAIR, 2),
                        "7 24");
    const jf_field fields[] = {
        result_field(reducer_for(conjugated), 0), result_field(reducer_for(turned), 0),
        result_field(reducer_for(SPEC(.inputs = "c64 x[3]", .op = "prod")), 0),
        result_field(reducer_for(SPEC(.inputs = "c64 x[2]", .op = "var")), 0)};
    assert_true(fields[0].type == JF_TYPE_C128 && fields[0].length == 0 &&
                fields[1].type == JF_TYPE_C64);
    assert_true(fields[2].type == JF_TYPE_C64 && fields[2].length == 3 &&
                fields[3].type == JF_TYPE_F32 && fields[3].length == 2);
}

TEST(a_job_names_the_type_and_a_scan_fills_a_field) {
    double *products = on_device(PAIR, sizeof PAIR), got[4];
    jf_reducer *reducer = reducer_for(SPEC(.types = "c128", .op = "prod"));
    jf_input input = {products, NULL, JF_TYPE_C128};
    const jf_job job =
        JOB(SHAPE(2), .inputs = &input, .input_count = 1, .scan = JF_SCAN_INCLUSIVE,
            .fields = &(jf_field_array){products, NULL, JF_TYPE_C128}, .field_count = 1);
    assert_ok(jf_run(reducer, &job));
    assert_ok(jf_copy(context, got, products, sizeof got));
    assert_memory_equal(got, ((double[]){1, 2, 11, 2}), sizeof got);
    input.type = JF_TYPE_C64;
    assert_refused(jf_run(reducer, &job), JF_ERROR_ARGUMENT, "is c128 in the spec, but c64");
}

TEST(operators_that_need_an_order_refuse_them) {
    static const char *const ops[] = {"max",       "argmin", "nanmin",
                                      "nanargmax", "top(2)", "logsumexp"};
    jf_reducer *reducer = NULL;
    for (size_t k = 0; k < COUNT_OF(ops); k++)
        assert_refused(jf_reducer_create(context, SPEC(.types = "c64", .op = ops[k]), &reducer),
                       JF_ERROR_SPEC, "is for real numbers");
    assert_refused(
        jf_reducer_create(context, SPEC(.types = "f32", .acc = "c64", .op = "sum"), &reducer),
        JF_ERROR_SPEC, "'map' must give a complex number: write its two parts in braces");
}

TEST(snippets_and_operators_for_real_numbers_say_so) {
    static const char *const maps[] = {"abs(x)", "exp(x)", "2 * x", "isnan(x)"};
    const char *file = TEXT_FILE(".jf", "[times]\ncombine = a * b\n[both]\nop = times, prod\n");
    jf_reducer *reducer = NULL;
    for (size_t k = 0; k < COUNT_OF(maps); k++)
        assert_refused(
            jf_reducer_create(context, SPEC(.types = "c64", .op = "sum", .map = maps[k]), &reducer),
            JF_ERROR_SPEC, "name one part");
    assert_refused(jf_reducer_load(context, file, "both", SPEC(.types = "c64"), &reducer),
                   JF_ERROR_SPEC, "'times' is for real numbers");
    assert_refused(jf_reducer_create(context, SPEC(.types = "c64", .op = "bit_or"), &reducer),
                   JF_ERROR_SPEC, "for integers, not c64");
    assert_refused(
        jf_reducer_create(context, SPEC(.types = "c64", .op = "prod", .acc = "i32"), &reducer),
        JF_ERROR_SPEC, "fold in c64 or c128");
    assert_refused(jf_reducer_create(context,
                                     SPEC(.types = "c64", .combine = "{a[0] + b[0], a[1] + b[1]}"),
                                     &reducer),
                   JF_ERROR_SPEC, "as in 'a.x[0]'");
    assert_folds(
        SPEC(.types = "c128", .acc = "c128 z", .combine = "{{a.z[0] + b.z[0], a.z[1] - b.z[1]}}"),
        PAIR, "4 6");
}

TEST(files_and_results_keep_the_type) {
    const char *file = npy_file("<c16", "2,", PAIR, sizeof PAIR), *saved = fresh_path(".npy");
    assert_prints(JITFOLD("reduce", "prod,norm2,var", file), "11 2 5.477225575051661 10\n");
    assert_prints(
        JITFOLD("reduce", "prod", file_of(".raw", PAIR, sizeof PAIR), "--dtype", "c128", "--json"),
        "[11.0, 2.0]\n");
    assert_prints(JITFOLD("scan", "prod", file, "-o", saved), "");
    assert_contains(read_file(saved, NULL) + 10,
                    "'descr': '<c16', 'fortran_order': False, 'shape': (2, )");
    assert_prints(JITFOLD("reduce", "last", saved), "11 2\n");
    assert_prints(JITFOLD("reduce", "prod", npy_file("<c16", "1, 2", PAIR, sizeof PAIR), "--inputs",
                          "c128 x[2]"),
                  "1 2 3 -4\n");
}

TEST(files_of_eight_bit_floats) {
    const uint8_t bytes[] = {0x38, 0x7e, 0x01};
    const char *opaque = npy_file("<V1", "3,", bytes, sizeof bytes);
    assert_prints(JITFOLD("reduce", "min,max", file_of(".raw", bytes, sizeof bytes), "--dtype",
                          "float8_e4m3fn"),
                  "0.001953125 448\n");
    assert_prints(JITFOLD("reduce", "first", opaque, "--dtype", "f8e4m3"), "1\n");
    assert_prints(JITFOLD("reduce", "first,nancount", npy_file("<f1", "3,", bytes, sizeof bytes)),
                  "0.5 2\n");
    assert_fails(JITFOLD("reduce", "sum", opaque), 1, "say so with --dtype");
    assert_fails(JITFOLD("reduce", "sum", opaque, "--dtype", "bf16"), 1, "has 2 bytes");
}

SUITE(complex_numbers, CASE(builtins_follow_numpy), CASE(long_folds_are_accurate),
      CASE(parts_past_the_range_do_no_harm), CASE(snippets_see_parts_and_may_give_a_complex_result),
      CASE(a_job_names_the_type_and_a_scan_fills_a_field),
      CASE(operators_that_need_an_order_refuse_them),
      CASE(snippets_and_operators_for_real_numbers_say_so), CASE(files_and_results_keep_the_type),
      CASE(files_of_eight_bit_floats))
