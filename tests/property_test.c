/* Random specs, types, sizes and launch settings, against the recursive definition.
 *
 * A spec is drawn as a few fields, each with its own type, map and combine. The same draw is both
 * printed as snippets and interpreted here, with no help from the library. */
#include "support/definition.h"
#include "support/numbers.h"

enum {
    MOST_FIELDS = 26, /* enough for a wide accumulator */
    FORMULAS = 4
};

/* None is associative, so each tells one tree from another; none overflows a float. */
static const char *const FLOAT_COMBINES[FORMULAS] = {"A - B", "A * 0.5f + B", "max(A, B) - A / 3",
                                                     "B < A ? B + A : B - A"};
static const char *const INTEGER_COMBINES[FORMULAS] = {"A - B", "(A ^ A >> 7) * 31u + B",
                                                       "A ^ B >> 1", "min(A, B) + A"};
static const char *const MAPS[FORMULAS] = {"X", "X * (Y > 0)", "X + (F)(i % 5)", "Y < X ? X : 1"};

typedef struct field {
    jf_type type;
    size_t map, combine;
} field;

/* Doubles hold every f32 and u32 exactly, and a u16 too. */
typedef struct accumulator {
    double values[MOST_FIELDS];
    int64_t kept;
} accumulator;

static struct {
    jf_type inputs[2];
    size_t field_count;
    field fields[MOST_FIELDS];
    bool has_where, has_init, uses_statements;
} drawn;

/* Evaluates `formula` with x and y, or a and b, in the field's own type. */
#define MAP(F, formula, x, y, i)                                                                   \
    (F)((formula) == 0    ? (F)(x)                                                                 \
        : (formula) == 1  ? (F)(x) * (F)((F)(y) > 0)                                               \
        : (formula) == 2  ? (F)(x) + (F)((uint64_t)(i) % 5)                                        \
        : (F)(y) < (F)(x) ? (F)(x)                                                                 \
                          : 1)
#define COMBINE_FLOATS(F, formula, a, b)                                                           \
    ((formula) == 0   ? (F)(a) - (F)(b)                                                            \
     : (formula) == 1 ? (F)(a) * 0.5F + (F)(b)                                                     \
     : (formula) == 2 ? (F)((a) > (b) ? (a) : (b)) - (F)(a) / 3                                    \
     : (b) < (a)      ? (F)(b) + (F)(a)                                                            \
                      : (F)(b) - (F)(a))

static double map_field(field of, long double x, long double y, int64_t i) {
    if (of.type == JF_TYPE_F32)
        return MAP(float, of.map, x, y, i);
    if (of.type == JF_TYPE_F64)
        return MAP(double, of.map, x, y, i);
    /* Only integer inputs get integer fields, and C converts them modulo the field's size. */
    const uint64_t x_bits = x < 0 ? (uint64_t)(int64_t)x : (uint64_t)x;
    const uint64_t y_bits = y < 0 ? (uint64_t)(int64_t)y : (uint64_t)y;
    if (of.type == JF_TYPE_U32)
        return MAP(uint32_t, of.map, x_bits, y_bits, i);
    return MAP(uint16_t, of.map, x_bits, y_bits, i);
}

static double combine_field(field of, double a, double b) {
    if (of.type == JF_TYPE_F32)
        return COMBINE_FLOATS(float, of.combine, a, b);
    if (of.type == JF_TYPE_F64)
        return COMBINE_FLOATS(double, of.combine, a, b);
    const uint32_t left = (uint32_t)a;
    const uint32_t right = (uint32_t)b;
    const uint32_t both[FORMULAS] = {left - right, (left ^ left >> 7) * 31 + right,
                                     left ^ right >> 1, (left < right ? left : right) + left};
    return of.type == JF_TYPE_U32 ? both[of.combine] : (uint16_t)both[of.combine];
}

static void combine_drawn(void *left, const void *right) {
    accumulator *a = left;
    const accumulator *b = right;
    for (size_t k = 0; b->kept > 0 && k < drawn.field_count; k++)
        a->values[k] =
            a->kept > 0 ? combine_field(drawn.fields[k], a->values[k], b->values[k]) : b->values[k];
    a->kept += b->kept;
}

static void draw_spec(uint64_t *seed) {
    static const jf_type field_types[] = {JF_TYPE_F32, JF_TYPE_F64, JF_TYPE_U32, JF_TYPE_U16};
    for (size_t k = 0; k < 2; k++)
        drawn.inputs[k] = (jf_type)(JF_TYPE_BOOL + next_random(seed) % JF_TYPE_F64);
    const bool has_floats = is_float_type(drawn.inputs[0]) || is_float_type(drawn.inputs[1]);
    drawn.field_count = 1 + next_random(seed) % (next_random(seed) % 3 == 0 ? MOST_FIELDS : 3);
    for (size_t k = 0; k < drawn.field_count; k++)
        drawn.fields[k] = (field){field_types[next_random(seed) % (has_floats ? 2 : 4)],
                                  next_random(seed) % FORMULAS, next_random(seed) % FORMULAS};
    drawn.has_where = next_random(seed) % 3 == 0;
    drawn.has_init = next_random(seed) % 2 == 0;
    drawn.uses_statements = next_random(seed) % 2 == 0;
}

