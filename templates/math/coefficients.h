/* Written by tools/math/coefficients.py. Change that, and not this. */
/* clang-format off */

#define JF_LN2_HIGH_f32 (0x1.62e43p-1f)
#define JF_LN2_LOW_f32 (-0x1.05c61p-29f)
#define JF_LOG2_E_HIGH_f32 (0x1.715476p+0f)
#define JF_LOG2_E_LOW_f32 (0x1.4ae0cp-26f)
#define JF_LOG10_2_HIGH_f32 (0x1.344136p-2f)
#define JF_LOG10_2_LOW_f32 (-0x1.ec10cp-27f)
#define JF_LOG10_E_HIGH_f32 (0x1.bcb7b2p-2f)
#define JF_LOG10_E_LOW_f32 (-0x1.5b235ep-27f)
#define JF_TWO_THIRDS_HIGH_f32 (0x1.555556p-1f)
#define JF_TWO_THIRDS_LOW_f32 (-0x1.555556p-26f)
#define JF_HALF_PI_HIGH_f32 (0x1.921fb6p+0f)
#define JF_HALF_PI_LOW_f32 (-0x1.777a5cp-25f)
#define JF_HALF_PI_LOWEST_f32 (-0x1.ee59dap-50f)
#define JF_TWO_OVER_PI_HIGH_f32 (0x1.45f306p-1f)
#define JF_SQRT_HALF_HIGH_f32 (0x1.6a09e6p-1f)

/* (e^t - 1 - t) / t^2; weighted error 2^-28.3 */
JF_INLINE f32 jf_exp_series_f32(f32 t) {
    f32 sum = 0x1.6a4c8cp-10f;
    sum = JF_LIBM(fmaf)(sum, t, 0x1.123988p-7f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.5558bp-5f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.555492p-3f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.fffffcp-2f);
    return sum;
}

/* the same, more closely; weighted error 2^-31.1 */
JF_INLINE f32 jf_expm1_series_f32(f32 t) {
    f32 sum = 0x1.a24314p-13f;
    sum = JF_LIBM(fmaf)(sum, t, 0x1.6d3c9cp-10f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.111004p-7f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.5554f6p-5f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.555556p-3f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1p-1f);
    return sum;
}

/* (2^t - 1) / t; weighted error 2^-28.3 */
JF_INLINE f32 jf_exp2_series_f32(f32 t) {
    f32 sum = 0x1.416b5ep-13f;
    sum = JF_LIBM(fmaf)(sum, t, 0x1.5f082ep-10f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.3b2dep-7f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.c6af7cp-5f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.ebfbdcp-3f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.62e43p-1f);
    return sum;
}

/* (tanh x - x) / x^3, where t = x^2; weighted error 2^-30.6 */
JF_INLINE f32 jf_tanh_series_f32(f32 t) {
    f32 sum = 0x1.f48a06p-10f;
    sum = JF_LIBM(fmaf)(sum, t, -0x1.02f0a6p-7f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.61942cp-6f);
    sum = JF_LIBM(fmaf)(sum, t, -0x1.b9bd26p-5f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.110f5ap-3f);
    sum = JF_LIBM(fmaf)(sum, t, -0x1.55555p-2f);
    return sum;
}

/* (2 atanh s - 2 s - 2 s^3 / 3) / s^5, where t = s^2; weighted error 2^-35.8 */
JF_INLINE f32 jf_log_series_f32(f32 t) {
    f32 sum = 0x1.dfa254p-3f;
    sum = JF_LIBM(fmaf)(sum, t, 0x1.24527cp-2f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.999ap-2f);
    return sum;
}

/* (sin x - x) / x^3, where t = x^2; weighted error 2^-32.5 */
JF_INLINE f32 jf_sin_series_f32(f32 t) {
    f32 sum = 0x1.7b20a6p-19f;
    sum = JF_LIBM(fmaf)(sum, t, -0x1.a05636p-13f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.111172p-7f);
    sum = JF_LIBM(fmaf)(sum, t, -0x1.555556p-3f);
    return sum;
}

/* (cos x - 1 + x^2 / 2) / x^4, where t = x^2; weighted error 2^-32.9 */
JF_INLINE f32 jf_cos_series_f32(f32 t) {
    f32 sum = 0x1.99d83ap-16f;
    sum = JF_LIBM(fmaf)(sum, t, -0x1.6c0c08p-10f);
    sum = JF_LIBM(fmaf)(sum, t, 0x1.55554ap-5f);
    return sum;
}

