/* The two loaders. Where a vector's elements are packed and aligned, a lane reads up to 16 bytes at
 * once. In any other layout it reads scalar by scalar. */
namespace jf_kernel {

/* Neighbouring elements of every input, in one lane's registers. */
template <int Length>
struct Elements {
#define JF_MEMBER(index, type, components) type input##index[Length * components];
    JF_EACH_INPUT(JF_MEMBER)
};
typedef Elements<JF_VECTOR> Vector;

template <int Length>
JF_INLINE jf_element element_of(const Elements<Length> &elements, int k) {
    jf_element element = {};
#define JF_POINT(index, type, components)                                                          \
    element.jf_input[index] = &elements.input##index[k * components];
    JF_EACH_INPUT(JF_POINT)
    return element;
}

JF_INLINE void copy_element(jf_element to, jf_element from) {
#define JF_COPY_INPUT(index, type, components)                                                     \
    JF_FOR(c, components)((type *)to.jf_input[index])[c] = ((const type *)from.jf_input[index])[c];
    JF_EACH_INPUT(JF_COPY_INPUT)
}

/* A simulator may want to see each address. */
template <class Word>
JF_INLINE Word load_plainly(const Word *from) {
#ifdef JF_CHECK_LOAD
    JF_CHECK_LOAD(from);
#endif
    return *from;
}

template <class Word>
JF_INLINE Word load_word(const Word *from) {
    return load_plainly(from);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
/* Inputs are read once, and should leave the threads' stacks in L1. They pass through it only where
 * a warp's next load may want the rest of the same lines, as in narrow rows of columns. */
#if JF_LOADS_SHARE_LINES
#define JF_L1_POLICY "L1::evict_first"
#else
#define JF_L1_POLICY "L1::no_allocate"
#endif
JF_INLINE uint4 load_word(const uint4 *from) {
    uint4 word;
    asm volatile("ld.global." JF_L1_POLICY ".v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
                 : "l"(from));
    return word;
}
#endif

/* The widest word that divides Count scalars. */
template <class Scalar, int Count>
JF_INLINE auto widest_word() {
    if constexpr (Count * sizeof(Scalar) % 16 == 0)
        return uint4{};
    else if constexpr (Count * sizeof(Scalar) % 8 == 0)
        return u64{};
    else if constexpr (Count * sizeof(Scalar) % 4 == 0)
        return u32{};
    else
        return Scalar{};
}

template <class Scalar, int Count>
JF_INLINE void load_aligned(Scalar (&to)[Count], const void *from) {
    typedef decltype(widest_word<Scalar, Count>()) Word;
    Word words[sizeof to / sizeof(Word)];
    JF_UNROLL
    for (int k = 0; k < (int)(sizeof to / sizeof(Word)); k++)
        words[k] = sizeof to == sizeof(Word) ? load_word((const Word *)from)
                                             : load_plainly((const Word *)from + k);
    memcpy(to, words, sizeof to);
}

JF_INLINE void load_vector(Vector &vector, jf_element first, const Packed &) {
#define JF_LOAD_ALIGNED(index, type, components)                                                   \
    load_aligned(vector.input##index, first.jf_input[index]);
    JF_EACH_INPUT(JF_LOAD_ALIGNED)
}

template <int Components, class Scalar, int Count>
JF_INLINE void load_scalars(Scalar (&to)[Count], const void *from, i64 stride) {
    JF_UNROLL
    for (int k = 0; k < Count; k++)
        to[k] = load_plainly((const Scalar *)((const char *)from + k / Components * stride) +
                             k % Components);
}

/* The vector must lie along the layout's innermost axis. */
JF_INLINE void load_vector(Vector &vector, jf_element first, const jf_kernel_layout &layout) {
#define JF_LOAD(index, type, components)                                                           \
    load_scalars<components>(vector.input##index, first.jf_input[index],                           \
                             layout.axes[0].strides[index]);
    JF_EACH_INPUT(JF_LOAD)
}

} // namespace jf_kernel
