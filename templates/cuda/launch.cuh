/* What every kernel's entry needs.
 *
 * From sm_90 on, a launch may start before the one ahead of it in the stream has ended. The end of
 * a fold is a few microseconds in which one block works and memory lies idle; the next launch can
 * spend them starting up and fetching. Elsewhere these do nothing, and launches never overlap. */
namespace jf_kernel {

/* Lets a kernel point at its arguments without each thread copying them first. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define JF_ARGUMENT const __grid_constant__
#else
#define JF_ARGUMENT const
#endif

/* Where a block loads and then folds, only other blocks keep memory busy meanwhile. Asking for them
 * caps the registers; sm_75 holds only 1024 threads. Zero asks for nothing. Asking for one block
 * keeps the compiler from giving up registers once a large accumulator spills. */
#if JF_RESIDENT_THREADS > 1024 && defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr int LEAST_BLOCKS = 1024 / JF_BLOCK_SIZE;
#elif JF_RESIDENT_THREADS
constexpr int LEAST_BLOCKS = JF_RESIDENT_THREADS / JF_BLOCK_SIZE;
#elif !JF_UNROLLED && !JF_WIDE
constexpr int LEAST_BLOCKS = 1;
#else
constexpr int LEAST_BLOCKS = 0;
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900

/* Until this returns, the launch ahead may still be writing, so nothing may be read or written.
 * ptxas may move a load of ld.global.nc or __ldg above it, so no kernel has one. */
JF_INLINE void await_previous_launch() {
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

/* The next launch still has to await the end of this one. This must follow our own wait, or a
 * caller's kernel that does not wait could overlap the launch ahead of ours. */
JF_INLINE void admit_next_launch() {
    asm volatile("griddepcontrol.launch_dependents;");
}

/* Safe before await_previous_launch, since any later write passes through the same cache. The
 * address is rounded down to 16 bytes, which can't leave its page. */
JF_INLINE void prefetch_into_l2(const void *address, u32 size) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((u64)address & ~(u64)15),
                 "r"(size & ~15u));
}

#else

JF_INLINE void await_previous_launch() {}
JF_INLINE void admit_next_launch() {}
JF_INLINE void prefetch_into_l2(const void *, u32) {}

#endif

} // namespace jf_kernel
