/* All that a kernel knows of a spec: jf_map, jf_combine, jf_identity and jf_conclude. Here fused
 * operators, components and `where` become that one plain operator.
 *
 * The types and lists below are generated above this point. The snippets' functions come at the
 * very end of the source, so that no name or macro of the user's can disturb a kernel.
 *
 *   jf_acc               holds a part for each operator and, with `where`, kept
 *   JF_PART0(k) ...      the member of jf_acc for copy k of each operator
 *   JF_TAKES_COMPLEX0    and so on: whether it takes two components at once, as a complex value
 *   JF_EACH_INPUT(X)     X(index, type as stored, components)
 *   JF_EACH_OPERATOR(X)  X(index)
 *   JF_EACH_PART(X)      X(operator, copies) for those that share no earlier one's accumulator
 *   JF_EACH_OUTPUT(X, Y) X(operator, copies, type, components, path in its result, in jf_folded);
 *                        Y in its place if the operator takes its `init` as an element
 *   JF_EACH_LEAF(X)      X(type, id, path) for each scalar of jf_acc, unless JF_WIDE
 *   JF_EACH_FIELD(X)     X(index, type, components, path) for each field of jf_result
 *   JF_EACH_GAP(X)       X(offset, size) for the padding in jf_result */

/* Where an element's inputs lie, in the types that they are stored as. */
typedef struct {
    const void *jf_input[JF_INPUT_COUNT + 1];
} jf_element;

/* An element's index in the input, its position in its group, and that group's index. */
typedef struct {
    i64 jf_i, jf_j, jf_g;
} jf_indices;

/* Each inlined or unrolled copy of a wide operator costs the compiler seconds. */
#if JF_WIDE
#define JF_OPERATOR static __attribute__((noinline))
#else
#define JF_OPERATOR JF_INLINE
#endif

/* A loop over components. In C it tests at its end, so that a single round vanishes early enough
 * for the loop around it to vectorise. */
#ifndef __cplusplus
#define JF_FOR(k, count) for (int k = 0, jf_more = 1; jf_more; jf_more = ++k < count)
#elif JF_WIDE
#define JF_FOR(k, count)                                                                           \
    JF_ROLLED                                                                                      \
    for (int k = 0; k < count; k++)
#else
#define JF_FOR(k, count)                                                                           \
    JF_UNROLL                                                                                      \
    for (int k = 0; k < count; k++)
#endif

#ifdef __cplusplus
namespace jf_user {
#endif
JF_INLINE bool jf_user_where(const jf_params *, jf_element, jf_value, jf_indices);
JF_INLINE i64 jf_user_key(const jf_params *, jf_element, jf_value, jf_indices);
JF_INLINE jf_values jf_user_map(const jf_params *, jf_element, jf_value, jf_indices);
JF_INLINE jf_folded jf_user_empty(const jf_params *);
JF_INLINE jf_result jf_user_finish(const jf_params *, JF_IN(jf_folded), i64, i64);
#define JF_DECLARE(op)                                                                             \
    JF_INLINE jf_acc##op jf_map##op(const jf_params *, jf_element, jf_value, jf_indices);          \
    JF_INLINE jf_acc##op jf_combine##op(const jf_params *, JF_IN(jf_acc##op), JF_IN(jf_acc##op));  \
    JF_INLINE jf_acc##op jf_empty##op(const jf_params *);                                          \
    JF_INLINE jf_out##op jf_finish##op(const jf_params *, JF_IN(jf_acc##op), i64, i64);
JF_EACH_OPERATOR(JF_DECLARE)
#ifdef __cplusplus
}
using namespace jf_user;
#endif

/* Maps value k for one operator. A complex one comes to it as an element would. */
JF_INLINE jf_element jf_complex_at(const jf_value *values, int k) {
    jf_element number = JF_ZERO;
    number.jf_input[0] = values + 2 * k;
    return number;
}
#define JF_MAP_VALUE(op, element, values, k, at)                                                   \
    jf_map##op(params, JF_TAKES_COMPLEX##op ? jf_complex_at(values, k) : element, (values)[k], at)

JF_OPERATOR jf_acc jf_map(const jf_params *params, jf_element element, jf_indices at) {
    jf_acc acc = JF_ZERO;
#if JF_HAS_WHERE
    if (!jf_user_where(params, element, 0, at))
        return acc;
    acc.kept = 1;
#endif
    const jf_values values = jf_user_map(params, element, 0, at);
#define JF_MAP(op, copies)                                                                         \
    JF_FOR(k, copies)                                                                              \
    acc.JF_PART##op(k) = JF_MAP_VALUE(op, element, (const jf_value *)&values, k, at);
    JF_EACH_PART(JF_MAP)
    return acc;
}

