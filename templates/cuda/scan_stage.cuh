/* Brings a round's elements to the threads that scan them, and takes their results away; scan.cu
 * has the terms.
 *
 * The stage is shared memory with a cell for each place of each column, where a result takes over
 * from its element. The block fills and empties it with its threads lying as memory does: across
 * the columns, or along them. The input and the output may differ in that. An element or a result
 * that is too large for a stage goes straight between its thread and global memory.
 *
 * All of a round's elements are read before any of its results is written, so a scan may be in
 * place. */
namespace jf_kernel {

/* What a block knows of its tile. */
struct Work {
    const jf_scan_arguments &arguments;
    const jf_params *params;
    const Conclusion &conclusion;
    const jf_kernel_layout &positions, &columns;
    i64 first_column;
    int width;
    int column, window; /* this thread's, where it has both */
};

JF_INLINE bool has_window(const Work &work) {
    return work.column < work.width && work.window < work.arguments.windows;
}

/* Both the inputs and the index of the output. */
struct Cursor {
    jf_element element;
    i64 output;
};

JF_INLINE Cursor advance(Cursor cursor, const jf_kernel_axis &axis, i64 steps) {
    return {step_along(cursor.element, axis, steps),
            cursor.output + steps * axis.strides[JF_INPUT_COUNT]};
}

JF_INLINE Cursor advance(Cursor cursor, const jf_kernel_layout &layout, i64 index) {
    unravel(layout, index,
            [&](const jf_kernel_axis &axis, i64 steps) { cursor = advance(cursor, axis, steps); });
    return cursor;
}

JF_INLINE Cursor top_of(const Work &work, int column) {
    return advance({origin_of(work.arguments.job), work.arguments.first_output}, work.columns,
                   work.first_column + column);
}

JF_INLINE Cursor cursor_at(const Work &work, const Round &round, Cursor top, int place) {
    const jf_cut &cut = work.arguments.job.cut;
    return advance(top, work.positions,
                   cut.first + index_at(cut, position_at(work.arguments, round, place)));
}

JF_INLINE bool writes_fields(const Work &work) {
#if JF_TAKES_FIELDS
    return work.conclusion.shape.ndim > 0;
#else
    return false;
#endif
}

JF_INLINE void write_to_sink(const Work &work, i64 output, const jf_result &result) {
    jf_result *to = (jf_result *)work.arguments.job.sink + output;
    *to = result;
    jf_clear_gaps((char *)to);
}

JF_INLINE void write_anywhere(const Work &work, i64 output, const jf_result &result) {
#if JF_TAKES_FIELDS
    if (writes_fields(work))
        return write_fields(work.conclusion, output, result);
#endif
    write_to_sink(work, output, result);
}

#if JF_STAGED

union Cell {
    Elements<1> element;
    jf_result result;
};

/* A cell of padding after each window spreads the windows over the banks. */
__shared__ union {
    uint4 alignment;
    Cell cells[JF_STAGE_LENGTH];
} stage;

JF_INLINE Cell &cell_at(const Work &work, int column, u32 place) {
    return stage.cells[column * work.arguments.pitch + place + place / SHARE];
}

/* Where a whole block lies along packed inputs, every address is a constant away from the first. */
JF_INLINE bool is_dense(const Work &work) {
    return work.arguments.is_packed && work.arguments.windows == JF_BLOCK_SIZE;
}

JF_INLINE Cell &dense_cell(int k) {
    return stage
        .cells[threadIdx.x + threadIdx.x / SHARE + k * (JF_BLOCK_SIZE + JF_BLOCK_SIZE / SHARE)];
}

/* A thread moves every `windows`th place of one column, from `place` on. */
struct Mover {
    int column, place, end;
};

JF_INLINE Mover mover_of(const Work &work, const Round &round, bool lies_across) {
    const int windows = work.arguments.windows;
    const int column = lies_across ? work.column : threadIdx.x >> (__ffs(windows) - 1);
    const int place = lies_across ? work.window : threadIdx.x & (windows - 1);
    const bool moves = column < work.width && place < windows;
    return {moves ? column : 0, place, moves ? round.length : 0};
}

/* Whether a mover's places lie at equal steps in memory. */
JF_INLINE bool is_linear(const Work &work) {
    return work.positions.ndim == 1 && work.arguments.job.cut.permutation_size == 0;
}

JF_INLINE int step_of_movers(const Work &work) {
    return work.arguments.scanning.is_reversed ? -work.arguments.windows : work.arguments.windows;
}

/* Starts Count loads before it awaits any. next(place) gives each element in turn. */
template <int Count, class Next>
JF_INLINE void load_batches(const Work &work, const Mover &mover, Next next) {
    const int step = work.arguments.windows;
    JF_ROLLED
    for (int first = mover.place; first < mover.end; first += Count * step) {
        Elements<1> loaded[Count] = {};
        JF_FOR(k, Count) {
            const jf_element from = next(at_most(first + k * step, mover.end - 1));
            if (first + k * step < mover.end)
                copy_element(element_of(loaded[k], 0), from);
        }
        JF_FOR(k, Count) cell_at(work, mover.column, first + k * step).element = loaded[k];
    }
}

JF_INLINE void fill_stage(const Work &work, const Round &round) {
    const Mover mover = mover_of(work, round, work.arguments.loads_across);
    const Cursor top = top_of(work, mover.column);
    if (!is_linear(work))
        return load_batches<SHARE < 4 ? SHARE : 4>(work, mover, [&](int place) {
            return cursor_at(work, round, top, place).element;
        });
    const jf_element first = cursor_at(work, round, top, mover.place).element;
    if (is_dense(work)) {
        Elements<1> loaded[SHARE] = {};
        JF_FOR(k, SHARE) {
            if (k * JF_BLOCK_SIZE < mover.end - mover.place)
                copy_element(element_of(loaded[k], 0), locate(first, Packed{}, k * JF_BLOCK_SIZE));
        }
        JF_FOR(k, SHARE) dense_cell(k).element = loaded[k];
        return;
    }
    jf_element next = first;
    load_batches<SHARE>(work, mover, [&](int) {
        const jf_element element = next;
        next = step_along(next, work.positions.axes[0], step_of_movers(work));
        return element;
    });
}

/* Every thread must call, since a thread takes away results that others made. */
JF_INLINE void empty_stage(const Work &work, const Round &round) {
    __syncthreads();
    const Mover mover = mover_of(work, round, work.arguments.stores_across);
    const Cursor top = top_of(work, mover.column);
    const int windows = work.arguments.windows;
    if (!is_linear(work) || writes_fields(work)) {
        JF_ROLLED
        for (int place = mover.place; place < mover.end; place += windows)
            write_anywhere(work, cursor_at(work, round, top, place).output,
                           cell_at(work, mover.column, place).result);
        return;
    }
    i64 output = cursor_at(work, round, top, mover.place).output;
    if (is_dense(work)) {
        JF_FOR(k, SHARE) {
            const jf_result result = dense_cell(k).result;
            if (k * JF_BLOCK_SIZE < mover.end - mover.place)
                write_to_sink(work, output + k * JF_BLOCK_SIZE, result);
        }
        return;
    }
    const i64 step = step_of_movers(work) * work.positions.axes[0].strides[JF_INPUT_COUNT];
    _Pragma("unroll 8") for (int place = mover.place; place < mover.end;
                             place += windows, output += step)
        write_to_sink(work, output, cell_at(work, mover.column, place).result);
}

/* The cells of a share in this thread's column, by their bytes into the stage. After `gap` of them
 * comes one of padding, so the rest count from `far`. */
struct Cells {
    u32 near, far;
    int gap;
};

/* Once the compiler has lost sight of how they are related, a cell costs it two instructions rather
 * than seven. */
JF_INLINE Cells cells_from(const Work &work, u32 start) {
    const u32 near = (u32)((char *)&cell_at(work, work.column, start) - (char *)stage.cells);
    Cells cells = {near, near + (u32)sizeof(Cell), (int)(SHARE - start % SHARE)};
    asm("" : "+r"(cells.near), "+r"(cells.far), "+r"(cells.gap));
    return cells;
}

/* If Aligned, the share is a window. */
template <bool Aligned>
JF_INLINE Cell &cell_of(const Cells &cells, int k) {
    return ((Cell *)((char *)stage.cells + (Aligned || k < cells.gap ? cells.near : cells.far)))[k];
}

template <bool Aligned>
JF_INLINE jf_element element_at(const Work &, const Round &, const Cells &cells, int k) {
    return element_of(cell_of<Aligned>(cells, k).element, 0);
}

/* A result that is not wanted goes to this window's padding, which spares a branch. */
template <bool Aligned>
JF_INLINE void put_result(const Work &work, const Round &, const Cells &cells, int k,
                          bool is_wanted, const jf_result &result) {
    Cell *padding = &cell_at(work, work.column, work.window * SHARE) + SHARE;
    (is_wanted ? &cell_of<Aligned>(cells, k) : padding)->result = result;
}

#else

JF_INLINE void fill_stage(const Work &, const Round &) {}
JF_INLINE void empty_stage(const Work &, const Round &) {}

/* Where a share starts. */
struct Cells {
    Cursor top;
    u32 start;
};

JF_INLINE Cells cells_from(const Work &work, u32 start) {
    return {top_of(work, work.column), start};
}

template <bool Aligned>
JF_INLINE jf_element element_at(const Work &work, const Round &round, const Cells &cells, int k) {
    return cursor_at(work, round, cells.top, cells.start + k).element;
}

template <bool Aligned>
JF_INLINE void put_result(const Work &work, const Round &round, const Cells &cells, int k, bool,
                          const jf_result &result) {
    write_anywhere(work, cursor_at(work, round, cells.top, cells.start + k).output, result);
}

#endif

/* Memory then stays busy while blocks wait for each other, and their loads take an even time. */
JF_INLINE void prefetch_ahead(const Work &work, const Round &round) {
    const jf_cut &cut = work.arguments.job.cut;
    const i64 start = round.start + work.arguments.prefetch_distance;
    if (start == round.start || start < 0 || start + round.length > cut.length)
        return;
    const jf_kernel_axis &axis = work.positions.axes[0];
    const jf_element first = step_along(top_of(work, 0).element, axis, cut.first + start);
#define JF_PREFETCH(index, type, components)                                                       \
    prefetch_into_l2(first.jf_input[index], (u32)(round.length * axis.strides[index]));
    JF_EACH_INPUT(JF_PREFETCH)
}

} // namespace jf_kernel
