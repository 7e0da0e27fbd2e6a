#include "spec/code/library.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

/* Each list has a space before and after every name. */
static const struct {
    const char *names;
    jf_function shared; /* all but the name */
} families[] = {
    {" abs ", {.kind = JF_OF_ANY_NUMBER, .arity = 1}},
    {" min max wrapping_add wrapping_mul ", {.kind = JF_OF_ANY_NUMBER, .arity = 2}},
    {" isnan isinf isfinite signbit ", {.kind = JF_TEST_OF_FLOAT, .arity = 1}},
    {" fmin fmax ", {.kind = JF_OF_FLOATS, .arity = 2}},
    {" bin_of ", {.kind = JF_BINNING, .arity = 4}},
    {" fabs sqrt cbrt tan asin acos atan sinh cosh asinh acosh atanh erf erfc tgamma floor ceil "
     "trunc round rint ",
     {.kind = JF_FROM_SYSTEM, .arity = 1}},
    {" atan2 fmod remainder copysign nextafter ", {.kind = JF_FROM_SYSTEM, .arity = 2}},
    {" fma ", {.kind = JF_FROM_SYSTEM, .arity = 3}},
    {" exp exp2 expm1 tanh ", {.kind = JF_OWN_MATH, .arity = 1, JF_NEEDS_EXP}},
    {" log log2 log10 log1p ", {.kind = JF_OWN_MATH, .arity = 1, JF_NEEDS_LOG}},
    {" pow ", {.kind = JF_OWN_MATH, .arity = 2, JF_NEEDS_EXP | JF_NEEDS_LOG | JF_NEEDS_POW}},
    {" sin cos ", {.kind = JF_OWN_MATH, .arity = 1, JF_NEEDS_SINE}},
    {" rsqrt ", {.kind = JF_OWN_MATH, .arity = 1, JF_NEEDS_ROOTS}},
    {" hypot ", {.kind = JF_OWN_MATH, .arity = 2, JF_NEEDS_ROOTS}},
    {" ldexp ", {.kind = JF_SCALING, .arity = 2, JF_NEEDS_ROOTS}},
    {" fast_exp fast_log ",
     {.kind = JF_FIXED_TYPE, .arity = 1, JF_NEEDS_EXP | JF_NEEDS_LOG | JF_NEEDS_FAST, JF_TYPE_F32}},
    {" popcount clz ctz ", {.kind = JF_OF_BITS, .arity = 1, JF_NEEDS_BITS, JF_TYPE_I32}},
    {" rotl ", {.kind = JF_OF_BITS, .arity = 2, JF_NEEDS_BITS}},
    {" f32_bits ", {.kind = JF_FIXED_TYPE, .arity = 1, JF_NEEDS_BITS, JF_TYPE_U32}},
    {" f64_bits ", {.kind = JF_FIXED_TYPE, .arity = 1, JF_NEEDS_BITS, JF_TYPE_U64}},
    {" f32_from_bits ", {.kind = JF_OF_BITS, .arity = 1, JF_NEEDS_BITS, JF_TYPE_F32}},
    {" f64_from_bits ", {.kind = JF_OF_BITS, .arity = 1, JF_NEEDS_BITS, JF_TYPE_F64}},
};

/* A float's value is never needed. */
static const struct {
    jf_type type;
    const char *names;
    jf_bound value;
} constants[] = {
    {JF_TYPE_F32, " FLT_MIN FLT_MAX FLT_EPSILON INFINITY NAN ", 0},
    {JF_TYPE_F64, " DBL_MIN DBL_MAX DBL_EPSILON M_PI M_E ", 0},
    {JF_TYPE_I32, " false ", 0},
    {JF_TYPE_I32, " true ", 1},
    {JF_TYPE_I32, " INT8_MIN ", INT8_MIN},
    {JF_TYPE_I32, " INT8_MAX ", INT8_MAX},
    {JF_TYPE_I32, " INT16_MIN ", INT16_MIN},
    {JF_TYPE_I32, " INT16_MAX ", INT16_MAX},
    {JF_TYPE_I32, " INT32_MIN INT_MIN ", INT32_MIN},
    {JF_TYPE_I32, " INT32_MAX INT_MAX ", INT32_MAX},
    {JF_TYPE_I64, " INT64_MIN ", INT64_MIN},
    {JF_TYPE_I64, " INT64_MAX ", INT64_MAX},
    {JF_TYPE_I32, " UINT8_MAX ", UINT8_MAX},
    {JF_TYPE_I32, " UINT16_MAX ", UINT16_MAX},
    {JF_TYPE_U32, " UINT32_MAX UINT_MAX ", UINT32_MAX},
    {JF_TYPE_U64, " UINT64_MAX ", UINT64_MAX},
};

static void copy_name(const char *name, size_t length, jf_function *function) {
    snprintf(function->name, sizeof function->name, "%.*s", (int)length, name);
}

bool jf_library_function(size_t number, jf_function *function) {
    for (size_t k = 0; k < JF_COUNT_OF(families); k++) {
        for (const char *name = families[k].names + 1; *name != '\0';
             name += jf_word_length(name) + 1) {
            if (number-- > 0)
                continue;
            *function = families[k].shared;
            copy_name(name, jf_word_length(name), function);
            return true;
        }
    }
    return false;
}

static bool find_plain_function(const jf_token *name, jf_function *function) {
    for (size_t k = 0; k < JF_COUNT_OF(families); k++) {
        if (jf_token_is_one_of(name, families[k].names)) {
            *function = families[k].shared;
            copy_name(name->start, name->length, function);
            return true;
        }
    }
    return false;
}

bool jf_find_function(const jf_token *name, jf_function *function) {
    if (find_plain_function(name, function))
        return true;
    const jf_token stem = {.start = name->start, .length = name->length - 1};
    if (name->start[stem.length] != 'f' || !find_plain_function(&stem, function))
        return false;
    function->is_f32 = true;
    return jf_has_f32_name(function);
}

bool jf_find_constant(const jf_token *name, jf_type t, jf_type *type, jf_bound *value) {
    if (jf_token_is_one_of(name, " T_MIN T_MAX ")) {
        *type = t;
        *value = jf_token_is(name, "T_MIN") ? jf_bounds_of(t).low : jf_bounds_of(t).high;
        return true;
    }
    *type = JF_TYPE_I32;
    *value = jf_type_is_float(t);
    for (size_t k = 0; k < JF_COUNT_OF(constants); k++) {
        if (jf_token_is_one_of(name, constants[k].names)) {
            *type = constants[k].type;
            *value = constants[k].value;
            return true;
        }
    }
    return jf_token_is(name, "T_IS_FLOAT");
}

jf_type jf_find_type(const jf_token *name, const jf_variables *variables) {
    for (size_t variable = 0; variable < JF_VARIABLE_COUNT; variable++)
        if (jf_token_is(name, jf_variable_names[variable]))
            return variables->type[variable];
    if (!jf_token_is_one_of(name, " bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 size_t int8_t "
                                  "int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t "))
        return JF_TYPE_NONE;
    char spelling[sizeof "uint64_t"];
    snprintf(spelling, sizeof spelling, "%.*s", (int)name->length, name->start);
    return jf_type_named(spelling);
}
