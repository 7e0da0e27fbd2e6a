/* Folds by one warp, through shuffles. All 32 lanes must call, and lane 0 gets the answer. The
 * lower lane is always the left operand, so the operator need not commute. */
namespace jf_kernel {

constexpr unsigned ALL_LANES = 0xffffffffu;

JF_INLINE int lane() {
    return threadIdx.x % JF_WARP_SIZE;
}

/* The shuffle changes nothing, but shows the compiler that a warp's lanes branch together, and so
 * spares a second copy of every later shuffle. All 32 lanes must call. */
JF_INLINE int warp() {
    return __shfl_sync(ALL_LANES, threadIdx.x / JF_WARP_SIZE, 0);
}

/* The accumulator of lane ^ distance. */
JF_INLINE jf_acc exchange(jf_acc acc, int distance) {
#if JF_WIDE
    JF_ROLLED
    for (int at = 0; at < (int)sizeof acc; at += 4) {
        const int size = sizeof acc % 4 == 0 || at + 4 <= sizeof acc ? 4 : sizeof acc % 4;
        u32 word = 0;
        memcpy(&word, (char *)&acc + at, size);
        word = __shfl_xor_sync(ALL_LANES, word, distance);
        memcpy((char *)&acc + at, &word, size);
    }
#else
    /* Scalar by scalar, so that padding and fields that nobody reads cost nothing. */
#define JF_EXCHANGE(type, id, path)                                                                \
    acc.path = (type)__shfl_xor_sync(ALL_LANES, +acc.path, distance);
    JF_EACH_LEAF(JF_EXCHANGE)
#endif
    return acc;
}

/* Folds the accumulators of the first `live` lanes, in place. The others never reach the
 * operator. */
JF_INLINE void fold_lanes(const jf_params *params, jf_acc &acc, int live) {
    JF_ROLLED
    for (int distance = 1; distance < live; distance *= 2) {
        const jf_acc right = exchange(acc, distance);
        if ((lane() & (2 * distance - 1)) == 0 && lane() + distance < live)
            join(params, acc, right, acc);
    }
}

#if JF_UNROLLED

/* Scalar by scalar, since choosing between whole structs would move them to local memory. */
JF_INLINE jf_acc choose(bool first, jf_acc a, const jf_acc &b) {
#define JF_CHOOSE(type, id, path) a.path = first ? a.path : b.path;
    JF_EACH_LEAF(JF_CHOOSE)
    return a;
}

/* Takes one step of the fold across lanes for Count stripes at once, Count / 2 lanes apart, after
 * the steps before it. In each step two lanes split a pair of stripes between them, so the work
 * halves where it would otherwise be done twice. In the end lane l holds stripe First + l % Count,
 * folded over the aligned Count lanes around l. */
template <int First, int Count, class GetRow>
JF_INLINE jf_acc share_stripes(const jf_params *params, GetRow get_stripe) {
    if constexpr (Count == 1) {
        return get_stripe(First);
    } else {
        constexpr int HALF = Count / 2;
        const jf_acc low = share_stripes<First, HALF>(params, get_stripe);
        const jf_acc high = share_stripes<First + HALF, HALF>(params, get_stripe);
        const bool is_right = lane() & HALF;
        const jf_acc received = exchange(choose(is_right, low, high), HALF);
        return jf_combine(params, choose(is_right, received, low),
                          choose(is_right, high, received));
    }
}

/* Joins with the lane `distance` on, where `joined` has a bit for each distance done before.
 * Lanes off the path to lane 0 join real accumulators in the wrong order, to no effect, which is
 * cheaper than masking them. But a check in the operator could fail there. */
JF_INLINE void join_neighbour(const jf_params *params, jf_acc &acc, int distance, int joined) {
    const jf_acc right = exchange(acc, distance);
    if (!JF_MAY_FAULT || (lane() & (joined | distance)) == 0)
        acc = jf_combine(params, acc, right);
}

/* Folds Stripes stripes of 32 accumulators, one from each lane, in Stripes + 4 shuffles rather than
 * 5 * Stripes. */
template <int Stripes, class GetRow>
JF_INLINE jf_acc fold_stripes(const jf_params *params, GetRow get_stripe) {
    jf_acc acc = share_stripes<0, Stripes>(params, get_stripe);
    JF_UNROLL
    for (int distance = Stripes; distance < JF_WARP_SIZE; distance *= 2)
        join_neighbour(params, acc, distance, distance - Stripes);
    /* Lane r now holds all of stripe r. */
    JF_UNROLL
    for (int distance = 1; distance < Stripes; distance *= 2)
        join_neighbour(params, acc, distance, JF_WARP_SIZE - Stripes + distance - 1);
    return acc;
}

#endif

} // namespace jf_kernel
