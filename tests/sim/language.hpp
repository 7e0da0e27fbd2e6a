// The little of CUDA C++ that the templates use, for a host compiler.
#pragma once

#include "machine.h"

#define __global__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)

typedef decltype(sizeof 0) size_t;
extern "C" void *memcpy(void *, const void *, size_t) noexcept;

#define SIM_DECLARE_MATH(name)                                                                     \
    template <class... Arguments>                                                                  \
    inline auto name(Arguments... arguments) {                                                     \
        return __builtin_##name(arguments...);                                                     \
    }                                                                                              \
    template <class... Arguments>                                                                  \
    inline auto name##f(Arguments... arguments) {                                                  \
        return __builtin_##name##f(arguments...);                                                  \
    }
// clang-format off
#define SIM_EACH_MATH(X)                                                                           \
    X(fabs) X(sqrt) X(cbrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) \
    X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf)       \
    X(erfc) X(tgamma) X(floor) X(ceil) X(trunc) X(round) X(rint) X(pow) X(atan2) X(hypot) X(fmod)  \
    X(remainder) X(copysign) X(nextafter) X(fma)
// clang-format on
SIM_EACH_MATH(SIM_DECLARE_MATH)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

#define JF_CHECK_LOAD(address) sim_check_load(address, sizeof *(address))

// Blocks run one after another, so nothing can change meanwhile.
inline void __nanosleep(unsigned) {
    sim_abort("a block waits for one that has not started");
}

template <class Word>
Word __shfl_sync(unsigned mask, Word word, int source) {
    if (mask != ~0u)
        sim_abort("a shuffle of less than a whole warp");
    unsigned long long bits = 0;
    memcpy(&bits, &word, sizeof word);
    bits = sim_shuffle(bits, source);
    memcpy(&word, &bits, sizeof word);
    return word;
}

template <class Word>
Word __shfl_xor_sync(unsigned mask, Word word, int distance) {
    return __shfl_sync(mask, word, threadIdx.x % 32 ^ distance);
}

template <class Word>
Word __shfl_up_sync(unsigned mask, Word word, int distance) {
    const int lane = threadIdx.x % 32;
    return __shfl_sync(mask, word, lane >= distance ? lane - distance : lane);
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
    if (mask != ~0u)
        sim_abort("a vote of less than a whole warp");
    return (unsigned)sim_shuffle(vote, SIM_EVERY_LANE);
}

inline void __syncwarp() {
    sim_shuffle(0, 0);
}

inline int __popc(unsigned word) {
    return __builtin_popcount(word);
}

inline int __popcll(unsigned long long word) {
    return __builtin_popcountll(word);
}

inline int __ffs(int word) {
    return __builtin_ffs(word);
}

inline void __syncthreads() {
    sim_barrier();
}

// The first barrier keeps a quick warp from voting again before the last vote has been cleared.
inline bool __syncthreads_or(bool vote) {
    static bool any;
    sim_barrier();
    any |= vote;
    sim_barrier();
    const bool result = any;
    sim_barrier();
    any = false;
    return result;
}

inline int __clz(int word) {
    return word == 0 ? 32 : __builtin_clz(word);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
    return (unsigned long long)a * b >> 32;
}

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

// Only one fiber runs at a time, so plain operations are atomic and always in order.
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

template <class Word>
Word atomicAdd(Word *address, Word value) {
    const Word old = *address;
    *address = old + value;
    return old;
}

inline void atomicOr(unsigned *address, unsigned value) {
    *address |= value;
}

inline void atomicExch(unsigned *address, unsigned value) {
    *address = value;
}

inline void atomicMax(int *address, int value) {
    *address = *address > value ? *address : value;
}

template <class Word>
Word atomicCAS(Word *address, Word expected, Word value) {
    const Word old = *address;
    *address = old == expected ? value : old;
    return old;
}

inline unsigned atomicInc(unsigned *address, unsigned last) {
    const unsigned old = *address;
    *address = old >= last ? 0 : old + 1;
    return old;
}

// Unpacks a launch's argument pointers for a kernel of any signature.
template <class... Parameters>
struct SimCall {
    template <class... Done>
    static void run(void (*kernel)(Parameters...), const void **next, Done... done) {
        if constexpr (sizeof...(Done) == sizeof...(Parameters))
            kernel(*(const Parameters *)done...);
        else
            run(kernel, next + 1, done..., *next);
    }
};

template <class... Parameters>
void sim_call(void (*kernel)(Parameters...), const void **arguments) {
    SimCall<Parameters...>::run(kernel, arguments);
}
