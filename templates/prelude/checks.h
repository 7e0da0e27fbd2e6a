/* What stands in a snippet for the operations that C leaves undefined, wherever the translator
 * (src/spec/code/translate.h) can't see that they are safe. Each means the same on every device.
 *
 * A bad index or a divisor of zero is reported, and the fold goes on with a harmless value. Where
 * the compiler can see more than the translator did, as in a loop over an array, nothing is left of
 * the check. */

typedef __int128 jf_i128;

#define JF_MAKE_ZERO(variable)                                                                     \
    for (u64 jf_k = 0; jf_k < sizeof variable; jf_k++)                                             \
    ((char *)&variable)[jf_k] = 0

/* No count of groups is as large, and a negative key would mean no group. */
JF_INLINE i64 jf_key_of_u64(u64 key) {
    return key > INT64_MAX ? INT64_MAX : (i64)key;
}

#if JF_MAY_FAULT

/* Any thread may write the word, and one report is as good as another. */
JF_INLINE void jf_report(const jf_params *params, u64 fault) {
#ifdef __CUDA_ARCH__
    *params->jf_fault = fault;
#else
    __atomic_store_n(params->jf_fault, fault, __ATOMIC_RELAXED);
#endif
}

JF_INLINE i64 jf_index(const jf_params *params, u64 check, i64 index, i64 length) {
    if ((u64)index < (u64)length)
        return index;
    const i64 largest = (1 << 30) - 1;
    jf_report(params, check | (u64)(index > largest    ? 2 * largest
                                    : index < -largest ? 0
                                                       : index + largest));
    return 0;
}

JF_INLINE i64 jf_fit_i64(const jf_params *params, u64 check, jf_i128 value) {
    if (value != (i64)value)
        jf_report(params, check);
    return (i64)value;
}

/* The least integer over -1 wraps, as its negation does. */
#define JF_DEFINE_DIVISION(type, Unsigned)                                                         \
    JF_INLINE type jf_divide_##type(const jf_params *params, u64 check, type a, type b) {          \
        if (b == 0)                                                                                \
            jf_report(params, check);                                                              \
        return b == 0 ? 0 : b < 0 && b == (type) - 1 ? (type)(0 - (Unsigned)a) : a / b;            \
    }                                                                                              \
    JF_INLINE type jf_remainder_##type(const jf_params *params, u64 check, type a, type b) {       \
        if (b == 0)                                                                                \
            jf_report(params, check);                                                              \
        return b == 0 || (b < 0 && b == (type) - 1) ? 0 : a % b;                                   \
    }
#else
#define JF_DEFINE_DIVISION(type, Unsigned)
#endif

/* A count that is negative, or not below the width, shifts every bit out. */
#define JF_DEFINE_SHIFTS(type, Unsigned)                                                           \
    JF_INLINE type jf_shift_left_##type(type a, u64 count) {                                       \
        return count < 8 * sizeof a ? (type)((Unsigned)a << count) : 0;                            \
    }                                                                                              \
    JF_INLINE type jf_shift_right_##type(type a, u64 count) {                                      \
        return count < 8 * sizeof a ? a >> count : a < 0 ? (type) - 1 : 0;                         \
    }

/* A float that is out of range gives the nearer limit, and NaN the least. As a float the greatest
 * may round up, but only to a value that is out of range too. */
#define JF_DEFINE_CUT(Float, type, least, greatest)                                                \
    JF_INLINE type jf_##Float##_to_##type(Float value) {                                           \
        return value >= (Float)(greatest) ? greatest                                               \
               : value > (Float)(least)   ? (type)value                                            \
                                          : least;                                                   \
    }

/* clang-format off */
#define JF_DEFINE_CUTS(type, least, greatest)                                                      \
    JF_DEFINE_CUT(f32, type, least, greatest) JF_DEFINE_CUT(f64, type, least, greatest)
JF_DEFINE_DIVISION(i32, u32) JF_DEFINE_SHIFTS(i32, u32)
JF_DEFINE_DIVISION(u32, u32) JF_DEFINE_SHIFTS(u32, u32)
JF_DEFINE_DIVISION(i64, u64) JF_DEFINE_SHIFTS(i64, u64)
JF_DEFINE_DIVISION(u64, u64) JF_DEFINE_SHIFTS(u64, u64)
JF_DEFINE_CUTS(i8, INT8_MIN, INT8_MAX)    JF_DEFINE_CUTS(u8, 0, UINT8_MAX)
JF_DEFINE_CUTS(i16, INT16_MIN, INT16_MAX) JF_DEFINE_CUTS(u16, 0, UINT16_MAX)
JF_DEFINE_CUTS(i32, INT32_MIN, INT32_MAX) JF_DEFINE_CUTS(u32, 0, UINT32_MAX)
JF_DEFINE_CUTS(i64, INT64_MIN, INT64_MAX) JF_DEFINE_CUTS(u64, 0, UINT64_MAX)
    /* clang-format on */