#define JF_LN2_HIGH_f64 (0x1.62e42fefa39efp-1)
#define JF_LN2_LOW_f64 (0x1.abc9e3b39803fp-56)
#define JF_LOG2_E_HIGH_f64 (0x1.71547652b82fep+0)
#define JF_LOG2_E_LOW_f64 (0x1.777d0ffda0d24p-56)
#define JF_LOG10_2_HIGH_f64 (0x1.34413509f79ffp-2)
#define JF_LOG10_2_LOW_f64 (-0x1.9dc1da994fd21p-59)
#define JF_LOG10_E_HIGH_f64 (0x1.bcb7b1526e50ep-2)
#define JF_LOG10_E_LOW_f64 (0x1.95355baaafad3p-57)
#define JF_TWO_THIRDS_HIGH_f64 (0x1.5555555555555p-1)
#define JF_TWO_THIRDS_LOW_f64 (0x1.5555555555555p-55)
#define JF_HALF_PI_HIGH_f64 (0x1.921fb54442d18p+0)
#define JF_HALF_PI_LOW_f64 (0x1.1a62633145c07p-54)
#define JF_HALF_PI_LOWEST_f64 (-0x1.f1976b7ed8fbcp-110)
#define JF_TWO_OVER_PI_HIGH_f64 (0x1.45f306dc9c883p-1)
#define JF_SQRT_HALF_HIGH_f64 (0x1.6a09e667f3bcdp-1)

/* (e^t - 1 - t) / t^2; weighted error 2^-57.9 */
JF_INLINE f64 jf_exp_series_f64(f64 t) {
    f64 sum = 0x1.ad9bc3f585634p-26;
    sum = JF_LIBM(fma)(sum, t, 0x1.28ad9e0a568b7p-22);
    sum = JF_LIBM(fma)(sum, t, 0x1.71df0ff747022p-19);
    sum = JF_LIBM(fma)(sum, t, 0x1.a01999cd15d4bp-16);
    sum = JF_LIBM(fma)(sum, t, 0x1.a01a0136214cp-13);
    sum = JF_LIBM(fma)(sum, t, 0x1.6c16c1844e06bp-10);
    sum = JF_LIBM(fma)(sum, t, 0x1.1111111124f1ep-7);
    sum = JF_LIBM(fma)(sum, t, 0x1.5555555550757p-5);
    sum = JF_LIBM(fma)(sum, t, 0x1.5555555555509p-3);
    sum = JF_LIBM(fma)(sum, t, 0x1.000000000000ap-1);
    return sum;
}

/* the same, more closely; weighted error 2^-61.7 */
JF_INLINE f64 jf_expm1_series_f64(f64 t) {
    f64 sum = 0x1.1f6c5e838f496p-29;
    sum = JF_LIBM(fma)(sum, t, 0x1.af6008f466b7cp-26);
    sum = JF_LIBM(fma)(sum, t, 0x1.27e4de034f2p-22);
    sum = JF_LIBM(fma)(sum, t, 0x1.71ddf7a615d34p-19);
    sum = JF_LIBM(fma)(sum, t, 0x1.a01a01a6568f1p-16);
    sum = JF_LIBM(fma)(sum, t, 0x1.a01a01b0231ebp-13);
    sum = JF_LIBM(fma)(sum, t, 0x1.6c16c16c1628cp-10);
    sum = JF_LIBM(fma)(sum, t, 0x1.111111110f626p-7);
    sum = JF_LIBM(fma)(sum, t, 0x1.5555555555556p-5);
    sum = JF_LIBM(fma)(sum, t, 0x1.5555555555559p-3);
    sum = JF_LIBM(fma)(sum, t, 0x1p-1);
    return sum;
}

/* (2^t - 1) / t; weighted error 2^-57.8 */
JF_INLINE f64 jf_exp2_series_f64(f64 t) {
    f64 sum = 0x1.e810781f8ac43p-32;
    sum = JF_LIBM(fma)(sum, t, 0x1.e6119fef15b34p-28);
    sum = JF_LIBM(fma)(sum, t, 0x1.b5260c63e2357p-24);
    sum = JF_LIBM(fma)(sum, t, 0x1.62bfcdde8fd6fp-20);
    sum = JF_LIBM(fma)(sum, t, 0x1.ffcbfbf97d058p-17);
    sum = JF_LIBM(fma)(sum, t, 0x1.4309130c0120ap-13);
    sum = JF_LIBM(fma)(sum, t, 0x1.5d87fe78b38cdp-10);
    sum = JF_LIBM(fma)(sum, t, 0x1.3b2ab6fba11f5p-7);
    sum = JF_LIBM(fma)(sum, t, 0x1.c6b08d704a0d5p-5);
    sum = JF_LIBM(fma)(sum, t, 0x1.ebfbdff82c59cp-3);
    sum = JF_LIBM(fma)(sum, t, 0x1.62e42fefa39efp-1);
    return sum;
}

