/* Every multiplication and addition rounds by itself, whatever a compiler's vectoriser makes of the
 * operator. Each operator is written once, and is both compiled here and handed over as text. */
#include <math.h>

#include "support/definition.h"

enum {
    COUNT = 100003,
    COLUMNS = 19
};

/* A volatile result is one that no compiler can fuse into the next step. */
static float times_f32(float left, float right) {
    volatile float product = left * right;
    return product;
}

static double times_f64(double left, double right) {
    volatile double product = left * right;
    return product;
}

/* Products of unit complex numbers, quaternions and rotations stay near 1. M multiplies. */
#define COMPLEX(M) M(A(0), B(0)) - M(A(1), B(1)), M(A(0), B(1)) + M(A(1), B(0))
#define CONJUGATE(M) M(A(0), B(0)) + M(A(1), B(1)), M(A(1), B(0)) - M(A(0), B(1))
#define AFFINE(M) M(A(0), B(0)), M(A(1), B(0)) + B(1)
#define TWO_COMPLEX(M) COMPLEX(M), M(A(2), B(2)) - M(A(3), B(3)), M(A(2), B(3)) + M(A(3), B(2))
#define MATRIX(M)                                                                                  \
    M(A(0), B(0)) - M(A(1), B(3)), M(A(0), B(1)) + M(A(1), B(2)), M(A(2), B(2)) - M(A(3), B(1)),   \
        M(A(2), B(3)) + M(A(3), B(0))
#define BESIDE_FMA(M) COMPLEX(M), FMA(A(2), B(2), -M(A(3), B(3))), FMA(A(2), B(3), M(A(3), B(2)))
#define EACH_SHAPE(X)                                                                              \
    X(COMPLEX, 2) X(CONJUGATE, 2) X(AFFINE, 2) X(TWO_COMPLEX, 4) X(MATRIX, 4) X(BESIDE_FMA, 4)

#define A(k) a[k]
#define B(k) b[k]
#define FMA(p, q, s) _Generic(p, float: fmaf, double: fma)(p, q, s)
#define DEFINE_IN(type, suffix, shape)                                                             \
    static void shape##_##suffix(void *left, const void *right) {                                  \
        const type *a = left;                                                                      \
        const type *b = right;                                                                     \
        const type both[] = {shape(times_##suffix)};                                               \
        memcpy(left, both, sizeof both);                                                           \
    }
#define DEFINE(shape, width) DEFINE_IN(float, f32, shape) DEFINE_IN(double, f64, shape)
EACH_SHAPE(DEFINE)
#undef A
#undef B
#undef FMA

#define A(k) a.v##k
#define B(k) b.v##k
#define FMA fma
#define TIMES(p, q) ((p) * (q))
#define LIST_TEXT(...) "{" #__VA_ARGS__ "}"
#define EXPANDED_TEXT(...) LIST_TEXT(__VA_ARGS__)
#define ROW(shape, width) {EXPANDED_TEXT(shape(TIMES)), width, {shape##_f32, shape##_f64}},

static const struct shape {
    const char *combine;
    size_t width;
    combiner defined[2];
} SHAPES[] = {EACH_SHAPE(ROW)};

/* Pairs of a cosine and a sine, of small angles. */
static char *unit_pairs(bool is_f64, size_t count) {
    uint64_t seed = 5;
    double angle = 0;
    void *values = host_memory(count * sizeof(double));
    for (size_t k = 0; k < count; k++) {
        if (k % 2 == 0)
            angle = (double)(next_random(&seed) % 1000003) * 1e-8 - 0.005;
        const double value = k % 2 == 0 ? cos(angle) : sin(angle);
        if (is_f64)
            ((double *)values)[k] = value;
        else
            ((float *)values)[k] = (float)value;
    }
    return values;
}

/* The first column of a table, too, since the CPU joins whole rows with other code. */
static void check_shape(const struct shape *shape, bool is_f64) {
    const size_t size = shape->width * (is_f64 ? sizeof(double) : sizeof(float));
    const char *values = unit_pairs(is_f64, COUNT * shape->width);
    jf_reducer *reducer = reducer_for(
        SPEC(.inputs = format_text("T v[%zu]", shape->width), .types = is_f64 ? "f64" : "f32",
             .acc = shape->width == 2 ? "T v0, T v1" : "T v0, T v1, T v2, T v3",
             .map = shape->width == 2 ? "{v[0], v[1]}" : "{v[0], v[1], v[2], v[3]}",
             .combine = shape->combine));
    double wanted[4];
    double got[COLUMNS][4];
    defined_fold(values, size, COUNT, shape->defined[is_f64], wanted);
    assert_ok(fold(reducer, JOB(), values, COUNT, got));
    assert_memory_equal(got, wanted, size);

    char *column = host_memory(COUNT / COLUMNS * size);
    for (size_t row = 0; row < COUNT / COLUMNS; row++)
        memcpy(column + row * size, values + row * COLUMNS * size, size);
    defined_fold(column, size, COUNT / COLUMNS, shape->defined[is_f64], wanted);
    assert_ok(jf_run(reducer, &JOB(.ndim = 2, .shape = (int64_t[]){COUNT / COLUMNS, COLUMNS},
                                   .inputs = &(jf_input){.data = values}, .input_count = 1,
                                   .grouping = JF_GROUPING_AXES, .axes = 1, .output = got,
                                   .output_size = sizeof got)));
    assert_memory_equal(got, wanted, size);
}

TEST(no_product_is_fused_into_a_sum) {
    for (size_t k = 0; k < 2 * COUNT_OF(SHAPES); k++)
        check_shape(&SHAPES[k / 2], k % 2);
}

SUITE(rounding, CASE(no_product_is_fused_into_a_sum))
