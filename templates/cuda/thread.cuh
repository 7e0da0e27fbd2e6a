/* Folds by one thread. All follow the fixed order, and none needs an identity. */
namespace jf_kernel {

/* `both` may be either operand. Rolled code works in place, since every temporary of a wide
 * accumulator is memory that the driver reserves for each thread that the GPU can hold. */
JF_OPERATOR void join(const jf_params *params, const jf_acc &left, const jf_acc &right,
                      jf_acc &both) {
    both = jf_combine(params, left, right);
}

/* Folds get(First) ... get(First + Count - 1), fully unrolled. Count is a power of two. Going depth
 * first keeps only log2(Count) accumulators alive. */
template <int First, int Count, class Get>
JF_INLINE jf_acc fold_unrolled(const jf_params *params, Get get) {
    if constexpr (Count == 1) {
        return get(First);
    } else {
        const jf_acc left = fold_unrolled<First, Count / 2>(params, get);
        return jf_combine(params, left, fold_unrolled<First + Count / 2, Count / 2>(params, get));
    }
}

/* The same for those items that are below `count`, of which item First is one. */
template <int First, int Count, class Get>
JF_INLINE jf_acc fold_some(const jf_params *params, int count, Get get) {
    if constexpr (Count == 1) {
        return get(First);
    } else {
        constexpr int HALF = Count / 2;
        jf_acc acc = fold_some<First, HALF>(params, count, get);
        if (count > First + HALF)
            acc = jf_combine(params, acc, fold_some<First + HALF, HALF>(params, count, get));
        return acc;
    }
}

/* Folds 1 to 2^Depth items into `acc`, with one copy of the operator and of `get`, which leaves
 * item k in `acc`. The stack is a binary counter of finished subtrees: item k closes one for each
 * trailing 1 in k, and the last item closes all that are open, right to left. */
template <int Depth, class Acc, class Get>
JF_INLINE void fold_rolled(const jf_params *params, int count, Acc &acc, Get get) {
    Acc open[Depth];
    int height = 0;
    JF_ROLLED
    for (int k = 0;; k++) {
        get(k);
        const bool is_last = k + 1 == count;
        JF_ROLLED
        for (int carries = is_last ? (1 << height) - 1 : k; carries & 1; carries >>= 1)
            join(params, open[--height], acc, acc);
        if (is_last)
            return;
        open[height++] = acc;
    }
}

} // namespace jf_kernel