/* (tanh x - x) / x^3, where t = x^2; weighted error 2^-62.5 */
JF_INLINE f64 jf_tanh_series_f64(f64 t) {
    f64 sum = -0x1.f2bf0f39a90aep-20;
    sum = JF_LIBM(fma)(sum, t, 0x1.66a42e74f95e6p-17);
    sum = JF_LIBM(fma)(sum, t, -0x1.28425e8a97bf4p-15);
    sum = JF_LIBM(fma)(sum, t, 0x1.8dd4104b45bbfp-14);
    sum = JF_LIBM(fma)(sum, t, -0x1.f3e63e35b84f6p-13);
    sum = JF_LIBM(fma)(sum, t, 0x1.353d9171f6ef8p-11);
    sum = JF_LIBM(fma)(sum, t, -0x1.7da0eed3f9d5dp-10);
    sum = JF_LIBM(fma)(sum, t, 0x1.d6d3a83575441p-9);
    sum = JF_LIBM(fma)(sum, t, -0x1.226e347a94df8p-7);
    sum = JF_LIBM(fma)(sum, t, 0x1.664f487c5717bp-6);
    sum = JF_LIBM(fma)(sum, t, -0x1.ba1ba1ba00651p-5);
    sum = JF_LIBM(fma)(sum, t, 0x1.1111111110f41p-3);
    sum = JF_LIBM(fma)(sum, t, -0x1.5555555555554p-2);
    return sum;
}

/* (2 atanh s - 2 s - 2 s^3 / 3) / s^5, where t = s^2; weighted error 2^-65.3 */
JF_INLINE f64 jf_log_series_f64(f64 t) {
    f64 sum = 0x1.0e4589c76cd57p-3;
    sum = JF_LIBM(fma)(sum, t, 0x1.0f7f9d6997102p-3);
    sum = JF_LIBM(fma)(sum, t, 0x1.3b1eef2f3d228p-3);
    sum = JF_LIBM(fma)(sum, t, 0x1.745ce9d2ad723p-3);
    sum = JF_LIBM(fma)(sum, t, 0x1.c71c722d94b9ap-3);
    sum = JF_LIBM(fma)(sum, t, 0x1.2492492457b67p-2);
    sum = JF_LIBM(fma)(sum, t, 0x1.9999999999b31p-2);
    return sum;
}

/* (sin x - x) / x^3, where t = x^2; weighted error 2^-57.6 */
JF_INLINE f64 jf_sin_series_f64(f64 t) {
    f64 sum = 0x1.5d71b60e758bdp-33;
    sum = JF_LIBM(fma)(sum, t, -0x1.ae5df58d6b9d1p-26);
    sum = JF_LIBM(fma)(sum, t, 0x1.71de34eb364b6p-19);
    sum = JF_LIBM(fma)(sum, t, -0x1.a01a019b74838p-13);
    sum = JF_LIBM(fma)(sum, t, 0x1.111111110f3c5p-7);
    sum = JF_LIBM(fma)(sum, t, -0x1.5555555555546p-3);
    return sum;
}

/* (cos x - 1 + x^2 / 2) / x^4, where t = x^2; weighted error 2^-63.8 */
JF_INLINE f64 jf_cos_series_f64(f64 t) {
    f64 sum = -0x1.8f8591b945c68p-37;
    sum = JF_LIBM(fma)(sum, t, 0x1.1ee99dd81b0e5p-29);
    sum = JF_LIBM(fma)(sum, t, -0x1.27e4f799320f9p-22);
    sum = JF_LIBM(fma)(sum, t, 0x1.a01a019c1925bp-16);
    sum = JF_LIBM(fma)(sum, t, -0x1.6c16c16c14b8dp-10);
    sum = JF_LIBM(fma)(sum, t, 0x1.5555555555549p-5);
    return sum;
}

/* The bits of 2 / pi after the point, 48 at a time. */
#define JF_TWO_OVER_PI_PIECES \
    0xa2f9836e4e44p0, 0x1529fc2757d1p0, 0xf534ddc0db62p0, 0x95993c439041p0, 0xfe5163abdebbp0, \
    0xc561b7246e3ap0, 0x424dd2e00649p0, 0x2eea09d1921cp0, 0xfe1deb1cb129p0, 0xa73ee88235f5p0, \
    0x2ebb4484e99cp0, 0x7026b45f7e41p0, 0x3991d6398353p0, 0x39f49c845f8bp0, 0xbdf9283b1ff8p0, \
    0x97ffde05980fp0, 0xef2f118b5a0ap0, 0x6d1f6d367ecfp0, 0x27cb09b74f46p0, 0x3f669e5fea2dp0, \
    0x7527bac7ebe5p0, 0xf17b3d0739f7p0, 0x8a5292ea6bfbp0, 0x5fb11f8d5d08p0, 0x56033046fc7bp0
