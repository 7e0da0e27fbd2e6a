/* The sort kernel: puts values, or else the indices of the keys, in order of key, and those of
 * equal keys in order of index. It is the same for every spec. A key outside the groups counts as
 * `group_count`, and so ends up after the last segment, where nothing reads it.
 *
 * It is a radix sort from the lowest digit, over only the bits that the groups need. A round takes
 * three launches, so that no block ever waits for another:
 *
 *   count     each block counts the digits of a few tiles
 *   scan      a block for each digit adds up those blocks' counts
 *   scatter   each block ranks one tile in shared memory, so that its writes are in runs
 *
 * Neighbouring tiles run together, and fill each other's cache lines before those reach memory.
 *
 * Every step is deterministic. In the end each group's offset is found by bisection. */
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
        const u32 limit = arguments.key_is_signed && negative < (u64)arguments.group_count
                              ? (u32)negative
                              : (u32)arguments.group_count;
        stored += start;
        JF_UNROLL
        for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
            const int place = place_in_tile(row);
            const auto key = stored[place < length ? place : length - 1];
            keys[row] = place >= length ? NO_KEY
                        : key < limit   ? (u32)key
                                        : (u32)arguments.group_count;
        }
    });
}

/* The first round has found a key that is in no group. That is a fault unless it is negative. */
JF_INLINE void report_if_stray(const jf_sort_arguments &arguments, i64 place) {
    with_keys(arguments, [&](auto *stored) {
        const u64 key = stored[place], largest = ((u64)1 << 61) - 1;
        if (!arguments.key_is_signed || key >> (8 * sizeof *stored - 1) == 0)
            *arguments.stray = arguments.key_fault == 0
                                   ? place + 1
                                   : arguments.key_fault | (key < largest ? key : largest);
    });
}

JF_INLINE int digit_of(const jf_sort_arguments &arguments, u32 key) {
    return (key >> arguments.digit_shift) & ((1 << arguments.digit_bits) - 1);
}

JF_INLINE u64 *counts_of(const jf_sort_arguments &arguments, unsigned digit) {
    return arguments.counts + (u64)digit * (arguments.blocks + 1);
}

JF_INLINE int tile_length(const jf_sort_arguments &arguments, i64 tile) {
    const i64 left = arguments.count - tile * JF_SORT_TILE_LENGTH;
    return left < JF_SORT_TILE_LENGTH ? (int)left : JF_SORT_TILE_LENGTH;
}

/* The sum of the values of the threads before this one. A barrier must lie between two calls
 * for one type. */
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
    const i64 first = (i64)blockIdx.x << arguments.count_shift;
    JF_ROLLED
    for (i64 tile = first; tile < first + (1 << arguments.count_shift) && tile < arguments.tiles;
         tile++) {
        const int length = tile_length(arguments, tile);
        u32 keys[JF_SORT_KEYS_PER_THREAD];
        load_keys(arguments, tile * JF_SORT_TILE_LENGTH, length, keys);
        arguments.counts_before[tile * JF_SORT_DIGITS + threadIdx.x] = (u16)counts[threadIdx.x];
        __syncthreads();
        JF_UNROLL
        for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++)
            if (place_in_tile(row) < length)
                atomicAdd(&counts[digit_of(arguments, keys[row])], 1u);
        unsigned ungrouped = 0; /* a bit for each row */
        JF_UNROLL
        for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++)
            ungrouped |= (keys[row] == (u32)arguments.group_count && place_in_tile(row) < length)
                         << row;
        for (; arguments.stray && ungrouped != 0; ungrouped &= ungrouped - 1)
            report_if_stray(arguments,
                            tile * JF_SORT_TILE_LENGTH + place_in_tile(__ffs(ungrouped) - 1));
        __syncthreads();
    }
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
JF_INLINE unsigned lanes_alike(int digit, int bits) {
    unsigned alike = ALL_LANES;
    JF_UNROLL
    for (int bit = 0; bit < JF_SORT_DIGIT_BITS; bit++) {
        if (bit >= 6 && bit >= bits)
            break;
        const bool is_set = digit >> bit & 1;
        alike &= __ballot_sync(ALL_LANES, is_set) ^ (is_set ? 0 : ALL_LANES);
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

/* Of the keys with this thread's digit, `earlier` lie before the tile, and there are `all`. */
JF_INLINE void rank_tile(const jf_sort_arguments &arguments, i64 start, int length, Ranked &ranked,
                         u64 earlier, u64 all) {
    u32 keys[JF_SORT_KEYS_PER_THREAD];
    u32 ranks[JF_SORT_KEYS_PER_THREAD / 2] = {}; /* among this warp's keys of the digit, in pairs */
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
        const unsigned alike = lanes_alike(digit, arguments.digit_bits);
        const u32 rank = own[digit] + __popc(alike & lower_lanes);
        ranks[row / 2] |= rank << 16 * (row % 2);
        __syncwarp();
        if ((alike & lower_lanes) == 0)
            own[digit] = (u16)(rank + __popc(alike));
        __syncwarp();
    }
    __syncthreads();

    int total = 0;
    JF_UNROLL
    for (int warp = 0; warp < WARPS; warp++)
        total += ranked.starts[warp][threadIdx.x];
    int rank = sum_before(total);
    ranked.destinations[threadIdx.x] = sum_before(all) + earlier - rank;
    JF_UNROLL
    for (int warp = 0; warp < WARPS; warp++) {
        const int count = ranked.starts[warp][threadIdx.x];
        ranked.starts[warp][threadIdx.x] = (u16)rank;
        rank += count;
    }
    __syncthreads();
    JF_UNROLL
    for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
        const int slot =
            own[digit_of(arguments, keys[row])] + (u16)(ranks[row / 2] >> 16 * (row % 2));
        ranked.keys[slot] = keys[row];
        ranked.places[slot] = (u16)place_in_tile(row);
    }
    __syncthreads();
}

