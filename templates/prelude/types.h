/* The types that every kernel and snippet sees, with one meaning in C and in CUDA C++.
 * No header is included, so that neither side needs any to be installed. */

/* These two passes turn selects back into branches, and an argmax then does not vectorise. Before
 * version 12 the pragma could reset other flags, -ffp-contract among them. */
#if !defined(__cplusplus) && !defined(__clang__) && __GNUC__ >= 12
#pragma GCC optimize("no-tree-pre", "no-thread-jumps")
#endif

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

#ifdef __cplusplus
#define JF_INLINE static __forceinline__
#define JF_ZERO                                                                                    \
    {}
#define JF_CONSTANT constexpr
#define JF_COPY memcpy
#define JF_IN(Type) const Type &
#define JF_UNROLL _Pragma("unroll")
#define JF_ROLLED _Pragma("unroll 1")
#else
typedef _Bool bool;
#define true 1
#define false 0
#define JF_INLINE static inline __attribute__((always_inline))
#define JF_ZERO {0}
#define JF_CONSTANT const
#define JF_COPY __builtin_memcpy
#define JF_IN(Type) const Type
#endif

/* NVRTC spells out every copy of a struct word by word, which for 1 KiB takes it many seconds in
 * all. Wide structs are therefore copied by one small loop. */
#if defined(__cplusplus) && JF_WIDE
template <class Word>
static __attribute__((noinline)) void jf_copy_words(void *to, const void *from, int size) {
    _Pragma("unroll 8") for (int k = 0; k < size / (int)sizeof(Word); k++)((Word *)to)[k] =
        ((const Word *)from)[k];
}
template <class Record>
JF_INLINE void jf_copy_record(Record *to, const void *from) {
    if constexpr (alignof(Record) == 8)
        jf_copy_words<u64>(to, from, sizeof *to);
    else if constexpr (alignof(Record) == 4)
        jf_copy_words<u32>(to, from, sizeof *to);
    else
        jf_copy_words<u8>(to, from, sizeof *to);
}
#define JF_RECORD_METHODS(Record)                                                                  \
    Record() = default;                                                                            \
    Record(const Record &other) {                                                                  \
        jf_copy_record(this, &other);                                                              \
    }                                                                                              \
    Record &operator=(const Record &other) {                                                       \
        jf_copy_record(this, &other);                                                              \
        return *this;                                                                              \
    }
#else
#define JF_RECORD_METHODS(Record)
#endif

#define JF_DEFINE_BIT_CAST(name, From, To)                                                         \
    JF_INLINE To name(From from) {                                                                 \
        To to;                                                                                     \
        JF_COPY(&to, &from, sizeof to);                                                            \
        return to;                                                                                 \
    }
JF_DEFINE_BIT_CAST(jf_f32_bits, f32, u32)
JF_DEFINE_BIT_CAST(jf_f64_bits, f64, u64)
JF_DEFINE_BIT_CAST(jf_f32_from_bits, u32, f32)
JF_DEFINE_BIT_CAST(jf_f64_from_bits, u64, f64)

/* Some input types are stored as integers, and widened exactly before a snippet sees them. */

JF_INLINE bool jf_widen_bool(u8 stored) {
    return stored != 0;
}

JF_INLINE f32 jf_widen_bf16(u16 stored) {
    return jf_f32_from_bits((u32)stored << 16);
}

JF_INLINE f32 jf_widen_f16(u16 stored) {
#ifdef __CUDA_ARCH__
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored));
    return value;
#else
    /* Selects rather than branches, so that it vectorises. */
    const u32 exponent = stored & 0x7c00u;
    const u32 rebias = exponent == 0x7c00u ? (255u - 31u) << 23 : (127u - 15u) << 23;
    const u32 normal = ((stored & 0x7fffu) << 13) + rebias;
    const u32 subnormal = jf_f32_bits((f32)(stored & 0x3ff) * 0x1p-24f);
    return jf_f32_from_bits((stored & 0x8000u) << 16 | (exponent != 0 ? normal : subnormal));
#endif
}

JF_INLINE f32 jf_widen_f8e5m2(u8 stored) {
    return jf_widen_f16((u16)(stored << 8));
}

/* Its bits are those of an f16 that is 256 times smaller, but all ones is NaN. */
JF_INLINE f32 jf_widen_f8e4m3(u8 stored) {
    const u32 size = stored & 0x7fu;
    return 256 * jf_widen_f16((u16)((stored & 0x80u) << 8 | (size == 0x7fu ? 0x7e00u : size << 7)));
}
