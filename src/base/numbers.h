/* Small integer helpers. */
#ifndef JF_BASE_NUMBERS_H
#define JF_BASE_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JF_COUNT_OF(array) (sizeof(array) / sizeof(array)[0])
#define JF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define JF_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline bool jf_is_power_of_two(uint64_t value) {
    return value != 0 && (value & (value - 1)) == 0;
}

/* Rounds down; 0 counts as 1. */
static inline int jf_log2(uint64_t value) {
    return 63 - __builtin_clzll(value | 1);
}

/* Never less than 1. */
static inline int64_t jf_power_of_two_at_most(int64_t value) {
    return (int64_t)1 << jf_log2((uint64_t)value);
}

static inline int64_t jf_power_of_two_at_least(int64_t value) {
    return value <= 1 ? 1 : 2 * jf_power_of_two_at_most(value - 1);
}

/* Rounds up; 0 counts as 1. */
static inline int jf_log2_up(int64_t value) {
    return jf_log2((uint64_t)jf_power_of_two_at_least(value));
}

static inline int64_t jf_divide_up(int64_t value, int64_t divisor) {
    return value / divisor + (value % divisor != 0);
}

static inline size_t jf_round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}

#endif
