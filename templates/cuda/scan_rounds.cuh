/* Cuts a scan into tiles, and a tile into rounds; scan.cu has the terms.
 *
 * Runs need no search: a tile is as many whole runs as fit, or one piece of a longer run.
 *
 * With offsets, tiles are equal parts of a scale that counts elements, and a little for each
 * segment, so that a pile of empty ones is shared out too. A tile owns the pieces that start in it.
 * It is a little shorter than a piece, so that short segments nearly always make one round. An
 * earlier launch finds each tile's first segment, and checks the offsets: a bad one could leave a
 * block waiting for ever.
 *
 * Take pieces of 8192, tiles of 7168 and the offsets 0, 9000, 9100, 9150 and 30000. Tile 1 starts
 * at 7168, and has three rounds: segments 1 and 2, piece 0 of segment 3, and piece 1 of segment 0.
 * Only the last can wait for another block. If it came first, the pieces after it would be
 * published late, and a chain of waits would run through all the tiles. */
namespace jf_kernel {

struct Places {
    u16 start, end;
};

/* Whole segments or, if there is just one, perhaps a piece of it. */
struct Round {
    i64 first_segment, segment_count;
    i64 start; /* its lowest position */
    int length;
    u32 piece;
    bool is_followed; /* by another piece of its segment */
    i64 first_slot;   /* where the segment's piece 0 is published */
    Places grouped;
};

/* Segments -1 and `segment_count` are the elements in no group, before the others and after
 * them. */
JF_INLINE bool is_group(const jf_cut &cut, i64 segment) {
    return (u64)segment < (u64)cut.segment_count;
}

JF_INLINE i64 start_of(const jf_cut &cut, i64 segment) {
    if (segment < 0 || segment > cut.segment_count)
        return segment < 0 ? 0 : cut.length;
    return cut.offset_size == 0 ? smaller(segment * cut.every, cut.length)
                                : stored_offset(cut, segment);
}

/* ---- The launch before a scan by offsets ---- */

/* What the segments before this one add to its positions, on the scale that tiles divide. */
JF_INLINE i64 weight_before(i64 segment) {
    return (segment + 1) / JF_SEGMENTS_PER_POSITION;
}

JF_INLINE jf_scan_tile find_tile(const jf_cut &cut, i64 mark) {
    i64 low = -1;
    for (i64 high = cut.segment_count + 1; low < high;) {
        const i64 middle = low + (high - low) / 2;
        if (start_of(cut, middle) + weight_before(middle) < mark)
            low = middle + 1;
        else
            high = middle;
    }
    return {low, start_of(cut, low), start_of(cut, low - 1)};
}

JF_INLINE void find_tiles(const jf_scan_arguments &arguments) {
    const jf_cut &cut = arguments.job.cut;
    const i64 own = (i64)blockIdx.x * blockDim.x + threadIdx.x;
    const i64 threads = (i64)gridDim.x * blockDim.x;
    bool is_bad = false;
    _Pragma("unroll 4") for (i64 segment = own; segment < cut.segment_count; segment += threads) {
        const u64 start = stored_offset(cut, segment), end = stored_offset(cut, segment + 1);
        is_bad |= start > end || end > (u64)cut.length;
    }
    for (i64 segment = own; is_bad; segment += threads) {
        const u64 start = stored_offset(cut, segment), end = stored_offset(cut, segment + 1);
        is_bad = start <= end && end <= (u64)cut.length;
        if (!is_bad)
            arguments.header->fault = segment + 1;
    }
    if (own == 0 && (u64)stored_offset(cut, 0) > (u64)cut.length) /* it may be the only one */
        arguments.header->fault = 1;
    if (own == 0 && (start_of(cut, 0) > 0 || start_of(cut, cut.segment_count) < cut.length))
        atomicCAS(&arguments.header->fault, (u64)0, arguments.scanning.ungrouped_fault);
    for (i64 tile = own; tile <= arguments.tile_count; tile += threads)
        arguments.tiles[tile] = find_tile(cut, tile * arguments.tile_length);
}

/* ---- Rounds ---- */

/* A reversed scan counts its pieces from the segment's end. */
JF_INLINE Round piece_of(const jf_scan_arguments &arguments, i64 segment, Segment bounds, i64 piece,
                         i64 first_slot) {
    const i64 done = piece << arguments.piece_shift;
    const i64 left = bounds.end - bounds.start - done;
    const int length = at_most(left, 1 << arguments.piece_shift);
    const i64 start = bounds.start + (arguments.scanning.is_reversed ? left - length : done);
    return {segment, 1, start, length, (u32)piece, left > length, first_slot};
}

JF_INLINE Round round_of_runs(const jf_scan_arguments &arguments, i64 tile) {
    const jf_cut &cut = arguments.job.cut;
    const jf_divisor &pieces = arguments.runs.pieces;
    const i64 first = quotient(tile, pieces) * arguments.runs_per_tile;
    const i64 count = smaller(arguments.runs_per_tile, cut.segment_count - first);
    const Segment bounds = {first * cut.every, smaller((first + count) * cut.every, cut.length)};
    const i64 piece = tile - quotient(tile, pieces) * pieces.value;
    Round round = piece_of(arguments, first, bounds, piece, tile - piece);
    round.segment_count = count;
    return round;
}

/* Of the last segment that starts before a tile. Long segments get slots as they do in
 * tiles.cuh. */
JF_INLINE Round piece_before(const jf_scan_arguments &arguments, const jf_scan_tile &tile,
                             i64 piece) {
    return piece_of(arguments, tile.segment - 1, {tile.previous_start, tile.start}, piece,
                    2 * (tile.previous_start >> arguments.piece_shift));
}

/* A thread reads its offsets one after another, so they should not each come from memory. */
JF_INLINE void prefetch_offsets(const jf_cut &cut, i64 first, i64 end) {
    if (end - first > JF_BLOCK_SIZE)
        prefetch_into_l2((const char *)cut.offsets + first * cut.offset_size,
                         at_most(end - first, 4096) * cut.offset_size);
}

constexpr int MOST_ROUNDS = 3;

/* Returns how many. */
JF_INLINE int find_rounds(const jf_scan_arguments &arguments, i64 tile,
                          Round (&rounds)[MOST_ROUNDS]) {
    const jf_scan_tile own = arguments.tiles[tile], next = arguments.tiles[tile + 1];
    const int shift = arguments.piece_shift;
    const bool all_fit = next.start - own.start <= 1 << shift;
    const int length = (int)((all_fit ? next.start : next.previous_start) - own.start);
    const i64 start = tile * arguments.tile_length - weight_before(own.segment - 1);
    const i64 piece = runs_in(start - own.previous_start, shift);
    int count = 0;
    prefetch_offsets(arguments.job.cut, larger(own.segment, 0), next.segment - 1);
    if (length > 0)
        rounds[count++] = {own.segment, next.segment - own.segment - !all_fit, own.start, length};
    if (!all_fit)
        rounds[count++] = piece_before(arguments, next, 0);
    if (own.previous_start + (piece << shift) < smaller(start + arguments.tile_length, own.start))
        rounds[count++] = piece_before(arguments, own, piece);
    return count;
}

/* ---- Places: a round's elements, numbered in the order of the scan ---- */

JF_INLINE i64 position_at(const jf_scan_arguments &arguments, const Round &round, int place) {
    return round.start + (arguments.scanning.is_reversed ? round.length - 1 - place : place);
}

/* Of the segment that the round's scan meets after `rank` others. */
JF_INLINE i64 segment_at(const jf_scan_arguments &arguments, const Round &round, i64 rank) {
    return round.first_segment +
           (arguments.scanning.is_reversed ? round.segment_count - 1 - rank : rank);
}

JF_INLINE int first_place_of(const jf_scan_arguments &arguments, const Round &round, i64 rank) {
    if (rank == 0 || rank == round.segment_count)
        return rank == 0 ? 0 : round.length;
    const bool is_reversed = arguments.scanning.is_reversed;
    const i64 edge = start_of(arguments.job.cut, segment_at(arguments, round, rank) + is_reversed);
    return (int)(is_reversed ? round.start + round.length - edge : edge - round.start);
}

/* Only snippets that see `g` need this. */
static __attribute__((noinline)) i64 segment_with(const jf_scan_arguments &arguments,
                                                  const Round &round, int place) {
    i64 low = 0;
    for (i64 high = round.segment_count; high - low > 1;) {
        const i64 middle = (low + high) / 2;
        (first_place_of(arguments, round, middle) <= place ? low : high) = middle;
    }
    return segment_at(arguments, round, low);
}

JF_INLINE Places places_of(const jf_scan_arguments &arguments, const Round &round, i64 rank) {
    return {(u16)first_place_of(arguments, round, rank),
            (u16)first_place_of(arguments, round, rank + 1)};
}

constexpr int SHARE = JF_LOADS;

/* In a round of several segments: for each window, the one that has its first place. */
__shared__ Places covering[JF_BLOCK_SIZE];

JF_INLINE void cover_windows(const jf_scan_arguments &arguments, const Round &round) {
    JF_ROLLED
    for (i64 rank = threadIdx.x; rank < round.segment_count; rank += blockDim.x) {
        const Places own = places_of(arguments, round, rank);
        JF_ROLLED
        for (u32 window = (own.start + SHARE - 1u) / SHARE; window * SHARE < own.end; window++)
            covering[window] = own;
    }
}

/* Only a round's first and last segments can be no group, and they are known by their places. */
JF_INLINE Places grouped_places(const jf_scan_arguments &arguments, const Round &round) {
    const jf_cut &cut = arguments.job.cut;
    const i64 last = round.segment_count - 1;
    if (cut.offset_size == 0)
        return {0, (u16)round.length};
    return {(u16)first_place_of(arguments, round, !is_group(cut, segment_at(arguments, round, 0))),
            (u16)first_place_of(arguments, round,
                                last + is_group(cut, segment_at(arguments, round, last)))};
}

} // namespace jf_kernel
