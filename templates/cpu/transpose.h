/* Transposes a batch: JF_LANES runs of JF_STEPS elements become JF_STEPS rows that hold one element
 * of each run. Only the elements' size matters. */
#if JF_UNROLLED && !JF_TAKES_ANY_PART

/* The fewest lanes that fill 32 bytes with the narrowest scalar. Memory lies idle while a batch is
 * folded, so short ones keep it busier. Clang vectorises a loop of only 8 lanes badly. */
enum {
#ifdef __clang__
    JF_FEWEST_LANES = 16,
#else
    JF_FEWEST_LANES = 8,
#endif
    JF_LANES =
        32 / JF_NARROWEST_SCALAR > JF_FEWEST_LANES ? 32 / JF_NARROWEST_SCALAR : JF_FEWEST_LANES,
    JF_STEPS = 16,
    JF_BATCH_LENGTH = JF_LANES * JF_STEPS
};

#if defined(__clang__) || __GNUC__ >= 12
#define JF_SHUFFLE(Vector, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define JF_SHUFFLE(Vector, a, b, ...) __builtin_shuffle(a, b, (Vector){__VA_ARGS__})
#endif

/* A square of N x N elements is transposed by interleaving rows k and k + N / 2, log2(N) times
 * over. Shuffles that stay inside 16 bytes are the cheap ones, so N elements fill 16 bytes, and
 * with AVX2 two squares ride side by side in each vector. */
#ifdef __AVX2__
enum {
    JF_SQUARES = 2
};
#define JF_ZIP(Each, N, from) Each(JF_PAIR, 2 * N, from), Each(JF_PAIR, 2 * N, N + from)
typedef u64 jf_row __attribute__((vector_size(32)));
JF_INLINE jf_row jf_load_row(const char *first, const char *second) {
    typedef f32 jf_half __attribute__((vector_size(16), aligned(1)));
    typedef f32 jf_whole __attribute__((vector_size(32)));
    const jf_half low = *(const jf_half *)first, high = *(const jf_half *)second;
#if defined(__clang__)
    return (jf_row)__builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
#else
    return (jf_row)__builtin_ia32_vinsertf128_ps256(__builtin_ia32_ps256_ps(low), high, 1);
#endif
}
#else
enum {
    JF_SQUARES = 1
};
#define JF_ZIP(Each, N, from) Each(JF_PAIR, N, from)
typedef u64 jf_row __attribute__((vector_size(16)));
JF_INLINE jf_row jf_load_row(const char *first, const char *second) {
    jf_row row;
    JF_COPY(&row, first, sizeof row);
    return row;
}
#endif

#define JF_PAIR(width, k) k, width + k
#define JF_EACH_OF_1(X, width, k) X(width, k)
#define JF_EACH_OF_2(X, width, k) X(width, k), X(width, k + 1)
#define JF_EACH_OF_4(X, width, k) JF_EACH_OF_2(X, width, k), JF_EACH_OF_2(X, width, k + 2)
#define JF_EACH_OF_8(X, width, k) JF_EACH_OF_4(X, width, k), JF_EACH_OF_4(X, width, k + 4)

#define JF_DEFINE_INTERLEAVE(type, N, Half)                                                        \
    JF_INLINE void jf_interleave_##type(jf_row a, jf_row b, jf_row *both) {                        \
        typedef type Vector __attribute__((vector_size(sizeof a)));                                \
        both[0] = (jf_row)JF_SHUFFLE(Vector, (Vector)a, (Vector)b, JF_ZIP(Half, N, 0));            \
        both[1] = (jf_row)JF_SHUFFLE(Vector, (Vector)a, (Vector)b, JF_ZIP(Half, N, N / 2));        \
    }
JF_DEFINE_INTERLEAVE(u8, 16, JF_EACH_OF_8)
JF_DEFINE_INTERLEAVE(u16, 8, JF_EACH_OF_4)
JF_DEFINE_INTERLEAVE(u32, 4, JF_EACH_OF_2)
JF_DEFINE_INTERLEAVE(u64, 2, JF_EACH_OF_1)

JF_INLINE void jf_transpose_squares(char *to, const char *from, int stride, int size) {
    const int n = 16 / size;
    jf_row rows[16], mixed[16];
    for (int k = 0; k < n; k++)
        rows[k] = jf_load_row(from + k * stride, from + (n + k) * stride);
    for (int round = 0; round < __builtin_ctz(n); round++) {
        for (int k = 0; k < n / 2; k++)
            (size == 1   ? jf_interleave_u8
             : size == 2 ? jf_interleave_u16
             : size == 4 ? jf_interleave_u32
                         : jf_interleave_u64)(rows[k], rows[k + n / 2], &mixed[2 * k]);
        for (int k = 0; k < n; k++)
            rows[k] = mixed[k];
    }
    for (int k = 0; k < n; k++)
        *(jf_row *)(to + k * JF_LANES * size) = rows[k];
}

/* `size` is a constant wherever this is inlined, so only one branch is ever compiled. */
JF_INLINE void jf_transpose(char *to, const char *from, int size) {
    const int stride = JF_STEPS * size;
    const bool has_squares = size == 1 || size == 2 || size == 4 || size == 8;
    const int lanes_at_once = has_squares ? JF_SQUARES * 16 / size : 1;
    for (int lane = 0; lane < JF_LANES; lane += lanes_at_once) {
        const char *runs = from + lane * stride;
        for (int step = 0; step < JF_STEPS; step += has_squares ? 16 / size : 1) {
            char *corner = to + (step * JF_LANES + lane) * size;
            if (has_squares)
                jf_transpose_squares(corner, runs + step * size, stride, size);
            else
                JF_COPY(corner, runs + step * size, size);
        }
    }
}

#endif
