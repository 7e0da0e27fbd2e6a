/* Shares out segments of any lengths evenly, with no help from the host.
 *
 * Work is measured along one scale, on which each segment takes one unit for itself and one for
 * each element: segment s starts at offsets[s] + s. The scale is cut into equal tiles. So a tile is
 * as much work whether it holds part of one huge segment or thousands of empty ones.
 *
 * A segment is cut into pieces of 2^piece_shift from its own start, each a subtree of its fold, and
 * a tile owns the pieces that start in it. Three steps follow one another:
 *
 *   divide   the seams kernel finds each tile's first segment and first piece, by bisection
 *   fold     the ragged or the columns kernel folds each piece. A segment of one piece is finished.
 *            A long one leaves partials, from slot 2 * (start / piece) on: it has more than a piece
 *            of elements for every two slots that it needs, so no two segments' slots meet
 *   join     the seams kernel folds those partials in place, in as many rounds as it may take
 *
 * Offsets in device memory can't be trusted. They are clamped to the input. Bisection puts the
 * tiles in order even if the offsets are not, so every segment is still inspected once. A bad one
 * could leave partials unwritten, so after it nothing is joined. */
namespace jf_kernel {

struct Segment {
    i64 start, end;
};

JF_INLINE i64 stored_offset(const jf_cut &cut, i64 segment) {
    const char *address = (const char *)cut.offsets + segment * cut.offset_size;
    return cut.offset_size == 4 ? *(const i32 *)address : *(const i64 *)address;
}

JF_INLINE i64 offset_of(const jf_cut &cut, i64 segment) {
    return smaller(larger(stored_offset(cut, segment), 0), cut.length);
}

/* Bad offsets are reported, and their segment is cut to fit. */
JF_INLINE Segment inspect_segment(const jf_cut &cut, const jf_tiling &tiling, i64 segment) {
    const Segment stored = {stored_offset(cut, segment), stored_offset(cut, segment + 1)};
    if ((u64)stored.start <= (u64)stored.end && (u64)stored.end <= (u64)cut.length)
        return stored;
    *tiling.fault = segment + 1;
    *tiling.has_fault = 1;
    const i64 start = smaller(larger(stored.start, 0), cut.length);
    return {start, smaller(larger(stored.end, start), cut.length)};
}

/* The segments that start in a tile, and the positions of the pieces that it owns. Those may start
 * with pieces of the segment before. */
struct Tile {
    i64 first_segment, end_segment;
    i64 start;
    int length;
};

JF_INLINE Tile tile_of(const jf_tiling &tiling, i64 number) {
    const jf_tile *own = tiling.tiles + number;
    const u32 length = (u32)own[1].first_position - (u32)own[0].first_position;
    const u32 longest = (1u << tiling.tile_shift) + (1u << tiling.piece_shift);
    const bool is_sound = length <= longest && own[0].first_position <= own[1].first_position;
    return {own[0].first_segment, own[1].first_segment, own[0].first_position,
            is_sound ? (int)length : 0};
}

/* Of the piece at `position` in a segment from `start`, in rows of `column_count` accumulators. */
JF_INLINE i64 slot_of(const jf_tiling &tiling, i64 start, i64 position) {
    return 2 * (start >> tiling.piece_shift) + ((position - start) >> tiling.piece_shift);
}

/* Long segments start more than a piece apart, so each has an entry to itself. `own` counts from
 * the tile's first segment. */
JF_INLINE void note_long_segment(const jf_tiling &tiling, i64 number, const Tile &tile, int own,
                                 i64 start) {
    const unsigned entry = (unsigned)(start - tile.start) >> tiling.piece_shift;
    tiling.tiles[number].long_segments[entry % JF_MOST_PIECES_PER_TILE] = (u16)(own + 1);
}

} // namespace jf_kernel
