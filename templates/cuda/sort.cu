/* The sort kernel: puts the indices of keys in order of key, and equal keys in order of index.
 * It is the same for every spec. A key outside the groups counts as `group_count`, and so ends up
 * after the last segment, where nothing reads it.
 *
 * It is a radix sort from the lowest digit, over only the bits that the groups need. Each block has
 * one run of the keys, and a round takes three launches, so that no block ever waits for another:
 *
 *   count     each block counts its run's digits
 *   scan      a block for each digit turns the counts into where each run's keys go
 *   scatter   each block ranks a tile at a time in shared memory, so that its writes are in runs
 *
 * Every step is deterministic. In the end a thread for each group finds its offset by bisection. */
namespace jf_kernel {

constexpr int WARP_SIZE = 32;
constexpr int WARPS = JF_SORT_BLOCK_SIZE / WARP_SIZE;
constexpr unsigned ALL_LANES = 0xffffffffu;
/* Fills a short tile. It has the last digit and comes last, so it ranks after every real key. */
constexpr u32 NO_KEY = 0xffffffffu;

/* Calls visit(keys), with the keys in their own type. */
template <class Visit>
JF_INLINE void with_keys(const jf_sort_arguments &arguments, Visit visit) {
    const void *keys = arguments.keys;
    if (arguments.key_size == 8)
        visit((const u64 *)keys);
    else if (arguments.key_size == 4)
        visit((const u32 *)keys);
    else if (arguments.key_size == 2)
        visit((const u16 *)keys);
    else
        visit((const u8 *)keys);
}

/* A warp has one run of the tile, which it takes row by row. */
JF_INLINE int place_in_tile(int row) {
    return (threadIdx.x / WARP_SIZE * JF_SORT_KEYS_PER_THREAD + row) * WARP_SIZE +
           threadIdx.x % WARP_SIZE;
}

JF_INLINE void load_keys(const jf_sort_arguments &arguments, i64 start, int length,
                         u32 (&keys)[JF_SORT_KEYS_PER_THREAD]) {
    with_keys(arguments, [&](auto *stored) {
        /* Read as unsigned, a negative key is at least this. */
        const u64 negative = (u64)1 << (8 * sizeof *stored - 1);
        const u64 limit = arguments.key_is_signed && negative < (u64)arguments.group_count
                              ? negative
                              : arguments.group_count;
        JF_UNROLL
        for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
            const bool is_real = place_in_tile(row) < length;
            const u64 key = is_real ? stored[start + place_in_tile(row)] : 0;
            keys[row] = !is_real ? NO_KEY : key < limit ? (u32)key : (u32)arguments.group_count;
        }
    });
}

JF_INLINE int digit_of(const jf_sort_arguments &arguments, u32 key) {
    return (key >> arguments.digit_shift) & ((1 << arguments.digit_bits) - 1);
}

JF_INLINE u64 *counts_of(const jf_sort_arguments &arguments, unsigned digit) {
    return arguments.counts + (u64)digit * (arguments.blocks + 1);
}

/* Calls visit(start, length) for each tile of this block's run. */
template <class Visit>
JF_INLINE void for_each_tile(const jf_sort_arguments &arguments, Visit visit) {
    const i64 first = blockIdx.x * arguments.share;
    JF_ROLLED
    for (i64 start = first; start < first + arguments.share && start < arguments.count;
         start += JF_SORT_TILE_LENGTH) {
        const i64 left = arguments.count - start;
        visit(start, left < JF_SORT_TILE_LENGTH ? (int)left : JF_SORT_TILE_LENGTH);
    }
}

/* The sum of the values of the threads before this one. A barrier must lie between two calls. */
template <class Number>
JF_INLINE Number sum_before(Number value) {
    __shared__ Number of_warp[WARPS];
    const int lane = threadIdx.x % WARP_SIZE;
    Number sum = value;
    JF_UNROLL
    for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
        const Number lower = __shfl_up_sync(ALL_LANES, sum, distance);
        sum += lane >= distance ? lower : 0;
    }
    if (lane == WARP_SIZE - 1)
        of_warp[threadIdx.x / WARP_SIZE] = sum;
    __syncthreads();
    JF_UNROLL
    for (int warp = 0; warp < WARPS - 1; warp++)
        sum += warp < (int)threadIdx.x / WARP_SIZE ? of_warp[warp] : 0;
    return sum - value;
}

JF_INLINE void count_digits(const jf_sort_arguments &arguments) {
    __shared__ u32 counts[JF_SORT_DIGITS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for_each_tile(arguments, [&](i64 start, int length) {
        u32 keys[JF_SORT_KEYS_PER_THREAD];
        load_keys(arguments, start, length, keys);
        JF_UNROLL
        for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++)
            if (place_in_tile(row) < length)
                atomicAdd(&counts[digit_of(arguments, keys[row])], 1u);
    });
    __syncthreads();
    counts_of(arguments, threadIdx.x)[blockIdx.x] = counts[threadIdx.x];
}

JF_INLINE void scan_counts(const jf_sort_arguments &arguments) {
    u64 *counts = counts_of(arguments, blockIdx.x);
    const unsigned each = arguments.blocks / JF_SORT_BLOCK_SIZE + 1;
    const unsigned first = threadIdx.x * each;
    u64 sum = 0;
    for (unsigned k = first; k < first + each && k < arguments.blocks; k++)
        sum += counts[k];
    sum = sum_before(sum);
    for (unsigned k = first; k < first + each && k <= arguments.blocks; k++) {
        const u64 count = k < arguments.blocks ? counts[k] : 0;
        counts[k] = sum;
        sum += count;
    }
}

