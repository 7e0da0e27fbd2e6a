#include "support/numbers.h"

#include <math.h>

#include "support/definition.h"

bool is_float_type(jf_type type) {
    return type >= JF_TYPE_F16;
}

static long double decode_half(uint16_t bits, int fraction_bits) {
    const int all_ones = 0x7fff >> fraction_bits;
    const int exponent = (bits & 0x7fff) >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    const long double sign = bits >> 15 ? -1 : 1;
    if (exponent == all_ones)
        return fraction != 0 ? NAN : sign * INFINITY;
    const int significand = fraction | (exponent > 0) << fraction_bits;
    return sign * ldexpl(significand, exponent + (exponent == 0) - all_ones / 2 - fraction_bits);
}

static long double decode_e4m3(uint8_t bits) {
    const int exponent = bits >> 3 & 15, significand = (bits & 7) | (exponent > 0) << 3;
    return (bits & 0x7f) == 0x7f
               ? NAN
               : (bits >> 7 ? -1 : 1) * ldexpl(significand, exponent + (exponent == 0) - 10);
}

bool is_complex_type(jf_type type) {
    return type == JF_TYPE_C64 || type == JF_TYPE_C128;
}

long double number_at(jf_type type, const void *values, int64_t index) {
#define AS(Type) (((const Type *)values)[index])
    switch (type) {
    case JF_TYPE_BOOL:
        return AS(uint8_t) != 0;
    case JF_TYPE_I8:
        return AS(int8_t);
    case JF_TYPE_I16:
        return AS(int16_t);
    case JF_TYPE_I32:
        return AS(int32_t);
    case JF_TYPE_I64:
        return AS(int64_t);
    case JF_TYPE_U8:
        return AS(uint8_t);
    case JF_TYPE_U16:
        return AS(uint16_t);
    case JF_TYPE_U32:
        return AS(uint32_t);
    case JF_TYPE_U64:
        return AS(uint64_t);
    case JF_TYPE_F16:
        return decode_half(AS(uint16_t), 10);
    case JF_TYPE_BF16:
        return decode_half(AS(uint16_t), 7);
    case JF_TYPE_F8E5M2:
        return decode_half((uint16_t)(AS(uint8_t) << 8), 10);
    case JF_TYPE_F8E4M3:
        return decode_e4m3(AS(uint8_t));
    case JF_TYPE_F32:
    case JF_TYPE_C64:
        return AS(float);
    default:
        return AS(double);
    }
}

/* Keeps the sign and the fraction, and draws an exponent from -8 to 7. */
static uint64_t moderate_float(uint64_t bits, size_t width, int fraction_bits) {
    const uint64_t bias = ((uint64_t)1 << (width - 2 - (size_t)fraction_bits)) - 1;
    return (bits >> 63) << (width - 1) | (bias - 8 + (bits >> 56) % 16) << fraction_bits |
           (bits & (((uint64_t)1 << fraction_bits) - 1));
}

void *random_numbers(jf_type type, uint64_t seed, int64_t count) {
    static const int fraction_bits[] = {
        [JF_TYPE_F16] = 10, [JF_TYPE_BF16] = 7, [JF_TYPE_F32] = 23, [JF_TYPE_F64] = 52};
    const size_t size = jf_type_size(type);
    if (is_complex_type(type))
        return random_numbers(type == JF_TYPE_C64 ? JF_TYPE_F32 : JF_TYPE_F64, seed, 2 * count);
    char *values = host_memory((size_t)count * size);
    for (size_t k = 0; k < (size_t)count; k++) {
        uint64_t bits = next_random(&seed);
        if (is_float_type(type) && size == 1)
            bits &= ~UINT64_C(0x20); /* a bit of the exponent, so that it is finite */
        else if (is_float_type(type))
            bits = moderate_float(bits, 8 * size, fraction_bits[type]);
        else if (type == JF_TYPE_BOOL && bits >> 63)
            bits = 0;
        memcpy(values + k * size, &bits, size);
    }
    return values;
}

jf_field result_field(const jf_reducer *reducer, size_t index) {
    jf_field field = JF_FIELD_INIT;
    assert_ok(jf_reducer_field(reducer, JF_ROLE_RESULT, index, &field));
    return field;
}

size_t count_scalars(jf_field field) {
    return (field.length > 0 ? field.length : 1) << is_complex_type(field.type);
}

long double result_number(const jf_reducer *reducer, const void *result, size_t field,
                          int64_t component) {
    const jf_field found = result_field(reducer, field);
    return number_at(found.type, (const char *)result + found.offset, component);
}

bool are_same_results(const jf_reducer *reducer, const char *one, const char *other) {
    const size_t size = jf_reducer_size(reducer, JF_ROLE_RESULT);
    size_t done = 0;
    if (memcmp(one, other, size) == 0)
        return true;
    for (size_t index = 0; index < jf_reducer_field_count(reducer, JF_ROLE_RESULT); index++) {
        const jf_field field = result_field(reducer, index);
        const size_t each = jf_type_size(field.type) >> is_complex_type(field.type);
        for (size_t k = 0; k < count_scalars(field); k++) {
            const size_t at = field.offset + k * each;
            if (!isnan(result_number(reducer, one, index, (int64_t)k)) ||
                !isnan(result_number(reducer, other, index, (int64_t)k)))
                continue;
            if (memcmp(one + done, other + done, at - done) != 0)
                return false;
            done = at + each;
        }
    }
    return memcmp(one + done, other + done, size - done) == 0;
}