template <class Index>
JF_INLINE void write_tile(const jf_sort_arguments &arguments, i64 start, int length,
                          const Ranked &ranked) {
    const Index *order = arguments.order ? (const Index *)arguments.order + start : nullptr;
    Index indices[JF_SORT_KEYS_PER_THREAD];
    JF_UNROLL
    for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
        const int rank = row * JF_SORT_BLOCK_SIZE + threadIdx.x;
        const int place = ranked.places[rank < length ? rank : 0];
        indices[row] = order ? order[place] : (Index)start + place;
    }
    JF_UNROLL
    for (int row = 0; row < JF_SORT_KEYS_PER_THREAD; row++) {
        const int rank = row * JF_SORT_BLOCK_SIZE + threadIdx.x;
        const u32 key = ranked.keys[rank];
        const Index destination = (Index)ranked.destinations[digit_of(arguments, key)] + rank;
        if (rank < length) {
            arguments.sorted_keys[destination] = key;
            ((Index *)arguments.sorted_order)[destination] = indices[row];
        }
    }
}

JF_INLINE void scatter(const jf_sort_arguments &arguments) {
    __shared__ Ranked ranked;
    const i64 start = (i64)blockIdx.x * JF_SORT_TILE_LENGTH;
    const int length = tile_length(arguments, blockIdx.x);
    if (arguments.order && threadIdx.x == 0)
        prefetch_into_l2((const char *)arguments.order + start * arguments.order_size,
                         length * arguments.order_size);
    const u64 *counts = counts_of(arguments, threadIdx.x);
    const u64 earlier = counts[blockIdx.x >> arguments.count_shift] +
                        arguments.counts_before[(i64)blockIdx.x * JF_SORT_DIGITS + threadIdx.x];
    rank_tile(arguments, start, length, ranked, earlier, counts[arguments.blocks]);
    if (arguments.order_size == 4)
        write_tile<u32>(arguments, start, length, ranked);
    else
        write_tile<u64>(arguments, start, length, ranked);
}

/* A bisection waits for each of its loads, so a thread makes several at once. */
JF_INLINE void find_offsets(const jf_sort_arguments &arguments) {
    const i64 first = (i64)blockIdx.x * (JF_SORT_SEARCHES * JF_SORT_BLOCK_SIZE) + threadIdx.x;
    i64 lows[JF_SORT_SEARCHES] = {};
    JF_ROLLED
    for (i64 choices = arguments.count + 1; choices > 1; choices -= choices / 2) {
        JF_UNROLL
        for (int k = 0; k < JF_SORT_SEARCHES; k++)
            if (arguments.sorted_keys[lows[k] + choices / 2 - 1] < first + k * JF_SORT_BLOCK_SIZE)
                lows[k] += choices / 2;
    }
    JF_UNROLL
    for (int k = 0; k < JF_SORT_SEARCHES; k++)
        if (first + k * JF_SORT_BLOCK_SIZE <= arguments.group_count)
            arguments.offsets[first + k * JF_SORT_BLOCK_SIZE] = lows[k];
}

extern "C" __global__ void __launch_bounds__(JF_SORT_BLOCK_SIZE, 4)
    jf_main(JF_ARGUMENT jf_sort_arguments arguments) {
    await_previous_launch();
    admit_next_launch();
    if (arguments.step == JF_SORT_COUNT)
        count_digits(arguments);
    else if (arguments.step == JF_SORT_SCAN)
        scan_counts(arguments);
    else if (arguments.step == JF_SORT_SCATTER)
        scatter(arguments);
    else
        find_offsets(arguments);
}

} // namespace jf_kernel
