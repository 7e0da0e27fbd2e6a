/* Folds by one thread. Both follow the fixed order, and neither needs an identity. */
namespace jf_kernel {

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

/* Folds get(0) ... get(count - 1), for 1 <= count <= 2^Depth, with one copy of `get` and of the
 * operator. The stack is a binary counter of finished subtrees: item k closes one for each
 * trailing 1 in k, and the last item closes all that are open, right to left. */
template <int Depth, class Get>
JF_INLINE jf_acc fold_rolled(const jf_params *params, int count, Get get) {
    jf_acc open[Depth];
    int height = 0;
    JF_ROLLED
    for (int k = 0;; k++) {
        jf_acc acc = get(k);
        const bool is_last = k + 1 == count;
        JF_ROLLED
        for (int carries = is_last ? (1 << height) - 1 : k; carries & 1; carries >>= 1)
            acc = jf_combine(params, open[--height], acc);
        if (is_last)
            return acc;
        open[height++] = acc;
    }
}

} // namespace jf_kernel
