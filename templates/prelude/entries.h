/* The entries of a table, into which elements are folded in any order. An entry is 32-bit words: a
 * cell for each part of the accumulator, perhaps a lock, and perhaps a count of its elements.
 *
 * On a GPU many threads share an entry. Cells of up to 8 bytes and exact sums take atomics. If any
 * cell is larger, the entry has a lock, and all its cells are written plainly, as on the CPU.
 *
 *   JF_EACH_CELL(X, Y)   X(operator, copies, law, first word, words of a copy) for most parts;
 *                        Y(operator, copies, first word, words of a copy) for exact sums of floats
 *
 * An exact sum's cell has the words of the built-in's accumulator, but each is a signed digit, less
 * 2^31. So carries are rare, and stop at once: taking 1 from 0 changes one word, and not 68. */

#if defined(__cplusplus) && !JF_LOCKS
#define JF_USES_ATOMICS 1
#else
#define JF_USES_ATOMICS 0
#endif

/* Gives what the word held before. */
JF_INLINE u32 jf_add_to_word(u32 *word, u32 value) {
#if JF_USES_ATOMICS
    return atomicAdd(word, value);
#else
    return (*word += value) - value;
#endif
}

JF_INLINE bool jf_carries(u32 *word, u32 value) {
    return value != 0 && (u32)(jf_add_to_word(word, value) + value) < value;
}

/* Adds to the integer in the words up to `end`. Each atomic tells its own carry, so any number of
 * threads may do this at once. */
JF_INLINE void jf_add_to_words(u32 *word, const u32 *end, i64 value) {
    for (; value != 0 && word < end; word++)
        value = (value >> 32) + jf_carries(word, (u32)value);
}

/* ---- Exact sums ---- */

#define JF_ZERO_DIGIT 0x80000000u

/* The last word of the cell is for NaN and the infinities. */
JF_INLINE void jf_note_specials(u32 *cell, int words, u32 specials) {
#if JF_USES_ATOMICS
    atomicOr(cell + words - 1, specials);
#else
    cell[words - 1] |= specials;
#endif
}

/* `value` is a sum of elements, and so a multiple of the least. */
JF_INLINE void jf_add_exactly(u32 *cell, int words, f64 value) {
    const u64 bits = jf_f64_bits(value), fraction = bits << 12 >> 12;
    const int biased = (int)(bits >> 52 & 2047);
    if (biased == 2047)
        jf_note_specials(cell, words, fraction != 0 ? 3 : value > 0 ? 1 : 2);
    if (biased == 2047 || value == 0)
        return;
    const int lowest = biased + (biased == 0) - 1075 + (sizeof(jf_value) == 4 ? 149 : 1074);
    const int place = lowest > 0 ? lowest : 0;
    const i64 size = (i64)((fraction | (u64)(biased > 0) << 52) >> (place - lowest));
    const i64 digits = value < 0 ? -size : size;
    u32 *first = cell + place / 32;
    const bool carry = jf_carries(first, (u32)digits << place % 32);
    jf_add_to_words(first + 1, cell + words - 1, (digits >> (32 - place % 32)) + carry);
}

JF_INLINE void jf_merge_exactly(u32 *cell, int words, const u32 *from) {
    for (int k = 0; k < words - 1; k++)
        jf_add_to_words(cell + k, cell + words - 1, (i32)(from[k] ^ JF_ZERO_DIGIT));
    if (from[words - 1] != 0)
        jf_note_specials(cell, words, from[words - 1]);
}

/* A sum that is known to be exact. Neighbouring elements are mostly of a like size, and so a thread
 * can add thousands before it needs the cell. Sums of f32 leave `low` zero. */
typedef struct {
    f64 high, low;
} jf_doubles;

/* Taking the larger addend from a sum is exact, and leaves the other only if the sum was too. */
JF_INLINE bool jf_is_exact_sum(f64 sum, f64 a, f64 b) {
    return (sum - a == b) & (sum - b == a);
}

/* False if that would round. The error of the first addition is Knuth's. */
JF_INLINE bool jf_add_to_doubles(jf_doubles sum, f64 value, jf_doubles *both) {
    both->high = sum.high + value;
    both->low = 0;
    if (sizeof(jf_value) == 4)
        return jf_is_exact_sum(both->high, sum.high, value);
    const f64 from_value = both->high - sum.high;
    const f64 error = (sum.high - (both->high - from_value)) + (value - from_value);
    both->low = sum.low + error;
    return jf_is_exact_sum(both->low, sum.low, error);
}

/* ---- Elements on their way to an entry ---- */

typedef struct {
#define JF_PENDING_PART(op, copies, law, first, words) jf_acc##op part##op[copies];
#define JF_PENDING_SUM(op, copies, first, words) jf_doubles part##op[copies];
    JF_EACH_CELL(JF_PENDING_PART, JF_PENDING_SUM)
    u32 count;
} jf_pending;

