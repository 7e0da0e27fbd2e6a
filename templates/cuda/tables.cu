/* The tables kernel: folds by keys with no sort, where no order can change a bit. A long exact sum
 * comes here too, as a table of one entry for each column. prelude/entries.h has the entries.
 *
 * An element goes through up to three levels, and each spares the next most of its traffic:
 *
 *   registers   a thread folds the elements of one group, for as long as that one is common. That
 *               keeps skewed and sorted keys from queueing at one entry
 *   shared      a block has a table for its strip of columns. A small one comes in copies, so
 *               that lanes don't meet. One that would not fit has tagged entries instead, which
 *               the first groups to arrive claim; common groups arrive early
 *   global      one table for the job, which earlier and later launches clear and finish
 *
 * Take a histogram of 256 bins. An entry is a count, and 48 KiB hold 32 copies: lane l adds to bin
 * b at word 32 b + l, in a bank of its own. In the end the copies are merged, and the block adds
 * 256 counts to the global table. With 10^6 bins, 6144 get a tagged entry, and all other elements
 * go straight to the global table. */
namespace jf_kernel {

/* As u64, so that cells of 8 bytes are aligned. */
__shared__ u64 shared_table[JF_SHARED_TABLE_WORDS / 2];

/* One block's strip. An entry's number is its group's, counted through the strip's columns. */
struct Work {
    const jf_tables_arguments &arguments;
    const jf_params *params;
    const jf_kernel_layout &positions, &columns;
    i64 first_column;
    int width;
    u32 *table;    /* from the strip's first entry */
    u32 *own_copy; /* this thread's, of entry 0 */
};

JF_INLINE i64 groups_per_column(const jf_tables_arguments &arguments) {
    return JF_SUMS_EXACTLY ? larger(arguments.keying.group_count, 1) : arguments.keying.group_count;
}

JF_INLINE u32 *global_table(const jf_tables_arguments &arguments) {
    return (u32 *)(arguments.runs.partials ? arguments.runs.partials : arguments.runs.accumulators);
}

JF_INLINE u32 *shared_entry(u32 slot) {
    return (u32 *)shared_table + slot * JF_SHARED_ENTRY_WORDS;
}

JF_INLINE u32 *copy_of_entry(const jf_tables_arguments &arguments, u32 entry, u32 copy) {
    const int shift = arguments.copy_shift;
    return shared_entry((entry << shift) + (copy & ((1 << shift) - 1)));
}

JF_INLINE u32 *tag_of(const jf_tables_arguments &arguments, u32 slot) {
    return shared_entry(arguments.tagged_entries) + slot;
}

/* Left to itself, the compiler works this address out afresh for every element. */
JF_INLINE u32 *kept_in_register(u32 *shared) {
#ifdef __CUDA_ARCH__
    u32 address = __shfl_sync(ALL_LANES, (u32)__cvta_generic_to_shared(shared), lane());
    return (u32 *)__cvta_shared_to_generic(address);
#else
    return shared;
#endif
}

/* ---- Adding to an entry ---- */

/* The lock is let go within the loop, so that a warp's other lanes can't hold up its owner. */
template <class Change>
JF_INLINE void change_entry(u32 *entry, bool is_shared, Change change) {
    if (!JF_LOCKS)
        return change();
    for (bool is_done = false; !is_done;) {
        if (atomicCAS(entry + JF_LOCK_AT, 0u, 1u) != 0)
            continue;
        is_shared ? __threadfence_block() : __threadfence();
        change();
        is_shared ? __threadfence_block() : __threadfence();
        atomicExch(entry + JF_LOCK_AT, 0u);
        is_done = true;
    }
}

JF_INLINE void add_to(const jf_params *params, u32 *entry, bool is_shared, const jf_pending &own) {
    change_entry(entry, is_shared, [&] { jf_add_pending(params, entry, is_shared, &own); });
}

JF_INLINE void merge_into(const jf_params *params, u32 *entry, bool is_shared, const u32 *from) {
    const u64 count = jf_count_in(from, true);
    if (count > 0)
        change_entry(entry, is_shared,
                     [&] { jf_merge_entry(params, entry, is_shared, from, count); });
}

/* A common group that found no slot would queue at its global entry, and each try makes that a
 * hundred times rarer. */
constexpr int SLOTS_TRIED = 3;

/* Gives the tagged entry of a group, or null if others have taken those that it may have. */
JF_INLINE u32 *claim_slot(const jf_tables_arguments &arguments, u32 entry) {
    const u32 first = __umulhi(entry * 2654435761u, arguments.tagged_entries - (SLOTS_TRIED - 1));
    JF_UNROLL
    for (u32 slot = first; slot < first + SLOTS_TRIED; slot++) {
        u32 tag = *(volatile u32 *)tag_of(arguments, slot);
        if (tag == JF_NO_GROUP)
            tag = atomicCAS(tag_of(arguments, slot), JF_NO_GROUP, entry);
        if (tag == entry || tag == JF_NO_GROUP)
            return shared_entry(slot);
    }
    return nullptr;
}

static __attribute__((noinline)) void deposit_anywhere(const jf_tables_arguments &arguments,
                                                       const jf_params *params, u32 *table,
                                                       u32 entry, const jf_pending own) {
    u32 *shared = arguments.tagged_entries > 0 ? claim_slot(arguments, entry)
                                               : copy_of_entry(arguments, entry, threadIdx.x);
    if (shared)
        add_to(params, shared, true, own);
    else
        add_to(params, table + (i64)entry * JF_ENTRY_WORDS, false, own);
}

/* What a thread has folded since it last went to a table. At first that is nothing, for entry 0. */
struct Held {
    u32 entry;
    jf_pending pending;
    int credit; /* how many elements of other groups may pass before one takes its place */
};

/* So a group with more than a ninth of the elements stays in every thread's registers. */
constexpr int CREDIT_FOR_A_HIT = 8, MOST_CREDIT = 32;

/* How a loop gets its elements' groups. The first two are for a packed column with direct
 * entries. */
enum Keys {
    NO_KEYS,
    PACKED_KEYS,
    ANY_KEYS
};

/* Only a few instructions are worth a copy for each load. */
template <Keys Kind>
JF_INLINE void deposit(const Work &work, const Held &held) {
    if (JF_ENTRY_IS_LIGHT && Kind != ANY_KEYS)
        add_to(work.params, (u32 *)((char *)work.own_copy + held.entry * work.arguments.entry_step),
               true, held.pending);
    else
        deposit_anywhere(work.arguments, work.params, work.table, held.entry, held.pending);
}

/* An entry that is light and has copies can stand any traffic, so it needs no credit. */
template <Keys Kind>
JF_INLINE void hold(const Work &work, const Held &own, Held &held) {
    constexpr bool GIVES_CREDIT = Kind == ANY_KEYS || (Kind == PACKED_KEYS && !JF_ENTRY_IS_LIGHT);
    const bool is_hit = Kind == NO_KEYS || own.entry == held.entry;
    if (is_hit && jf_join_pending(work.params, &held.pending, &own.pending)) {
        /* By the time that a common group leaves the registers, rare ones would have every slot. */
        if (Kind == ANY_KEYS && held.credit == 0 && work.arguments.tagged_entries > 0)
            claim_slot(work.arguments, held.entry);
        if (GIVES_CREDIT)
            held.credit = at_most(held.credit + CREDIT_FOR_A_HIT, MOST_CREDIT);
        return;
    }
    const bool stays = GIVES_CREDIT && !is_hit && held.credit > 0;
    const Held leaving = stays ? own : held;
    held = stays ? Held{held.entry, held.pending, held.credit - 1} : own;
    deposit<Kind>(work, leaving);
}

/* `column` counts from the strip's first. */
template <Keys Kind, int Length>
JF_INLINE void take(const Work &work, const Batch<Length> &batch, int k, int column, i64 position,
                    Held &held) {
    const jf_tables_arguments &arguments = work.arguments;
    const jf_cut &cut = arguments.job.cut;
    u32 group = 0;
    if ((Kind == PACKED_KEYS || (Kind == ANY_KEYS && arguments.keying.group_count != 0)) &&
        !find_group(work.params, arguments.keying, cut, batch, k, work.first_column + column,
                    position, arguments.tiling.fault, group))
        return;
    const i64 groups = groups_per_column(arguments);
    const u32 entry = column * (u32)groups + group;
    const jf_indices at =
        indices_in_job(cut, position, position, work.first_column * groups + entry);
    jf_pending own;
    if (jf_start_pending(work.params, element_of(batch.elements, k), at, &own))
        hold<Kind>(work, {entry, own}, held);
}

/* ---- Reading the strip ---- */

/* Lanes that have looped around an atomic may stay apart for good, and each part then waits for
 * loads of its own. An entry that is only a count has no such loop. */
JF_INLINE void rejoin_lanes() {
    constexpr bool HAS_CELLS = JF_LOCK_AT > 0;
    if (HAS_CELLS)
        __syncwarp();
}

template <class Stored, int Length>
JF_INLINE void load_keys(const char *first, Batch<Length> &batch) {
    JF_UNROLL
    for (int k = 0; k < Length; k++)
        batch.keys[k] = load_plainly((const Stored *)first + k * JF_BLOCK_SIZE);
}

template <int Length>
JF_INLINE void load_packed_keys(const char *first, int size, Batch<Length> &batch) {
    if (size == 8)
        load_keys<u64>(first, batch);
    else if (size == 4)
        load_keys<u32>(first, batch);
    else if (size == 2)
        load_keys<u16>(first, batch);
    else
        load_keys<u8>(first, batch);
}

/* Takes this block's share of the whole tiles of one packed column, and returns where they end.
 * Blocks take tiles in turn, and so read memory in about its order. */
template <Keys Kind>
JF_INLINE i64 take_packed(const Work &work, unsigned piece, Held &held) {
    constexpr bool LOADS_KEYS = Kind == PACKED_KEYS && !JF_HAS_KEY;
    constexpr int LOADS = LOADS_KEYS ? (JF_LOADS + 1) / 2 : JF_LOADS;
    constexpr int TILE_LENGTH = LOADS * JF_BLOCK_SIZE;
    const jf_tables_arguments &arguments = work.arguments;
    const jf_cut &cut = arguments.job.cut;
    const Place start = place_of_column(arguments.job, work.columns, work.first_column);
    const int key_size = arguments.keying.key_size;
    const i64 end = cut.length & -TILE_LENGTH;
    JF_ROLLED
    for (i64 own = (i64)piece * TILE_LENGTH + threadIdx.x; own < end;
         own += (i64)arguments.pieces * TILE_LENGTH) {
        const jf_element first = locate(start.element, Packed{}, cut.first + own);
        Batch<LOADS> batch = {};
        JF_UNROLL
        for (int k = 0; k < LOADS; k++)
            copy_element(element_of(batch.elements, k), locate(first, Packed{}, k * JF_BLOCK_SIZE));
        if (LOADS_KEYS)
            load_packed_keys(start.key + (cut.first + own) * key_size, key_size, batch);
        JF_UNROLL
        for (int k = 0; k < LOADS; k++)
            take<Kind>(work, batch, k, 0, own + k * JF_BLOCK_SIZE, held);
        rejoin_lanes();
    }
    return end;
}

/* False if the strip has no such item. */
JF_INLINE bool find_item(const Work &work, i64 item, int &column, i64 &position) {
    const jf_tables_arguments &arguments = work.arguments;
    const i64 slow = quotient(item, arguments.fastest);
    const i64 fast = item - slow * arguments.fastest.value;
    column = at_most(arguments.goes_across ? fast : slow, work.width);
    position = arguments.goes_across ? slow : fast;
    return column < work.width && position < arguments.job.cut.length;
}

/* The items from `start` on, in any layout. */
JF_INLINE void take_any(const Work &work, unsigned piece, i64 start, Held &held) {
    constexpr int LOADS = JF_LOADS < 4 ? JF_LOADS : 4;
    const jf_tables_arguments &arguments = work.arguments;
    const jf_cut &cut = arguments.job.cut;
    const int threads = arguments.threads;
    const i64 end = cut.length * arguments.strip_width;
    JF_ROLLED
    for (i64 tile = start + (i64)piece * LOADS * threads; tile < end;
         tile += (i64)arguments.pieces * LOADS * threads) {
        const i64 own = (int)threadIdx.x < threads ? tile + threadIdx.x : end;
        Batch<LOADS> batch = {};
        int columns[LOADS];
        i64 positions[LOADS];
        JF_UNROLL
        for (int k = 0; k < LOADS; k++) {
            if (!find_item(work, own + k * threads, columns[k], positions[k])) {
                columns[k] = -1;
                continue;
            }
            const Place first =
                place_of_column(arguments.job, work.columns, work.first_column + columns[k]);
            load_one(arguments.keying, move_along(first, work.positions, cut.first + positions[k]),
                     batch, k);
        }
        JF_UNROLL
        for (int k = 0; k < LOADS; k++)
            if (columns[k] >= 0)
                take<ANY_KEYS>(work, batch, k, columns[k], positions[k], held);
        rejoin_lanes();
    }
}

JF_INLINE void take_strip(const Work &work, unsigned piece) {
    Held held = {0};
    jf_clear_pending(work.params, &held.pending);
    i64 done = 0;
    if (JF_SUMS_EXACTLY && !JF_HAS_KEY && work.arguments.keying.group_count == 0)
        done = work.arguments.is_packed ? take_packed<NO_KEYS>(work, piece, held) : 0;
    else if (work.arguments.is_packed)
        done = take_packed<PACKED_KEYS>(work, piece, held);
    take_any(work, piece, done, held);
    if (held.pending.count > 0)
        deposit<ANY_KEYS>(work, held);
}

/* ---- The phases ---- */

static __attribute__((noinline)) void finish_entry(const jf_kernel_job &job,
                                                   const jf_params *params,
                                                   const Conclusion &conclusion, const u32 *entry,
                                                   bool is_shared, i64 g) {
    const u64 count = jf_count_in(entry, is_shared);
    jf_acc acc = {};
    jf_read_entry(entry, count, &acc);
    write_output(job, params, conclusion, acc, count, g);
}

JF_INLINE void clear_shared_table(const jf_tables_arguments &arguments, const jf_params *params) {
    const u32 slots = (arguments.direct_entries << arguments.copy_shift) + arguments.tagged_entries;
    JF_ROLLED
    for (u32 slot = threadIdx.x; slot < slots; slot += JF_BLOCK_SIZE) {
        jf_clear_entry(params, shared_entry(slot), true);
        if (arguments.tagged_entries > 0)
            *tag_of(arguments, slot) = JF_NO_GROUP;
    }
}

/* Entry e gathers in its copy e, so that neighbouring threads keep to different banks. */
JF_INLINE void merge_copies(const Work &work, u32 entries) {
    const jf_tables_arguments &arguments = work.arguments;
    JF_ROLLED
    for (u32 k = entries + threadIdx.x; k < entries << arguments.copy_shift; k += JF_BLOCK_SIZE) {
        const u32 entry = k % entries;
        merge_into(work.params, copy_of_entry(arguments, entry, entry), true,
                   copy_of_entry(arguments, entry, entry + k / entries));
    }
}

JF_INLINE void empty_shared_table(const Work &work, const Conclusion &conclusion) {
    const jf_tables_arguments &arguments = work.arguments;
    const i64 groups = groups_per_column(arguments);
    const bool has_tags = arguments.tagged_entries > 0;
    const u32 count = has_tags ? arguments.tagged_entries : work.width * (u32)groups;
    merge_copies(work, count);
    __syncthreads();
    JF_ROLLED
    for (u32 k = threadIdx.x; k < count; k += JF_BLOCK_SIZE) {
        const u32 entry = has_tags ? *tag_of(arguments, k) : k;
        const u32 *own = copy_of_entry(arguments, k, k);
        if (!global_table(arguments))
            finish_entry(arguments.job, work.params, conclusion, own, true,
                         work.first_column * groups + entry);
        else if (entry != JF_NO_GROUP)
            merge_into(work.params, work.table + (i64)entry * JF_ENTRY_WORDS, false, own);
    }
}

JF_INLINE void fill(const jf_tables_arguments &arguments, const jf_params *params,
                    const Conclusion &conclusion, const jf_kernel_layout &positions,
                    const jf_kernel_layout &columns) {
    const unsigned strip = blockIdx.x / arguments.pieces;
    const i64 first = (i64)strip * arguments.strip_width;
    u32 *table = global_table(arguments);
    const Work work = {arguments,
                       params,
                       positions,
                       columns,
                       first,
                       at_most(arguments.job.cut.column_count - first, arguments.strip_width),
                       table ? table + first * groups_per_column(arguments) * JF_ENTRY_WORDS
                             : nullptr,
                       kept_in_register(copy_of_entry(arguments, 0, threadIdx.x))};
    clear_shared_table(arguments, params);
    __syncthreads();
    take_strip(work, blockIdx.x - strip * arguments.pieces);
    __syncthreads();
    empty_shared_table(work, conclusion);
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_tables_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT jf_kernel_layout positions,
            JF_ARGUMENT jf_kernel_layout columns) {
    await_previous_launch();
    admit_next_launch();
    if (arguments.phase == JF_FILL_TABLE)
        return fill(arguments, &params, conclusion, positions, columns);
    const i64 g = (i64)blockIdx.x * blockDim.x + threadIdx.x;
    if (g >= arguments.entry_count)
        return;
    u32 *entry = global_table(arguments) + g * JF_ENTRY_WORDS;
    if (arguments.phase == JF_CLEAR_TABLE)
        jf_clear_entry(&params, entry, false);
    else if (arguments.phase == JF_TALLY_TABLE)
        jf_read_tally(entry, (jf_tally *)arguments.job.sink + g);
    else
        finish_entry(arguments.job, &params, conclusion, entry, false, g);
}

} // namespace jf_kernel
