/* Finds the lefts of a share: the subtrees that come before it in its group; scan.cu has the terms.
 *
 * They are the nodes of a Fenwick tree, in which item k holds the subtree that ends with it and is
 * as long as the lowest bit of k + 1. The lefts of item 13 are then in items 12, 11 and 7. A block
 * keeps such a tree of its shares. The lefts before those come from three more:
 *
 *   recent   pieces since the last whole run of 2^recent_shift, a stride. Each block publishes its
 *            piece's total as soon as it has it, and builds a tree of those before it for itself
 *   strides  the block that ends a stride publishes its node, which needs only the nodes within it
 *   carries  a row for each bit of the cut's `first_j`, left by earlier launches
 *
 * So a block waits only for blocks that drew their tiles before it, and no chain of waits is longer
 * than the tree is high. */
namespace jf_kernel {

/* Rolled code keeps one copy of the operator. */
#if JF_STAGED
#define JF_SCAN_STEP JF_INLINE
#else
#define JF_SCAN_STEP static __attribute__((noinline))
#endif

JF_SCAN_STEP void prepend(const jf_params *params, const jf_acc &left, jf_acc &acc) {
    acc = jf_combine(params, left, acc);
}

/* ---- Publishing ---- */

/* Each 4 bytes travel with a flag of their own in one 8-byte word, so no fence is needed. */
constexpr int PUBLISHED_WORDS = (sizeof(jf_acc) + 3) / 4;

JF_INLINE volatile u64 *words_of(const Work &work, void *rows, i64 slot) {
    const i64 index = slot * work.arguments.job.cut.column_count + work.first_column + work.column;
    return (volatile u64 *)rows + index * PUBLISHED_WORDS;
}

JF_INLINE int bytes_in_word(int k) {
    return sizeof(jf_acc) % 4 == 0 || k + 1 < PUBLISHED_WORDS ? 4 : sizeof(jf_acc) % 4;
}

JF_SCAN_STEP void publish(volatile u64 *words, const jf_acc &acc) {
    JF_FOR(k, PUBLISHED_WORDS) {
        u32 bytes = 0;
        memcpy(&bytes, (const char *)&acc + 4 * k, bytes_in_word(k));
        words[k] = (u64)1 << 32 | bytes;
    }
}

/* Between looks, so that they leave the cache to the blocks that are publishing. */
constexpr unsigned PAUSE_NANOSECONDS = 200;

JF_SCAN_STEP void await(const volatile u64 *words, jf_acc &acc) {
    for (bool is_whole = false; !is_whole;) {
        is_whole = true;
        JF_FOR(k, PUBLISHED_WORDS) {
            const u64 word = words[k];
            const u32 bytes = (u32)word;
            memcpy((char *)&acc + 4 * k, &bytes, bytes_in_word(k));
            is_whole &= word >> 32 != 0;
        }
        if (!is_whole)
            __nanosleep(PAUSE_NANOSECONDS);
    }
}

/* ---- Trees ---- */

/* In both, a thread's own item is at its own index. */
__shared__ jf_acc share_tree[JF_BLOCK_SIZE];

/* Turns totals into nodes. Every thread must call, and finds all the nodes ready afterwards. If
 * each thread's item has that thread's own number, the lowest levels stay within warps. */
JF_INLINE void build_tree(const Work &work, jf_acc *tree, bool has_item, u32 number,
                          bool is_aligned) {
    JF_ROLLED
    for (u32 span = 1;; span *= 2) {
        has_item &= (number & span) != 0;
        if (is_aligned && span < JF_WARP_SIZE)
            __syncwarp();
        else if (!__syncthreads_or(has_item))
            return;
        if (has_item)
            prepend(work.params, tree[threadIdx.x - span * work.arguments.width.value],
                    tree[threadIdx.x]);
    }
}

JF_INLINE u64 without_lowest(u64 bits, int count) {
    JF_ROLLED
    for (; count > 0; count--)
        bits &= bits - 1;
    return bits;
}

JF_INLINE int trailing_ones(u64 bits) {
    return __popcll(bits & ~(bits + 1));
}

JF_INLINE jf_acc &carry_of(const Work &work, int level) {
    return (
        (jf_acc *)work.arguments.runs.accumulators)[level * work.arguments.job.cut.column_count +
                                                    work.first_column + work.column];
}

/* Of the stride whose last piece is `piece`. */
JF_INLINE volatile u64 *stride_node(const Work &work, const Round &round, i64 piece) {
    return words_of(work, work.arguments.stride_nodes,
                    (round.first_slot + piece) >> work.arguments.recent_shift);
}

/* Of the lefts that are strides and then carries, the one after `rank` shorter ones. */
JF_INLINE void fetch_far_left(const Work &work, const Round &round, int rank, jf_acc &left) {
    const int shift = work.arguments.recent_shift;
    const u32 strides = round.piece >> shift;
    if (rank < __popc(strides))
        return await(stride_node(work, round, (without_lowest(strides, rank) << shift) - 1), left);
    const u64 bits = without_lowest(work.arguments.job.cut.first_j, rank - __popc(strides));
    left = carry_of(work, trailing_ones(~bits));
}

/* ---- The lefts of a piece, from the shortest ---- */

JF_INLINE int count_piece_lefts(const Work &work, const Round &round) {
    return __popc(round.piece) + __popcll(work.arguments.job.cut.first_j);
}

#if JF_STAGED

__shared__ jf_acc recent_tree[JF_BLOCK_SIZE], piece_lefts[JF_MOST_LEFTS];

JF_INLINE jf_acc &kept_left(const Work &work, int rank) {
    return piece_lefts[rank * work.arguments.width.value + work.column];
}

JF_INLINE void get_piece_left(const Work &work, const Round &, int rank, jf_acc &left) {
    left = kept_left(work, rank);
}

JF_INLINE u32 count_recent(const Work &work, const Round &round) {
    return round.piece & ((1u << work.arguments.recent_shift) - 1);
}

/* The last windows fetch these, while the first await the recent pieces. */
JF_INLINE void keep_far_lefts(const Work &work, const Round &round, int first, int end) {
    const int near = __popc(count_recent(work, round));
    const int windows = work.arguments.windows;
    JF_ROLLED
    for (int rank = (first > near ? first : near) + windows - 1 - work.window;
         has_window(work) && rank < end; rank += windows) {
        jf_acc left;
        fetch_far_left(work, round, rank - near, left);
        kept_left(work, rank) = left;
    }
}

/* Makes the first `count` ready. Every thread must call. */
JF_INLINE void keep_first_lefts(const Work &work, const Round &round, int count) {
    const u32 recent = count_recent(work, round);
    const bool has_item = has_window(work) && work.window < recent;
    keep_far_lefts(work, round, 0, count);
    if (has_item) {
        jf_acc total;
        await(words_of(work, work.arguments.totals,
                       round.first_slot + round.piece - recent + work.window),
              total);
        recent_tree[threadIdx.x] = total;
    }
    build_tree(work, recent_tree, has_item, work.window, work.arguments.width.value == 1);
    if (has_window(work) && work.window < __popc(recent))
        kept_left(work, work.window) =
            recent_tree[(without_lowest(recent, work.window) - 1) * work.arguments.width.value +
                        work.column];
    __syncthreads();
}

/* Makes the rest ready. Every thread must call. */
JF_INLINE void keep_last_lefts(const Work &work, const Round &round, int first, int end) {
    keep_far_lefts(work, round, first, end);
    __syncthreads();
}

#else

/* Shared memory has no room for lefts. A stride is one piece, so all of them can be fetched
 * anew. */
JF_INLINE void get_piece_left(const Work &work, const Round &round, int rank, jf_acc &left) {
    fetch_far_left(work, round, rank, left);
}

JF_INLINE void keep_first_lefts(const Work &, const Round &, int) {}
JF_INLINE void keep_last_lefts(const Work &, const Round &, int, int) {}

#endif

/* Publishes what later pieces need, and gets what this one does. Every thread must call. */
JF_INLINE void look_back(const Work &work, const Round &round) {
    const jf_scan_arguments &arguments = work.arguments;
    const int all = count_piece_lefts(work, round), within = trailing_ones(round.piece);
    const bool ends_stride = round.is_followed && within >= arguments.recent_shift;
    const bool has_total = work.column < work.width && work.window == arguments.windows - 1;
    if (has_total && round.is_followed && !ends_stride)
        publish(words_of(work, arguments.totals, round.first_slot + round.piece),
                share_tree[threadIdx.x]);
    if (all > 0)
        keep_first_lefts(work, round, ends_stride ? within : all);
    if (!ends_stride)
        return;
    if (has_total) {
        jf_acc node = share_tree[threadIdx.x], left;
        JF_ROLLED
        for (int rank = 0; rank < within; rank++) {
            get_piece_left(work, round, rank, left);
            prepend(work.params, left, node);
        }
        publish(stride_node(work, round, round.piece), node);
    }
    keep_last_lefts(work, round, within, all);
}

/* ---- The lefts of a share ---- */

/* A share's number in its piece, and the thread that has its item in the tree. */
struct Item {
    u32 number, thread;
};

/* Calls visit(left) for each, from the shortest. */
template <class Visit>
JF_INLINE void for_each_left(const Work &work, const Round &round, Item share, Visit visit) {
    jf_acc left;
    JF_ROLLED
    for (u32 bits = share.number; bits != 0; bits &= bits - 1) {
        left = share_tree[share.thread - (share.number - bits + 1) * work.arguments.width.value];
        visit(left);
    }
    const int count = count_piece_lefts(work, round);
    JF_ROLLED
    for (int rank = 0; rank < count; rank++) {
        get_piece_left(work, round, rank, left);
        visit(left);
    }
}

/* The fold of all the elements before the share. False if there are none. */
JF_INLINE bool fold_lefts(const Work &work, const Round &round, Item share, jf_acc &acc) {
    bool has_any = false;
    for_each_left(work, round, share, [&](const jf_acc &left) {
        if (has_any)
            prepend(work.params, left, acc);
        else
            acc = left;
        has_any = true;
    });
    return has_any;
}

} // namespace jf_kernel