JF_INLINE void jf_clear_pending(const jf_params *params, jf_pending *own) {
#define JF_EMPTY_PART(op, copies, law, first, words)                                               \
    JF_FOR(k, copies) own->part##op[k] = jf_empty##op(params);
#define JF_EMPTY_SUM(op, copies, first, words)                                                     \
    JF_FOR(k, copies) own->part##op[k].high = own->part##op[k].low = 0;
    JF_EACH_CELL(JF_EMPTY_PART, JF_EMPTY_SUM)
    own->count = 0;
}

/* False if `where` refuses the element. */
JF_INLINE bool jf_start_pending(const jf_params *params, jf_element element, jf_indices at,
                                jf_pending *own) {
    if (JF_HAS_WHERE && !jf_user_where(params, element, 0, at))
        return false;
    const jf_values mapped = jf_user_map(params, element, 0, at);
    const jf_value *values = (const jf_value *)&mapped;
#define JF_START_PART(op, copies, law, first, words)                                               \
    JF_FOR(k, copies) own->part##op[k] = jf_map##op(params, element, values[k], at);
#define JF_START_SUM(op, copies, first, words)                                                     \
    JF_FOR(k, copies) {                                                                            \
        own->part##op[k].high = values[k];                                                         \
        own->part##op[k].low = 0;                                                                  \
    }
    JF_EACH_CELL(JF_START_PART, JF_START_SUM)
    own->count = 1;
    return true;
}

