/* The select kernel: top(k) and bottom(k), for any cut and layout. prelude/ranks.h has the terms.
 *
 * A block keeps candidates in shared memory, and a bar that at least k of them reach. It reads a
 * round of elements at a time, and few of them pass the bar. Until there is a bar each thread
 * offers only its best, so the first bar is about where that round's own k-th best is. The last
 * whole round goes first, or rising data would pass the bar every time.
 *
 * The positions are cut into windows. A segment that is longer than a window is long, and a first
 * launch selects from each part of one into a slot: slot 2w for the segment that covers the start
 * of window w, and slot 2w + 1 for one that starts within it. The last launch has a block for each
 * group, which selects from its elements or, if it is long, from its slots.
 *
 * Take top(32) of 32768, with 256 threads and rounds of 2048. The 256 best of round 15 are thinned
 * to some 40, and the worst of those is the bar. Some 40 of each later round pass it, until the
 * room of 512 is half full and is thinned again. Only the last few candidates are sorted. */
namespace jf_kernel {

__shared__ jf_candidate candidates[JF_MOST_CANDIDATES];
__shared__ int candidate_count;
__shared__ u64 kept_count;
__shared__ int tallies[JF_BLOCK_SIZE / JF_WARP_SIZE][JF_WARP_SIZE];

struct Work {
    const jf_select_arguments &arguments;
    const jf_params *params;
    const jf_kernel_layout &layout;
    i64 column, segment;
    i64 start, end; /* of the segment */
};

/* ---- Candidates ---- */

/* A bitonic sort, best first, which keeps k. Every thread must call, after a barrier. */
static __attribute__((noinline)) void sort_candidates(int count) {
    const int size = count > 1 ? 1 << (32 - __clz(count - 1)) : 1;
    for (int k = count + threadIdx.x; k < size; k += blockDim.x)
        candidates[k] = jf_no_candidate();
    __syncthreads();
    if (threadIdx.x == 0)
        candidate_count = at_most(count, JF_SELECTED);
    for (int run = 2; run <= size; run *= 2) {
        for (int distance = run / 2; distance > 0; distance /= 2) {
            JF_ROLLED
            for (int pair = threadIdx.x; pair < size / 2; pair += blockDim.x) {
                const int low = 2 * pair - (pair & (distance - 1));
                const jf_candidate one = candidates[low], other = candidates[low + distance];
                if (jf_beats(other, one) == ((low & run) == 0)) {
                    candidates[low] = other;
                    candidates[low + distance] = one;
                }
            }
            __syncthreads();
        }
    }
    __syncthreads();
}

/* Each lane tries one of 32 candidates as the bar, which costs far less than a sort. Gives how many
 * reach the highest bar that will do, or else `count`. Every thread must call, after a barrier. */
JF_INLINE int find_bar(int count, jf_candidate &bar) {
    const int warps = blockDim.x / JF_WARP_SIZE;
    const jf_candidate tried = candidates[lane() * count / JF_WARP_SIZE];
    int reaching = 0;
    for (int k = threadIdx.x / JF_WARP_SIZE; k < count; k += warps)
        reaching += !jf_beats(tried, candidates[k]);
    tallies[threadIdx.x / JF_WARP_SIZE][lane()] = reaching;
    __syncthreads();
    reaching = 0;
    JF_ROLLED
    for (int k = 0; k < warps; k++)
        reaching += tallies[k][lane()];
    int best = (reaching >= JF_SELECTED ? reaching : count) * JF_WARP_SIZE + lane();
    JF_UNROLL
    for (int distance = 1; distance < JF_WARP_SIZE; distance *= 2)
        best = at_most(best, __shfl_xor_sync(ALL_LANES, best, distance));
    bar = candidates[best % JF_WARP_SIZE * count / JF_WARP_SIZE];
    return best / JF_WARP_SIZE;
}

/* Leaves at least k candidates and at most `most`, and returns the worst of them. */
static __attribute__((noinline)) jf_candidate thin_candidates(int count, int most) {
    jf_candidate bar;
    if (find_bar(count, bar) > at_most(most, count - 1)) {
        sort_candidates(count);
        return candidates[JF_SELECTED - 1];
    }
    if (threadIdx.x == 0)
        candidate_count = 0;
    for (int first = 0; first < count; first += blockDim.x) {
        const int k = first + threadIdx.x;
        const jf_candidate own = k < count ? candidates[k] : jf_no_candidate();
        __syncthreads();
        if (!jf_beats(bar, own))
            candidates[atomicAdd(&candidate_count, 1)] = own;
    }
    __syncthreads();
    return bar;
}

struct Round {
    jf_candidate own[JF_LOADS];
};

JF_INLINE unsigned passing(const Round &round, jf_candidate bar) {
    jf_rank most = 0;
    JF_UNROLL
    for (int k = 0; k < JF_LOADS; k++)
        most = round.own[k].rank > most ? round.own[k].rank : most;
    unsigned bits = 0;
    if (most >= bar.rank) {
        JF_UNROLL
        for (int k = 0; k < JF_LOADS; k++)
            bits |= (unsigned)jf_beats(round.own[k], bar) << k;
    }
    return bits;
}

/* Returns the bit of the one that it took, of those that have a bit in `waiting`. */
JF_INLINE unsigned offer_best(const Round &round, unsigned waiting) {
    jf_candidate best = jf_no_candidate();
    unsigned taken = 0;
    JF_UNROLL
    for (int k = 0; k < JF_LOADS; k++) {
        if (waiting >> k & 1 && jf_beats(round.own[k], best)) {
            best = round.own[k];
            taken = 1u << k;
        }
    }
    candidates[atomicAdd(&candidate_count, 1)] = best;
    return taken;
}

/* Returns the bits of those that found room. The count may then be past the room. */
JF_INLINE unsigned offer_all(const Round &round, unsigned waiting, int room) {
    int place = atomicAdd(&candidate_count, __popc(waiting));
    unsigned taken = 0;
    JF_UNROLL
    for (int k = 0; k < JF_LOADS; k++) {
        if (waiting >> k & 1 && place < room) {
            candidates[place++] = round.own[k];
            taken |= 1u << k;
        }
    }
    return taken;
}

/* There is always room for one more from each thread. Returns whether any passed the bar. */
JF_INLINE bool offer_round(const Round &round, int room, jf_candidate &bar) {
    bool has_offered = false;
    for (unsigned waiting = passing(round, bar); __syncthreads_or(waiting); has_offered = true) {
        if (waiting != 0)
            waiting -=
                bar.tag == JF_NO_TAG ? offer_best(round, waiting) : offer_all(round, waiting, room);
        __syncthreads();
        if (candidate_count + (int)blockDim.x > room ||
            (bar.tag == JF_NO_TAG && candidate_count >= 2 * JF_SELECTED)) {
            bar = thin_candidates(at_most(candidate_count, room), room - blockDim.x);
            waiting &= passing(round, bar);
        }
    }
    return has_offered;
}

/* ---- From elements ---- */

JF_INLINE jf_indices indices_at(const Work &work, i64 position) {
    const jf_cut &cut = work.arguments.job.cut;
    const i64 j = position - work.start;
    return shifted(cut, work.segment,
                   indices_in_job(cut, cut.restarts_index ? j : index_seen_at(cut, position), j,
                                  work.segment * cut.column_count + work.column));
}

/* The positions from `own`, a block apart, and before `end`. */
JF_INLINE void load_elements(const Work &work, jf_element origin, i64 own, i64 end, Round &round) {
    const jf_cut &cut = work.arguments.job.cut;
    const int apart = blockDim.x;
    Elements<JF_LOADS> elements;
    if (work.arguments.is_packed && own + (JF_LOADS - 1) * apart < end) {
        const jf_element first = locate(origin, Packed{}, cut.first + own);
        const i64 j = own - work.start;
        const jf_indices at =
            shifted(cut, work.segment,
                    indices_in_job(cut, cut.restarts_index ? j : own, j,
                                   work.segment * cut.column_count + work.column));
        JF_UNROLL
        for (int k = 0; k < JF_LOADS; k++)
            copy_element(element_of(elements, k), locate(first, Packed{}, k * apart));
        JF_UNROLL
        for (int k = 0; k < JF_LOADS; k++)
            round.own[k] = jf_candidate_for(work.params, element_of(elements, k),
                                            {at.jf_i + k * apart, at.jf_j + k * apart, at.jf_g});
        return;
    }
    JF_UNROLL
    for (int k = 0; k < JF_LOADS; k++) {
        const i64 index = index_at(cut, smaller(own + k * apart, end - 1));
        copy_element(element_of(elements, k), locate(origin, work.layout, cut.first + index));
    }
    JF_UNROLL
    for (int k = 0; k < JF_LOADS; k++)
        round.own[k] = own + k * apart < end
                           ? jf_candidate_for(work.params, element_of(elements, k),
                                              indices_at(work, own + k * apart))
                           : jf_no_candidate();
}

/* Returns how many of this thread's elements `where` kept. */
JF_INLINE u64 select_elements(const Work &work, jf_element origin, i64 start, i64 end) {
    const int length = JF_LOADS * blockDim.x;
    const i64 last_whole = start + larger(((end - start) & -length) - length, 0);
    jf_candidate bar = jf_no_candidate();
    u64 kept = 0;
    for (i64 first = last_whole; first < end;) {
        Round round;
        load_elements(work, origin, first + threadIdx.x, end, round);
        JF_UNROLL
        for (int k = 0; k < JF_LOADS; k++)
            kept += round.own[k].tag != JF_NO_TAG;
        offer_round(round, work.arguments.room, bar);
        first = first + length < end ? first + length : start;
        if (first == last_whole)
            break;
    }
    return kept;
}

/* ---- From accumulators ---- */

/* Takes the best of each, then the second best, and so on, and stops once every one has failed. */
template <class Get>
JF_INLINE u64 select_accumulators(int room, unsigned count, Get get) {
    const unsigned length = JF_LOADS * blockDim.x, end = count * JF_SELECTED;
    jf_candidate bar = jf_no_candidate();
    for (unsigned first = 0, failed = 0; first < end && failed < count; first += length) {
        Round round;
        JF_UNROLL
        for (int k = 0; k < JF_LOADS; k++) {
            const unsigned item = first + k * blockDim.x + threadIdx.x;
            const jf_acc0 &list = get(item % count).part0;
            const unsigned place = at_most((int)(item / count), JF_SELECTED - 1);
            const jf_candidate found = jf_candidate_of(list.value[place], list.at[place]);
            round.own[k] = item < end && list.at[place] >= 0 ? found : jf_no_candidate();
        }
        failed = offer_round(round, room, bar) ? 0 : failed + length;
    }
    u64 kept = 0;
#if JF_HAS_WHERE
    for (unsigned k = threadIdx.x; k < count; k += blockDim.x)
        kept += get(k).kept;
#endif
    return kept;
}

/* ---- Writing ---- */

JF_INLINE void write_candidates(jf_value *values, i64 *indices) {
    for (int k = threadIdx.x; k < JF_SELECTED; k += blockDim.x) {
        const jf_candidate own = k < candidate_count ? candidates[k] : jf_no_candidate();
        values[k] = jf_value_of(own);
        indices[k] = jf_index_of(own);
    }
}

JF_INLINE void write_accumulator(jf_acc &acc) {
    write_candidates(acc.part0.value, acc.part0.at);
#if JF_HAS_WHERE
    if (threadIdx.x == 0)
        acc.kept = JF_COUNTS_KEPT ? kept_count : kept_count > 0;
#endif
}

JF_INLINE i64 group_length(const Work &work) {
    const i64 *lengths = work.arguments.job.cut.lengths;
    return lengths ? lengths[work.column] : work.end - work.start;
}

/* No thread could hold the whole list, so a `finish` reads it from the spare half of the room. */
JF_INLINE void write_group(const Work &work, const Conclusion &conclusion) {
    const jf_kernel_job &job = work.arguments.job;
    const i64 g = work.segment * job.cut.column_count + work.column;
    if (!job.finishes)
        return write_accumulator(((jf_acc *)job.sink)[g]);
#if JF_HAS_FINISH
    jf_folded &list = *(jf_folded *)(candidates + JF_MOST_CANDIDATES / 2);
    write_candidates(list.value, list.at);
    __syncthreads();
    const i64 count = JF_HAS_WHERE ? kept_count : group_length(work);
    if (threadIdx.x == 0)
        write_result(job, conclusion, jf_user_finish(work.params, list, count, job.cut.first_g + g),
                     g);
#else
#if JF_TAKES_FIELDS
    if (conclusion.shape.ndim > 0) {
        char *places[JF_FIELD_COUNT];
        find_fields(conclusion, job.cut.first_g + g, places);
        return write_candidates((jf_value *)places[0], (i64 *)places[1]);
    }
#endif
    jf_result &result = ((jf_result *)job.sink)[g];
    write_candidates(result.value, result.at);
    if (threadIdx.x == 0)
        jf_clear_gaps((char *)&result);
#endif
}

/* ---- Tasks ---- */

/* Offsets can't be trusted, and are clamped. */
JF_INLINE i64 start_of(const jf_cut &cut, i64 segment) {
    if (cut.offset_size != 0)
        return offset_of(cut, segment);
    return segment < cut.segment_count ? segment * cut.every : cut.length;
}

/* The last that starts at or before the position, or else the first. */
JF_INLINE i64 segment_at(const jf_cut &cut, i64 position) {
    i64 low = 0;
    for (i64 high = cut.segment_count - 1; low < high;) {
        const i64 middle = high - (high - low) / 2;
        if (start_of(cut, middle) <= position)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

JF_INLINE void enter_segment(Work &work, i64 segment) {
    const jf_cut &cut = work.arguments.job.cut;
    work.segment = segment;
    work.start = start_of(cut, segment);
    work.end = larger(start_of(cut, segment + 1), work.start);
    if (cut.offset_size != 0 && threadIdx.x == 0 && !work.arguments.fills_slots &&
        (stored_offset(cut, segment) != work.start || stored_offset(cut, segment + 1) != work.end))
        *work.arguments.tiling.fault = segment + 1;
}

JF_INLINE bool is_long(const Work &work) {
    return work.end - work.start > (i64)1 << work.arguments.window_shift;
}

JF_INLINE jf_acc &slot_at(const Work &work, i64 slot) {
    return (
        (jf_acc *)work.arguments.runs.partials)[slot * work.arguments.columns.value + work.column];
}

/* Finds the positions for a slot. False if no long segment has any. */
JF_INLINE bool enter_slot(Work &work, i64 slot, i64 &start, i64 &end) {
    const jf_select_arguments &arguments = work.arguments;
    const bool is_second = slot & (arguments.slots_per_window - 1);
    start = slot / arguments.slots_per_window << arguments.window_shift;
    end = smaller(start + ((i64)1 << arguments.window_shift), arguments.job.cut.length);
    enter_segment(work, segment_at(arguments.job.cut, is_second ? end - 1 : start));
    const bool is_there = is_long(work) && (work.start > start) == is_second;
    start = larger(start, work.start);
    end = smaller(end, work.end);
    return is_there && start < end;
}

/* Of the job's accumulators if it has any, and otherwise of a long segment's slots. */
JF_INLINE u64 select_lists(const Work &work) {
    const jf_select_arguments &arguments = work.arguments;
    const jf_acc *given = (const jf_acc *)arguments.runs.accumulators;
    const int shift = arguments.window_shift;
    const i64 window = work.start >> shift;
    const i64 count = group_length(work) == 0 ? 0
                      : given                 ? arguments.runs.length
                                              : ((work.end - 1) >> shift) - window + 1;
    return select_accumulators(arguments.room, count, [&](unsigned k) -> const jf_acc & {
        if (given)
            return given[k * arguments.columns.value + work.column];
        return slot_at(work, (window + k) * arguments.slots_per_window +
                                 (k == 0 && work.start != window << shift));
    });
}

JF_INLINE void run_task(Work &work, i64 number, const jf_kernel_layout &columns,
                        const Conclusion &conclusion) {
    const jf_select_arguments &arguments = work.arguments;
    i64 start, end;
    if (!arguments.fills_slots) {
        enter_segment(work, number);
        start = work.start;
        end = work.end;
    } else if (!enter_slot(work, number, start, end)) {
        return;
    }
    __syncthreads();
    if (threadIdx.x == 0)
        kept_count = candidate_count = 0;
    __syncthreads();
    const u64 kept =
        arguments.runs.accumulators || (!arguments.fills_slots && is_long(work))
            ? select_lists(work)
            : select_elements(work, locate(origin_of(arguments.job), columns, work.column), start,
                              end);
    if (JF_HAS_WHERE && kept > 0)
        atomicAdd(&kept_count, kept);
    __syncthreads();
    if (candidate_count > JF_WARP_SIZE && candidate_count >= 2 * JF_SELECTED)
        thin_candidates(candidate_count, arguments.room);
    sort_candidates(candidate_count);
    if (arguments.fills_slots)
        write_accumulator(slot_at(work, number));
    else
        write_group(work, conclusion);
}

extern "C" __global__ void __launch_bounds__(JF_BLOCK_SIZE, LEAST_BLOCKS)
    jf_main(JF_ARGUMENT jf_select_arguments arguments, JF_ARGUMENT jf_params params,
            JF_ARGUMENT Conclusion conclusion, JF_ARGUMENT jf_kernel_layout positions,
            JF_ARGUMENT jf_kernel_layout columns) {
    await_previous_launch();
    admit_next_launch();
    JF_ROLLED
    for (i64 task = blockIdx.x; task < arguments.task_count; task += gridDim.x) {
        const i64 number = quotient(task, arguments.columns);
        Work work = {arguments, &params, positions, task - number * arguments.columns.value};
        run_task(work, number, columns, conclusion);
    }
}

} // namespace jf_kernel
