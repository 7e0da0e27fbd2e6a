#include "spec/code/bounds.h"

#include "base/numbers.h"

/* Past every type, and small enough to add to. */
#define BEYOND ((jf_bound)1 << 100)

jf_bounds jf_bounds_of(jf_type type) {
    if (type == JF_TYPE_BOOL)
        return (jf_bounds){0, 1};
    if (jf_type_is_float(type)) {
        const jf_bound largest = (jf_bound)1 << (type == JF_TYPE_F64 ? 53 : 24);
        return (jf_bounds){-largest, largest};
    }
    const jf_bound count = (jf_bound)1 << 8 * jf_type_size(type);
    return jf_type_is_signed(type) ? (jf_bounds){-count / 2, count / 2 - 1}
                                   : (jf_bounds){0, count - 1};
}

jf_bounds jf_bounds_of_either(jf_bounds a, jf_bounds b) {
    return (jf_bounds){JF_MIN(a.low, b.low), JF_MAX(a.high, b.high)};
}

static jf_bound magnitude(jf_bound value) {
    return value < 0 ? -value : value;
}

static jf_bound largest_magnitude(jf_bounds bounds) {
    return JF_MAX(magnitude(bounds.low), magnitude(bounds.high));
}

/* `b` is not zero for a division, and is from 0 to 64 for a shift. */
static jf_bound apply(char operation, jf_bound a, jf_bound b) {
    switch (operation) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '/':
        return a / b;
    case '>':
        return a >> b;
    case '<':
        return apply('*', a, (jf_bound)1 << b);
    default:
        if (b != 0 && magnitude(a) > BEYOND / magnitude(b))
            return (a < 0) == (b < 0) ? BEYOND : -BEYOND;
        return a * b;
    }
}

/* For an operation that only rises or only falls with each operand. */
static jf_bounds at_corners(char operation, jf_bounds a, jf_bounds b) {
    const jf_bound corners[] = {apply(operation, a.low, b.low), apply(operation, a.low, b.high),
                                apply(operation, a.high, b.low), apply(operation, a.high, b.high)};
    jf_bounds all = jf_bounds_at(corners[0]);
    for (size_t k = 1; k < JF_COUNT_OF(corners); k++)
        all = jf_bounds_of_either(all, jf_bounds_at(corners[k]));
    return all;
}

static jf_bounds of_quotient(jf_bounds a, jf_bounds b) {
    if (b.low > 0 || b.high < 0)
        return at_corners('/', a, b);
    const jf_bound largest = largest_magnitude(a);
    return (jf_bounds){a.low < 0 || b.low < 0 ? -largest : 0, largest};
}

static jf_bounds of_remainder(jf_bounds a, jf_bounds b) {
    if (jf_bounds_are_one_value(a) && jf_bounds_are_one_value(b) && b.low != 0)
        return jf_bounds_at(a.low % b.low);
    const jf_bound largest = JF_MAX(largest_magnitude(b) - 1, 0);
    return (jf_bounds){JF_MAX(JF_MIN(a.low, 0), -largest), JF_MIN(JF_MAX(a.high, 0), largest)};
}

static jf_bounds of_bits(char operation, jf_bounds a, jf_bounds b) {
    if (jf_bounds_are_one_value(a) && jf_bounds_are_one_value(b))
        return jf_bounds_at(operation == '&'   ? a.low & b.low
                            : operation == '|' ? a.low | b.low
                                               : a.low ^ b.low);
    if (operation == '&' && (a.low >= 0 || b.low >= 0))
        return (jf_bounds){0, JF_MIN(a.low >= 0 ? a.high : BEYOND, b.low >= 0 ? b.high : BEYOND)};
    const jf_bounds either = jf_bounds_of_either(a, b);
    jf_bound power = 1;
    while (either.high >= power || either.low < -power)
        power *= 2;
    return (jf_bounds){either.low < 0 ? -power : 0, power - 1};
}

/* A count outside the type's width shifts every bit out. */
static jf_bounds of_shift(char operation, jf_bounds a, jf_bounds count) {
    const jf_bounds usual = {0, 64};
    const jf_bounds shifted =
        at_corners(operation, a, jf_bounds_include(usual, count) ? count : usual);
    return count.low >= 0 && count.high < 32 ? shifted
                                             : jf_bounds_of_either(shifted, jf_bounds_at(0));
}

jf_bounds jf_bounds_apply(char operation, jf_bounds a, jf_bounds b) {
    switch (operation) {
    case '/':
        return of_quotient(a, b);
    case '%':
        return of_remainder(a, b);
    case '&':
    case '|':
    case '^':
        return of_bits(operation, a, b);
    case '<':
    case '>':
        return of_shift(operation, a, b);
    default:
        return at_corners(operation, a, b);
    }
}
