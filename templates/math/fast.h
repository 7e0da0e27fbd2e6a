/* fast_exp and fast_log, in f32. A GPU has an instruction for each, in base 2. Elsewhere they are
 * exp and log. */

#ifdef __CUDA_ARCH__
JF_INLINE f32 jf_fast_exp(f32 x) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * JF_LOG2_E_HIGH_f32));
    return x;
}

JF_INLINE f32 jf_fast_log(f32 x) {
    asm("lg2.approx.f32 %0, %0;" : "+f"(x));
    return x * JF_LN2_HIGH_f32;
}
#define JF_CALL_fast_exp(type, x) jf_fast_exp((f32)(x))
#define JF_CALL_fast_log(type, x) jf_fast_log((f32)(x))
#else
#define JF_CALL_fast_exp(type, x) jf_exp_f32((f32)(x))
#define JF_CALL_fast_log(type, x) jf_log_f32((f32)(x))
#endif