/* An element that `where` refused is a hole: its neighbour passes through. */
JF_OPERATOR jf_acc jf_combine(const jf_params *params, JF_IN(jf_acc) left, JF_IN(jf_acc) right) {
#if JF_HAS_WHERE
    if (left.kept == 0)
        return right;
    if (right.kept == 0)
        return left;
#endif
    jf_acc both;
#if JF_HAS_WHERE
    both.kept = JF_COUNTS_KEPT ? left.kept + right.kept : 1;
#endif
#define JF_COMBINE(op, copies)                                                                     \
    JF_FOR(k, copies)                                                                              \
    both.JF_PART##op(k) = jf_combine##op(params, left.JF_PART##op(k), right.JF_PART##op(k));
    JF_EACH_PART(JF_COMBINE)
    return both;
}

/* The accumulator of no elements; zeroes for an operator that has none. */
JF_OPERATOR jf_acc jf_identity(const jf_params *params) {
    jf_acc acc = JF_ZERO;
#define JF_EMPTY(op, copies) JF_FOR(k, copies) acc.JF_PART##op(k) = jf_empty##op(params);
    JF_EACH_PART(JF_EMPTY)
    return acc;
}

#if JF_TAKES_INIT
JF_OPERATOR void jf_apply_init(const jf_params *params, const jf_init *init, i64 n, jf_acc *fold) {
    jf_acc acc = JF_ZERO;
#if JF_HAS_WHERE
    acc.kept = 1;
#endif
#define JF_SPREAD(op, copies, type, components, own, folded)                                       \
    JF_FOR(k, copies)                                                                              \
    JF_FOR(c, components)                                                                          \
    ((type *)&acc.JF_PART##op(k) own)[c] = ((const type *)&(*init)folded)[k * components + c];
    const jf_element no_element = JF_ZERO;
    const jf_indices nowhere = JF_ZERO;
#define JF_MAP_INIT(op, copies, type, components, own, folded)                                     \
    JF_FOR(k, copies)                                                                              \
    acc.JF_PART##op(k) = JF_MAP_VALUE(op, no_element, (const type *)&(*init)folded, k, nowhere);
    JF_EACH_OUTPUT(JF_SPREAD, JF_MAP_INIT)
    if (n > 0)
        *fold = jf_combine(params, acc, *fold);
    else
        *fold = acc;
}
#endif

JF_OPERATOR jf_folded jf_finish_operators(const jf_params *params, const jf_acc *acc, i64 n,
                                          i64 g) {
    jf_folded results = JF_ZERO;
#define JF_COLLECT(op, copies, type, components, own, folded)                                      \
    JF_FOR(k, copies) {                                                                            \
        const jf_out##op out = jf_finish##op(params, acc->JF_PART##op(k), n, g);                   \
        JF_FOR(c, components)                                                                      \
        ((type *)&results folded)[k * components + c] = ((const type *)&out own)[c];               \
    }
    JF_EACH_OUTPUT(JF_COLLECT, JF_COLLECT)
    return results;
}

JF_OPERATOR void jf_finish(const jf_params *params, JF_IN(jf_folded) folded, i64 n, i64 g,
                           jf_result *result) {
    *result = jf_user_finish(params, folded, n, g);
}

/* Zeroes a result's padding, so that results can be compared and stored as bytes. */
JF_INLINE void jf_clear_gaps(char *result) {
#define JF_CLEAR(offset, size)                                                                     \
    for (int k = 0; k < size; k++)                                                                 \
        result[offset + k] = 0;
    JF_EACH_GAP(JF_CLEAR)
}

/* Turns the fold of a whole group of `length` elements into its result, and may overwrite `acc`.
 * If there are no elements, `acc` is not read. `init` may be null. */
JF_OPERATOR void jf_conclude(const jf_params *params, jf_acc *acc, const jf_init *init, i64 length,
                             i64 g, jf_result *result) {
#if JF_HAS_WHERE
    const i64 n = length > 0 ? acc->kept : 0;
#else
    const i64 n = length;
#endif
    if (n == 0)
        *acc = jf_identity(params);
#if JF_TAKES_INIT
    if (init)
        jf_apply_init(params, init, n, acc);
#endif
    const bool is_replaced = JF_HAS_OWN_EMPTY && n == 0 && !init;
    jf_finish(params, is_replaced ? jf_user_empty(params) : jf_finish_operators(params, acc, n, g),
              n, g, result);
}