#define JF_JOIN_COMMUTES(op, a, b) jf_combine##op(params, a, b)
#define JF_JOIN_ADDS JF_JOIN_COMMUTES
#define JF_JOIN_BY_INDEX(op, a, b)                                                                 \
    ((u64)(a).at < (u64)(b).at ? jf_combine##op(params, a, b) : jf_combine##op(params, b, a))

/* Takes in one more element, unless a sum would round. */
JF_INLINE bool jf_join_pending(const jf_params *params, jf_pending *held, const jf_pending *own) {
    jf_pending both;
    bool is_exact = true;
#define JF_JOIN_PART(op, copies, law, first, words)                                                \
    JF_FOR(k, copies) both.part##op[k] = JF_JOIN_##law(op, held->part##op[k], own->part##op[k]);
#define JF_JOIN_SUM(op, copies, first, words)                                                      \
    JF_FOR(k, copies)                                                                              \
    is_exact &= jf_add_to_doubles(held->part##op[k], own->part##op[k].high, &both.part##op[k]);
    JF_EACH_CELL(JF_JOIN_PART, JF_JOIN_SUM)
    both.count = held->count + 1;
    if (is_exact)
        *held = both;
    return is_exact;
}

/* ---- Cells ---- */

#if JF_USES_ATOMICS

/* Shared memory adds only 32 bits at once. */
template <class Acc, class Join>
JF_INLINE void jf_put_ADDS(u32 *cell, Acc value, bool is_shared, Join) {
    if (sizeof value == 4)
        atomicAdd(cell, (u32)value);
    else if (is_shared)
        jf_add_to_words(cell, cell + 2, (i64)value);
    else if (value != 0)
        atomicAdd((u64 *)cell, (u64)value);
}

/* Most elements leave a maximum as it is, and then cost one load. */
template <class Word, class Acc, class Join>
JF_INLINE void jf_swap_in(Word *cell, Join join) {
    for (Word seen = *(volatile Word *)cell;;) {
        Acc acc;
        memcpy(&acc, &seen, sizeof acc);
        acc = join(acc);
        Word wanted = seen;
        memcpy(&wanted, &acc, sizeof acc);
        const Word found = wanted == seen ? seen : atomicCAS(cell, seen, wanted);
        if (found == seen)
            return;
        seen = found;
    }
}

template <class Acc, class Join>
JF_INLINE void jf_put_COMMUTES(u32 *cell, const Acc &, bool, Join join) {
    if constexpr (sizeof(Acc) <= 4)
        jf_swap_in<u32, Acc>(cell, join);
    else
        jf_swap_in<u64, Acc>((u64 *)cell, join);
}

#define JF_PUT_IN_CELL(op, law, cell, value)                                                       \
    jf_put_##law(cell, value, is_shared,                                                           \
                 [&](const jf_acc##op &acc) { return JF_JOIN_##law(op, acc, value); })
#else
#define JF_PUT_IN_CELL(op, law, cell, value)                                                       \
    *(jf_acc##op *)(cell) = JF_JOIN_##law(op, *(jf_acc##op *)(cell), value)
#endif

/* ---- Entries ---- */

/* One in shared memory counts in 32 bits, since no block has more elements. */
JF_INLINE u64 jf_count_in(const u32 *entry, bool is_shared) {
    return !JF_COUNTS  ? 1
           : is_shared ? entry[JF_SHARED_COUNT_AT]
                       : *(const u64 *)(entry + JF_COUNT_AT);
}

JF_INLINE void jf_add_to_count(u32 *entry, u64 count, bool is_shared) {
    if (!JF_COUNTS)
        return;
    if (is_shared)
        jf_add_to_word(entry + JF_SHARED_COUNT_AT, (u32)count);
    else
#if JF_USES_ATOMICS
        atomicAdd((u64 *)(entry + JF_COUNT_AT), count);
#else
        *(u64 *)(entry + JF_COUNT_AT) += count;
#endif
}

JF_INLINE void jf_clear_entry(const jf_params *params, u32 *entry, bool is_shared) {
    for (int word = 0; word < (is_shared ? JF_SHARED_ENTRY_WORDS : JF_ENTRY_WORDS); word++)
        entry[word] = 0;
#define JF_CLEAR_PART(op, copies, law, first, words)                                               \
    JF_FOR(k, copies) * (jf_acc##op *)(entry + first + k * words) = jf_empty##op(params);
#define JF_CLEAR_SUM(op, copies, first, words)                                                     \
    JF_FOR(k, copies)                                                                              \
    for (int word = 0; word < words - 1; word++)                                                   \
        entry[first + k * words + word] = JF_ZERO_DIGIT;
    JF_EACH_CELL(JF_CLEAR_PART, JF_CLEAR_SUM)
}

/* On a GPU, the caller of these two holds any lock. */

JF_INLINE void jf_add_pending(const jf_params *params, u32 *entry, bool is_shared,
                              const jf_pending *own) {
#define JF_ADD_PART(op, copies, law, first, words)                                                 \
    JF_FOR(k, copies) JF_PUT_IN_CELL(op, law, entry + first + k * words, own->part##op[k]);
#define JF_ADD_SUM(op, copies, first, words)                                                       \
    JF_FOR(k, copies) {                                                                            \
        jf_add_exactly(entry + first + k * words, words, own->part##op[k].high);                   \
        if (sizeof(jf_value) == 8)                                                                 \
            jf_add_exactly(entry + first + k * words, words, own->part##op[k].low);                \
    }
    JF_EACH_CELL(JF_ADD_PART, JF_ADD_SUM)
    jf_add_to_count(entry, own->count, is_shared);
}

JF_INLINE void jf_merge_entry(const jf_params *params, u32 *entry, bool is_shared, const u32 *from,
                              u64 count) {
#define JF_MERGE_PART(op, copies, law, first, words)                                               \
    JF_FOR(k, copies) {                                                                            \
        const jf_acc##op value = *(const jf_acc##op *)(from + first + k * words);                  \
        JF_PUT_IN_CELL(op, law, entry + first + k * words, value);                                 \
    }
#define JF_MERGE_SUM(op, copies, first, words)                                                     \
    JF_FOR(k, copies) jf_merge_exactly(entry + first + k * words, words, from + first + k * words);
    JF_EACH_CELL(JF_MERGE_PART, JF_MERGE_SUM)
    jf_add_to_count(entry, count, is_shared);
}

/* What a table that does not finish leaves of an entry, for a partial. */
typedef struct {
    u64 count;
    jf_acc acc;
} jf_tally;

/* The accumulator that a fold of its `count` elements would have given. */
JF_INLINE void jf_read_entry(const u32 *entry, u64 count, jf_acc *acc) {
#define JF_READ_PART(op, copies, law, first, words)                                                \
    JF_FOR(k, copies) acc->JF_PART##op(k) = *(const jf_acc##op *)(entry + first + k * words);
#define JF_READ_SUM(op, copies, first, size)                                                       \
    JF_FOR(k, copies) {                                                                            \
        i64 carry = 0;                                                                             \
        for (int word = 0; word < size - 1; word++) {                                              \
            carry = (carry >> 32) + (i32)(entry[first + k * size + word] ^ JF_ZERO_DIGIT);         \
            acc->JF_PART##op(k).words[word] = (u32)carry;                                          \
        }                                                                                          \
        acc->JF_PART##op(k).specials = entry[first + k * size + size - 1];                         \
    }
    JF_EACH_CELL(JF_READ_PART, JF_READ_SUM)
#if JF_HAS_WHERE
    acc->kept = JF_COUNTS_KEPT ? count : count > 0;
#endif
}

JF_INLINE void jf_read_tally(const u32 *entry, jf_tally *tally) {
    tally->count = jf_count_in(entry, false);
    jf_read_entry(entry, tally->count, &tally->acc);
}
