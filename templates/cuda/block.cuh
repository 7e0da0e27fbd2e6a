/* Steps that a whole block takes, and the ways in which blocks meet. */
namespace jf_kernel {

/* The launch may be narrower than JF_BLOCK_SIZE, where that gives a higher occupancy. */
JF_INLINE int warp_count() {
    return blockDim.x / JF_WARP_SIZE;
}

/* Folds what lane 0 of each of the first `live` warps holds. Every thread must call, and thread 0
 * gets the answer. A barrier must lie between two calls. */
JF_INLINE void fold_warps(const jf_params *params, jf_acc &acc, int own_warp, int live) {
    __shared__ jf_acc of_warp[JF_BLOCK_SIZE / JF_WARP_SIZE];
    if (live <= 1)
        return;
    if (lane() == 0 && own_warp < live)
        of_warp[own_warp] = acc;
    __syncthreads();
    if (own_warp != 0)
        return;
    acc = of_warp[lane() < live ? lane() : 0];
    fold_lanes(params, acc, live);
}

/* True, for all its threads, in the one block that arrives last; that block then sees what every
 * other block's thread 0 wrote before arriving. No block waits for another. The ticket wraps to
 * zero, ready for the next launch. */
JF_INLINE bool arrive_last(unsigned *ticket) {
    __shared__ bool is_last;
    if (threadIdx.x == 0) {
        const unsigned last = gridDim.x - 1;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
        /* Lighter than __threadfence, which is sequentially consistent. */
        unsigned drawn;
        asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                     : "=r"(drawn)
                     : "l"(ticket), "r"(last)
                     : "memory");
#else
        __threadfence();
        const unsigned drawn = atomicInc(ticket, last);
        __threadfence();
#endif
        is_last = drawn == last;
    }
    __syncthreads();
    return is_last;
}

#if JF_ALLOWS_ATOMIC

/* Adds with the hardware's own atomic where the operator is a plain sum that it can do exactly. */
template <class Number>
JF_INLINE bool add_natively(void *, Number) {
    return false;
}
JF_INLINE bool add_natively(void *cell, u32 value) {
    atomicAdd((u32 *)cell, value);
    return true;
}
JF_INLINE bool add_natively(void *cell, u64 value) {
    atomicAdd((u64 *)cell, value);
    return true;
}
JF_INLINE bool add_natively(void *cell, i32 value) {
    return add_natively(cell, (u32)value);
}
JF_INLINE bool add_natively(void *cell, i64 value) {
    return add_natively(cell, (u64)value);
}
JF_INLINE bool add_natively(void *cell, f32 value) {
    /* This atomic flushes subnormals to zero. With an addend this large, none can matter. */
    if (value < 0x1p-100f && value > -0x1p-100f)
        return false;
    atomicAdd((f32 *)cell, value);
    return true;
}
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
JF_INLINE bool add_natively(void *cell, f64 value) {
    atomicAdd((f64 *)cell, value);
    return true;
}
#endif

/* Combines `acc` into the accumulator at the start of an 8-byte cell, in whatever order the
 * blocks arrive. This alone needs the operator to commute, and its bits may vary between runs. */
JF_INLINE void combine_atomically(const jf_params *params, void *cell, jf_acc acc) {
#if JF_PLAIN_SUM
    if (add_natively(cell, acc.JF_PART0(0)))
        return;
#endif
    u64 seen = *(volatile u64 *)cell;
    for (;;) {
        jf_acc total;
        memcpy(&total, &seen, sizeof total);
        total = jf_combine(params, total, acc);
        u64 wanted = seen;
        memcpy(&wanted, &total, sizeof total);
        if (wanted == seen)
            return;
        const u64 found = atomicCAS((u64 *)cell, seen, wanted);
        if (found == seen)
            return;
        seen = found;
    }
}

#endif

} // namespace jf_kernel
