/* The two loaders. With JF_STRIDED, inputs have any layout and are read scalar by scalar.
 * Without it they are contiguous and aligned, and a lane reads up to 16 bytes at once. */
namespace jf_kernel {

#if JF_STRIDED
typedef jf_kernel_layout Layout;
#else
struct Layout {};
#endif

/* Where the element at a row-major position lies. */
JF_INLINE jf_element locate(const jf_rows_arguments &arguments, const Layout &layout,
                            i64 position) {
    jf_element element = {};
#if JF_STRIDED
#define JF_START(index, type, components) element.jf_input[index] = arguments.inputs[index];
#define JF_STEP(index, type, components)                                                           \
    element.jf_input[index] = (const char *)element.jf_input[index] + steps * axis.strides[index];
    JF_EACH_INPUT(JF_START)
    JF_ROLLED
    for (int d = layout.ndim - 1; d >= 0; d--) {
        const jf_kernel_axis &axis = layout.axes[d];
        const i64 outer = __umul64hi((u64)position * 4, axis.multiplier) >> axis.shift;
        const i64 steps = position - outer * axis.extent;
        JF_EACH_INPUT(JF_STEP)
        position = outer;
    }
#else
#define JF_ADDRESS(index, type, components)                                                        \
    element.jf_input[index] = arguments.inputs[index] + position * (i64)(components * sizeof(type));
    JF_EACH_INPUT(JF_ADDRESS)
#endif
    return element;
}

#if JF_UNROLLED

/* JF_VECTOR neighbouring elements of every input, in one lane's registers. */
struct Vector {
#define JF_MEMBER(index, type, components) type input##index[JF_VECTOR * components];
    JF_EACH_INPUT(JF_MEMBER)
};

JF_INLINE jf_element element_of(const Vector &vector, int k) {
    jf_element element = {};
#define JF_POINT(index, type, components)                                                          \
    element.jf_input[index] = &vector.input##index[k * components];
    JF_EACH_INPUT(JF_POINT)
    return element;
}

#if JF_STRIDED

/* Vectors can be loaded where one stride leads from each element to the next. */
JF_INLINE bool has_vectors(const Layout &layout) {
    return layout.ndim == 1;
}

template <int Components, class Scalar, int Count>
JF_INLINE void load_scalars(Scalar (&to)[Count], const char *from, i64 stride) {
    JF_UNROLL
    for (int k = 0; k < Count; k++)
        to[k] = __ldg((const Scalar *)(from + k / Components * stride) + k % Components);
}

JF_INLINE Vector load_vector(const jf_rows_arguments &arguments, const Layout &layout,
                             i64 position) {
    Vector vector;
    const i64 *strides = layout.axes[0].strides;
#define JF_LOAD(index, type, components)                                                           \
    load_scalars<components>(vector.input##index,                                                  \
                             arguments.inputs[index] + position * strides[index], strides[index]);
    JF_EACH_INPUT(JF_LOAD)
    return vector;
}

#else

JF_INLINE bool has_vectors(const Layout &) {
    return true;
}

template <class Word>
JF_INLINE Word load_word(const Word *from) {
    return __ldg(from);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
/* Inputs are read once. Kept out of L1, they leave the threads' stacks in it. */
JF_INLINE uint4 load_word(const uint4 *from) {
    uint4 word;
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)
                 : "l"(from));
    return word;
}
#endif

template <class Word, class Scalar, int Count>
JF_INLINE void load_words(Scalar (&to)[Count], const void *from) {
    Word words[sizeof to / sizeof(Word)];
    JF_UNROLL
    for (int k = 0; k < (int)(sizeof to / sizeof(Word)); k++)
        words[k] = sizeof to == sizeof(Word) ? load_word((const Word *)from)
                                             : __ldg((const Word *)from + k);
    memcpy(to, words, sizeof to);
}

/* Uses the widest word that divides the vector; the host has checked the alignment for it. */
template <class Scalar, int Count>
JF_INLINE void load_aligned(Scalar (&to)[Count], const void *from) {
    if constexpr (sizeof to % 16 == 0)
        load_words<uint4>(to, from);
    else if constexpr (sizeof to % 8 == 0)
        load_words<u64>(to, from);
    else if constexpr (sizeof to % 4 == 0)
        load_words<u32>(to, from);
    else
        load_words<Scalar>(to, from);
}

JF_INLINE Vector load_vector(const jf_rows_arguments &arguments, const Layout &layout,
                             i64 position) {
    Vector vector;
    const jf_element first = locate(arguments, layout, position);
#define JF_LOAD(index, type, components) load_aligned(vector.input##index, first.jf_input[index]);
    JF_EACH_INPUT(JF_LOAD)
    return vector;
}

#endif
#endif

} // namespace jf_kernel
