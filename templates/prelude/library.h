/* The names that snippets may use, with one meaning in C and in CUDA C++.
 *
 * One promotion rule serves all functions: the arguments are converted to the type of their sum,
 * as C would add them. A math function then works in f32 if that type is f32, and in f64
 * otherwise. The functions are macros on both sides, so that a variable or a field may share a
 * name with one. */

typedef i8 int8_t;
typedef i16 int16_t;
typedef i32 int32_t;
typedef i64 int64_t;
typedef u8 uint8_t;
typedef u16 uint16_t;
typedef u32 uint32_t;
typedef u64 uint64_t;
#ifndef __cplusplus
typedef __SIZE_TYPE__ size_t;
#endif

#define INT8_MIN (-128)
#define INT8_MAX 127
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define INT64_MIN (-9223372036854775807LL - 1)
#define INT64_MAX 9223372036854775807LL
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define INT_MIN INT32_MIN
#define INT_MAX INT32_MAX
#define UINT_MAX UINT32_MAX
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52
#define M_PI 3.14159265358979323846
#define M_E 2.71828182845904523536
/* NVRTC would work out 1.0f / 0.0f at run time, on its slow path for division. */
#define INFINITY ((float)1e300)
#define NAN (0.0f / 0.0f)

/* ---- Choosing a function by the types of its arguments ---- */

#ifdef __cplusplus
/* Overloads are picked by the type of a sum, so that C++ promotes exactly as C does. */
#define JF_NAME(name, type) jf_##name
#define JF_LIBM(name) ::name
template <class... Terms>
using jf_sum = decltype((Terms() + ... + 0));
template <class Sum>
struct jf_real {
    typedef f64 type;
};
template <>
struct jf_real<f32> {
    typedef f32 type;
};
template <class Sum>
struct jf_number {
    typedef Sum type;
};
template <>
struct jf_number<long> {
    typedef i64 type;
};
template <>
struct jf_number<unsigned long> {
    typedef u64 type;
};
#define JF_DEFINE_DISPATCH(name, kind)                                                             \
    template <class... Arguments>                                                                  \
    JF_INLINE auto jf_call_##name(Arguments... arguments) {                                        \
        typedef typename jf_##kind<jf_sum<Arguments...>>::type Common;                             \
        return jf_##name((Common)arguments...);                                                    \
    }
#define JF_DEFINE_OWN_DISPATCH(name, kind)                                                         \
    template <class... Arguments>                                                                  \
    JF_INLINE auto jf_call_##name(Arguments... arguments) {                                        \
        if constexpr (sizeof(typename jf_real<jf_sum<Arguments...>>::type) == sizeof(f32))         \
            return jf_##name##_f32((f32)arguments...);                                             \
        else                                                                                       \
            return jf_##name##_f64((f64)arguments...);                                             \
    }