/* Spells a formula out for field `k`. */
static char *spell(const char *formula, size_t k) {
    const char *type = jf_type_name(drawn.fields[k].type);
    char *text = format_text(drawn.uses_statements ? "r.v%zu = " : "/* %zu */ ", k);
    for (const char *at = formula; *at != '\0'; at++)
        text = *at == 'A' || *at == 'B'   ? format_text("%s%c.v%zu", text, *at | ' ', k)
               : *at == 'X' || *at == 'Y' ? format_text("%s(%s)%c", text, type, *at | ' ')
               : *at == 'F'               ? format_text("%s%s", text, type)
                                          : format_text("%s%c", text, *at);
    return format_text("%s%c\n", text, drawn.uses_statements ? ';' : ',');
}

static jf_spec print_spec(void) {
    const char *acc = "";
    const char *map = "";
    const char *combine = "";
    for (size_t k = 0; k < drawn.field_count; k++) {
        const field of = drawn.fields[k];
        acc = format_text("%s%s%s v%zu", acc, k > 0 ? ", " : "", jf_type_name(of.type), k);
        map = format_text("%s%s", map, spell(MAPS[of.map], k));
        combine = format_text(
            "%s%s", combine,
            spell((is_float_type(of.type) ? FLOAT_COMBINES : INTEGER_COMBINES)[of.combine], k));
    }
    return *SPEC(.inputs = "x, y",
                 .types = format_text("%s, %s", jf_type_name(drawn.inputs[0]),
                                      jf_type_name(drawn.inputs[1])),
                 .where = drawn.has_where ? "y > 0 && i / 700 % 3 != 1" : NULL, .acc = acc,
                 .map = format_text("{%s}", map), .combine = format_text("{%s}", combine),
                 .empty = "0");
}

static accumulator defined_result(const void *x, const void *y, int64_t count) {
    accumulator *accs = host_memory((size_t)count * sizeof *accs);
    for (int64_t i = 0; i < count; i++) {
        const long double y_value = number_at(drawn.inputs[1], y, i);
        accs[i].kept = !drawn.has_where || (y_value > 0 && i / 700 % 3 != 1);
        for (size_t k = 0; accs[i].kept > 0 && k < drawn.field_count; k++)
            accs[i].values[k] =
                map_field(drawn.fields[k], number_at(drawn.inputs[0], x, i), y_value, i);
    }
    accumulator folded = {0};
    accumulator result = {.kept = drawn.has_init};
    if (count > 0)
        defined_fold(accs, sizeof *accs, count, combine_drawn, &folded);
    combine_drawn(&result, &folded);
    return result;
}

static void check_job(jf_reducer *reducer, const jf_spec *spec, size_t block_size, uint64_t *seed) {
    static const uint64_t zero_init[MOST_FIELDS];
    const int64_t count = (int64_t)(next_random(seed) % (UINT64_C(2) << next_random(seed) % 17));
    const void *values[2];
    jf_input inputs[2];
    for (size_t k = 0; k < 2; k++) {
        const size_t skip = next_random(seed) % 5 == 0 ? jf_type_size(drawn.inputs[k]) : 0;
        const char *host = random_numbers(drawn.inputs[k], next_random(seed), count + 1);
        const char *data = on_device(host, (size_t)count * jf_type_size(drawn.inputs[k]) + skip);
        values[k] = host + skip;
        inputs[k] = (jf_input){data + skip, NULL, drawn.inputs[k]};
    }
    uint64_t got[MOST_FIELDS];
    const size_t init_size = drawn.has_init ? jf_reducer_size(reducer, JF_ROLE_INIT) : 0;
    assert_ok(
        jf_run(reducer, &JOB(.ndim = 1, .shape = &count, .inputs = inputs, .input_count = 2,
                             .init = drawn.has_init ? zero_init : NULL, .init_size = init_size,
                             .output = got, .output_size = sizeof got, .block_size = block_size,
                             .strategy = (jf_strategy)(next_random(seed) % 3))));
    const accumulator wanted = defined_result(values[0], values[1], count);
    for (size_t k = 0; k < drawn.field_count; k++)
        if (result_number(reducer, got, k, 0) != wanted.values[k])
            fail_msg("v%zu is %.17Lg, not %.17g, for %lld of %s\nacc = %s\nmap = %s\ncombine = %s",
                     k, result_number(reducer, got, k, 0), wanted.values[k], (long long)count,
                     spec->types, spec->acc, spec->map, spec->combine);
}

TEST(random_specs_give_the_definitions_bits) {
    uint64_t seed = 2026;
    for (int round = 0; round < (device_under_test == ON_STAND_IN ? 16 : 32); round++) {
        draw_spec(&seed);
        const jf_spec spec = print_spec();
        jf_reducer *reducer = reducer_for(&spec);
        const size_t block_size = (size_t)32 << next_random(&seed) % 6;
        for (int job = 0; job < 10; job++)
            check_job(reducer, &spec, block_size, &seed);
        release_everything(NULL);
    }
}

SUITE(property, CASE(random_specs_give_the_definitions_bits))
