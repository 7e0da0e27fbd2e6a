#include "spec/type.h"

#include <string.h>

#include "base/numbers.h"

typedef enum number_kind {
    UNSIGNED,
    SIGNED,
    FLOATING,
    COMPLEX
} number_kind;

enum {
    MOST_SPELLINGS = 6
};

static const struct {
    size_t size;
    number_kind kind;
    const char *spellings[MOST_SPELLINGS]; /* the first is ours */
} types[] = {
    [JF_TYPE_NONE] = {0, UNSIGNED, {NULL}},
    [JF_TYPE_BOOL] = {1, UNSIGNED, {"bool", "_Bool", "bool_"}},
    [JF_TYPE_I8] = {1, SIGNED, {"i8", "int8_t", "int8", "signed char", "char"}},
    [JF_TYPE_I16] = {2, SIGNED, {"i16", "int16_t", "int16", "short"}},
    [JF_TYPE_I32] = {4, SIGNED, {"i32", "int32_t", "int32", "int"}},
    [JF_TYPE_I64] = {8, SIGNED, {"i64", "int64_t", "int64", "long", "long long"}},
    [JF_TYPE_U8] = {1, UNSIGNED, {"u8", "uint8_t", "uint8", "unsigned char"}},
    [JF_TYPE_U16] = {2, UNSIGNED, {"u16", "uint16_t", "uint16", "unsigned short"}},
    [JF_TYPE_U32] = {4, UNSIGNED, {"u32", "uint32_t", "uint32", "unsigned", "unsigned int"}},
    [JF_TYPE_U64] = {8,
                     UNSIGNED,
                     {"u64", "uint64_t", "uint64", "size_t", "unsigned long",
                      "unsigned long long"}},
    [JF_TYPE_F16] = {2, FLOATING, {"f16", "half", "float16", "_Float16"}},
    [JF_TYPE_BF16] = {2, FLOATING, {"bf16", "bfloat16"}},
    [JF_TYPE_F32] = {4, FLOATING, {"f32", "float", "float32"}},
    [JF_TYPE_F64] = {8, FLOATING, {"f64", "double", "float64"}},
    [JF_TYPE_C64] = {8, COMPLEX, {"c64", "complex64"}},
    [JF_TYPE_C128] = {16, COMPLEX, {"c128", "complex128"}},
    [JF_TYPE_F8E4M3] = {1, FLOATING, {"f8e4m3", "float8_e4m3fn"}},
    [JF_TYPE_F8E5M2] = {1, FLOATING, {"f8e5m2", "float8_e5m2"}},
};

const char *const jf_variable_names[JF_VARIABLE_COUNT] = {"T", "T_WIDE", "T_REAL", "T_UNSIGNED",
                                                          "T_INTEGER"};

const char *jf_type_name(jf_type type) {
    return (size_t)type < JF_COUNT_OF(types) ? types[type].spellings[0] : NULL;
}

size_t jf_type_size(jf_type type) {
    return (size_t)type < JF_COUNT_OF(types) ? types[type].size : 0;
}

bool jf_type_is_float(jf_type type) {
    return types[type].kind == FLOATING;
}

bool jf_type_is_signed(jf_type type) {
    return types[type].kind == SIGNED;
}

jf_type jf_type_seen(jf_type type) {
    return jf_type_is_float(type) && types[type].size < sizeof(float) ? JF_TYPE_F32 : type;
}

jf_type jf_type_of_parts(jf_type type) {
    return type == JF_TYPE_C64 ? JF_TYPE_F32 : type == JF_TYPE_C128 ? JF_TYPE_F64 : type;
}

bool jf_type_holds(jf_type holder, jf_type given) {
    const size_t room = jf_type_size(holder);
    const size_t size = jf_type_size(given);
    if (holder == given || holder == JF_TYPE_F64 || given == JF_TYPE_BOOL)
        return true;
    if (holder == JF_TYPE_BOOL || (jf_type_is_float(given) && !jf_type_is_float(holder)))
        return false;
    return room > size && (types[holder].kind != UNSIGNED || types[given].kind == UNSIGNED);
}

jf_type jf_type_named(const char *name) {
    for (size_t type = 0; type < JF_COUNT_OF(types); type++)
        for (size_t k = 0; k < MOST_SPELLINGS && types[type].spellings[k] != NULL; k++)
            if (strcmp(name, types[type].spellings[k]) == 0)
                return (jf_type)type;
    return JF_TYPE_NONE;
}

void jf_type_suggest(jf_suggestion *suggestion) {
    for (size_t k = 0; k < MOST_SPELLINGS; k++)
        for (size_t type = JF_COUNT_OF(types); type-- > 0;)
            if (types[type].spellings[k] != NULL)
                jf_suggestion_offer(suggestion, types[type].spellings[k]);
    for (size_t variable = 0; variable < JF_VARIABLE_COUNT; variable++)
        jf_suggestion_offer(suggestion, jf_variable_names[variable]);
}

jf_variables jf_variables_for(jf_type t, bool widen) {
    if (t == JF_TYPE_NONE || jf_type_is_float(t))
        return (jf_variables){{t, t, t, t, JF_TYPE_NONE}};
    const bool is_signed = jf_type_is_signed(t);
    /* A sum of bools is a count, and counts are i64 everywhere else. */
    const jf_type wide = is_signed || t == JF_TYPE_BOOL ? JF_TYPE_I64 : JF_TYPE_U64;
    const jf_type magnitude = is_signed ? (jf_type)(t + (JF_TYPE_U8 - JF_TYPE_I8)) : t;
    return (jf_variables){{t, widen ? wide : t, JF_TYPE_F64, magnitude, t}};
}

void jf_type_union_add(jf_type_union *all, jf_type type) {
    size_t *widest = jf_type_is_float(type)    ? &all->float_size
                     : jf_type_is_signed(type) ? &all->signed_size
                                               : &all->unsigned_size;
    *widest = JF_MAX(*widest, jf_type_size(type));
}

jf_type jf_type_union_holder(const jf_type_union *all) {
    const size_t integer_size = JF_MAX(all->signed_size, all->unsigned_size);
    if (all->float_size > 0)
        return all->float_size == 8 || integer_size >= 4 ? JF_TYPE_F64 : JF_TYPE_F32;
    if (all->unsigned_size == 8)
        return all->signed_size > 0 ? JF_TYPE_NONE : JF_TYPE_U64;
    if (all->unsigned_size == 4)
        return all->signed_size > 0 ? JF_TYPE_I64 : JF_TYPE_U32;
    return all->signed_size == 8 ? JF_TYPE_I64 : JF_TYPE_I32;
}