#define JF_CALL1(kind, name, x) jf_call_##name(x)
#define JF_CALL2(kind, name, x, y) jf_call_##name(x, y)
#define JF_CALL3(kind, name, x, y, z) jf_call_##name(x, y, z)
#else
#define JF_NAME(name, type) jf_##name##_##type
#define JF_LIBM(name) __builtin_##name
#define JF_DEFINE_DISPATCH(name, kind)
#define JF_DEFINE_OWN_DISPATCH(name, kind)
/* clang-format off */
#define JF_PICK_real(name, sum) _Generic(sum, f32: jf_##name##_f32, default: jf_##name##_f64)
#define JF_PICK_number(name, sum)                                                                  \
    _Generic(sum, i32: jf_##name##_i32, u32: jf_##name##_u32,                                      \
             long: jf_##name##_i64, i64: jf_##name##_i64,                                          \
             unsigned long: jf_##name##_u64, u64: jf_##name##_u64,                                 \
             f32: jf_##name##_f32, f64: jf_##name##_f64)
/* Each argument is written once, or nested calls would double in length at every level. */
#define JF_CALL1(kind, name, x)                                                                    \
    ({ __auto_type jf_x = +(x);                                                                    \
       JF_PICK_##kind(name, jf_x)(jf_x); })
#define JF_CALL2(kind, name, x, y)                                                                 \
    ({ __auto_type jf_x = +(x); __auto_type jf_y = +(y);                                           \
       JF_PICK_##kind(name, jf_x + jf_y)(jf_x, jf_y); })
#define JF_CALL3(kind, name, x, y, z)                                                              \
    ({ __auto_type jf_x = +(x); __auto_type jf_y = +(y); __auto_type jf_z = +(z);                  \
       JF_PICK_##kind(name, jf_x + jf_y + jf_z)(jf_x, jf_y, jf_z); })
/* clang-format on */
#endif

/* ---- Functions of any number ---- */

/* clang-format off */
#define JF_DEFINE_INTEGER(type, Unsigned)                                                          \
    JF_INLINE type JF_NAME(min, type)(type a, type b) { return b < a ? b : a; }                    \
    JF_INLINE type JF_NAME(max, type)(type a, type b) { return b > a ? b : a; }                    \
    JF_INLINE type JF_NAME(abs, type)(type a) { return a > 0 ? a : (type)(0 - (Unsigned)a); }      \
    JF_INLINE type JF_NAME(wrapping_add, type)(type a, type b) {                                   \
        return (type)((Unsigned)a + (Unsigned)b);                                                  \
    }                                                                                              \
    JF_INLINE type JF_NAME(wrapping_mul, type)(type a, type b) {                                   \
        return (type)((Unsigned)a * (Unsigned)b);                                                  \
    }
JF_DEFINE_INTEGER(i32, u32)
JF_DEFINE_INTEGER(u32, u32)
JF_DEFINE_INTEGER(i64, u64)
JF_DEFINE_INTEGER(u64, u64)

/* NaN propagates, and -0 is below +0. `a < b ? a : b` gives b where the two are equal or
 * unordered, so the two orders agree unless a zero's sign or a NaN is at stake. OR-ing their bits
 * then keeps the minus sign, and keeps a NaN a NaN. For max, the signs are AND-ed. */
#define JF_DEFINE_EXTREMES(type, Bits)                                                             \
    JF_INLINE type JF_NAME(min, type)(type a, type b) {                                            \
        return jf_##type##_from_bits(jf_##type##_bits(a < b ? a : b) |                             \
                                     jf_##type##_bits(b < a ? b : a));                             \
    }                                                                                              \
    JF_INLINE type JF_NAME(max, type)(type a, type b) {                                            \
        const Bits one = jf_##type##_bits(a > b ? a : b), other = jf_##type##_bits(b > a ? b : a); \
        return jf_##type##_from_bits((one | other) & ((one & other) | ~(Bits)0 >> 1));             \
    }
JF_DEFINE_EXTREMES(f64, u64)
/* clang-format on */

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
/* One instruction with just those rules. */
JF_INLINE f32 jf_min(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
JF_INLINE f32 jf_max(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#else
JF_DEFINE_EXTREMES(f32, u32)
#endif

/* clang-format off */
#define JF_DEFINE_FLOAT(type, fabs_name)                                                           \
    JF_INLINE type JF_NAME(abs, type)(type a) { return JF_LIBM(fabs_name)(a); }                    \
    JF_INLINE type JF_NAME(wrapping_add, type)(type a, type b) { return a + b; }                   \
    JF_INLINE type JF_NAME(wrapping_mul, type)(type a, type b) { return a * b; }                   \
    JF_INLINE bool JF_NAME(isnan, type)(type a) { return a != a; }                                 \
    JF_INLINE bool JF_NAME(isinf, type)(type a) { return JF_LIBM(fabs_name)(a) == INFINITY; }      \
    JF_INLINE bool JF_NAME(isfinite, type)(type a) { return JF_LIBM(fabs_name)(a) < INFINITY; }    \
    JF_INLINE bool JF_NAME(signbit, type)(type a) {                                                \
        return jf_##type##_bits(a) >> (8 * sizeof a - 1);                                          \
    }                                                                                              \
    JF_INLINE type JF_NAME(fmin, type)(type a, type b) {                                           \
        return a != a ? b : b != b ? a : JF_NAME(min, type)(a, b);                                 \
    }                                                                                              \
    JF_INLINE type JF_NAME(fmax, type)(type a, type b) {                                           \
        return a != a ? b : b != b ? a : JF_NAME(max, type)(a, b);                                 \
    }
JF_DEFINE_FLOAT(f32, fabsf)
JF_DEFINE_FLOAT(f64, fabs)

/* ---- Functions that the system's math library supplies ---- */

#define JF_DEFINE_MATH(name, parameters_f32, parameters_f64, arguments)                            \
    JF_INLINE f32 JF_NAME(name, f32) parameters_f32 { return JF_LIBM(name##f) arguments; }         \
    JF_INLINE f64 JF_NAME(name, f64) parameters_f64 { return JF_LIBM(name) arguments; }
#define JF_DEFINE_MATH1(name) JF_DEFINE_MATH(name, (f32 x), (f64 x), (x))
#define JF_DEFINE_MATH2(name) JF_DEFINE_MATH(name, (f32 x, f32 y), (f64 x, f64 y), (x, y))
#define JF_DEFINE_MATH3(name)                                                                      \
    JF_DEFINE_MATH(name, (f32 x, f32 y, f32 z), (f64 x, f64 y, f64 z), (x, y, z))
/* clang-format on */

/* The generator adds, for each function that the spec names, its JF_DEFINE_MATH line or its files
 * of templates/math, its line for dispatch, and the macro that calls it. */
