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

/* The same for those items that are below `count`, which is at least 1. `get` runs behind branches,
 * so what it needs from memory should be loaded beforehand. */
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

/* Folds `count` items, at least one, into `acc`, with one copy of the operator and of `get`, which
 * leaves item k in `acc`. The stack is a binary counter: open(level) holds a finished subtree of
 * 2^level items if k has that bit. Item k closes one for each trailing 1 in k, and the last item
 * closes all that are open. A thread that only helps `get` does not keep a stack. */
template <class Acc, class Open, class Get>
JF_INLINE void fold_with_stack(const jf_params *params, int count, bool keeps_stack, Acc &acc,
                               Open open, Get get) {
    JF_ROLLED
    for (int k = 0;; k++) {
        get(k);
        const bool is_last = k + 1 == count;
        JF_ROLLED
        for (int bits = !keeps_stack ? 0 : is_last ? k : k & ~(k + 1); bits != 0; bits &= bits - 1)
            join(params, open(__ffs(bits) - 1), acc, acc);
        if (is_last)
            return;
        if (keeps_stack)
            open(__ffs(~k) - 1) = acc;
    }
}

/* The same for up to 2^Depth items, with the stack in the thread's own memory. */
template <int Depth, class Get>
JF_INLINE void fold_rolled(const jf_params *params, int count, jf_acc &acc, Get get) {
    jf_acc stack[Depth];
    fold_with_stack(
        params, count, true, acc, [&](int level) -> jf_acc & { return stack[level]; }, get);
}

} // namespace jf_kernel