/* A bit for each lane that has the same digit. */
JF_INLINE unsigned lanes_alike(const jf_sort_arguments &arguments, int digit) {
    unsigned alike = ALL_LANES;
    JF_UNROLL
    for (int bit = 0; bit < JF_SORT_DIGIT_BITS; bit++) {
        if (bit >= arguments.digit_bits)
            break;
        const bool is_set = digit >> bit & 1;
        const unsigned set = __ballot_sync(ALL_LANES, is_set);
        alike &= is_set ? set : ~set;
    }
    return alike;
}

/* A tile in order of digit. */
struct Ranked {
    u16 starts[WARPS][JF_SORT_DIGITS]; /* of each warp's keys of each digit */
    u32 keys[JF_SORT_TILE_LENGTH];
    u16 places[JF_SORT_TILE_LENGTH];  /* that they had in the tile */
    u64 destinations[JF_SORT_DIGITS]; /* less the digit's first rank */
};

/* `next` is where the next key with this thread's digit goes. */
JF_INLINE void rank_tile(const jf_sort_arguments &arguments, i64 start, int length, Ranked &ranked,
                         u64 &next) {
    u32 keys[JF_SORT_KEYS_PER_THREAD];
    int ranks[JF_SORT_KEYS_PER_THREAD]; /* among this warp's keys of the digit */
    u16 *own = ranked.starts[threadIdx.x / WARP_SIZE];
    const unsigned lower_lanes = (1u << threadIdx.x % WARP_SIZE) - 1;
    load_keys(arguments, start, length, keys);
    JF_UNROLL
    for (int warp = 0; warp < WARPS; warp++)
        ranked.starts[warp][threadIdx.x] = 0;
    __syncthreads();
    JF_UNROLL
    for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
        const int digit = digit_of(arguments, keys[row]);
        const unsigned alike = lanes_alike(arguments, digit);
        ranks[row] = own[digit] + __popc(alike & lower_lanes);
        __syncwarp();
        if ((alike & lower_lanes) == 0)
            own[digit] = (u16)(ranks[row] + __popc(alike));
        __syncwarp();
    }
    __syncthreads();

    int total = 0;
    JF_UNROLL
    for (int warp = 0; warp < WARPS; warp++)
        total += ranked.starts[warp][threadIdx.x];
    int rank = sum_before(total);
    ranked.destinations[threadIdx.x] = next - rank;
    next += total;
    JF_UNROLL
    for (int warp = 0; warp < WARPS; warp++) {
        const int count = ranked.starts[warp][threadIdx.x];
        ranked.starts[warp][threadIdx.x] = (u16)rank;
        rank += count;
    }
    __syncthreads();
    JF_UNROLL
    for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
        const int slot = own[digit_of(arguments, keys[row])] + ranks[row];
        ranked.keys[slot] = keys[row];
        ranked.places[slot] = (u16)place_in_tile(row);
    }
    __syncthreads();
}

template <class Index>
JF_INLINE void write_tile(const jf_sort_arguments &arguments, i64 start, int length,
                          const Ranked &ranked) {
    const Index *order = (const Index *)arguments.order;
    Index indices[JF_SORT_KEYS_PER_THREAD];
    JF_UNROLL
    for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
        const int rank = row * JF_SORT_BLOCK_SIZE + threadIdx.x;
        if (rank < length)
            indices[row] = order ? order[start + ranked.places[rank]] : start + ranked.places[rank];
    }
    JF_UNROLL
    for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
        const int rank = row * JF_SORT_BLOCK_SIZE + threadIdx.x;
        if (rank >= length)
            break;
        const u32 key = ranked.keys[rank];
        const u64 destination = ranked.destinations[digit_of(arguments, key)] + rank;
        arguments.sorted_keys[destination] = key;
        ((Index *)arguments.sorted_order)[destination] = indices[row];
    }
}

JF_INLINE void scatter(const jf_sort_arguments &arguments) {
    __shared__ Ranked ranked;
    const u64 *counts = counts_of(arguments, threadIdx.x);
    u64 next = sum_before(counts[arguments.blocks]) + counts[blockIdx.x];
    for_each_tile(arguments, [&](i64 start, int length) {
        rank_tile(arguments, start, length, ranked, next);
        if (arguments.order_size == 4)
            write_tile<u32>(arguments, start, length, ranked);
        else
            write_tile<u64>(arguments, start, length, ranked);
    });
}

JF_INLINE void find_offset(const jf_sort_arguments &arguments) {
    const i64 group = (i64)blockIdx.x * JF_SORT_BLOCK_SIZE + threadIdx.x;
    if (group > arguments.group_count)
        return;
    i64 low = 0;
    for (i64 high = arguments.count; low < high;) {
        const i64 middle = (low + high) / 2;
        if (arguments.sorted_keys[middle] < group)
            low = middle + 1;
        else
            high = middle;
    }
    arguments.offsets[group] = low;
}

extern "C" __global__ void __launch_bounds__(JF_SORT_BLOCK_SIZE, 3)
    jf_main(JF_ARGUMENT jf_sort_arguments arguments) {
    await_previous_launch();
    if (arguments.step == JF_SORT_COUNT)
        count_digits(arguments);
    else if (arguments.step == JF_SORT_SCAN)
        scan_counts(arguments);
    else if (arguments.step == JF_SORT_SCATTER)
        scatter(arguments);
    else
        find_offset(arguments);
}

} // namespace jf_kernel
