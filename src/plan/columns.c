/* Shapes the steps of templates/cuda/columns.cu. */
#include "plan/planner.h"

/* Measured on an H100; docs/performance.md. */
enum {
    /* Rounds of loads for each warp that make its start and its joins cheap beside them. */
    GOOD_ROUNDS = 8,
    GOOD_PARTIAL_ROUNDS = 4,
    /* Where lanes go down, every round ends in joins anyway, and short spans keep the grid's loads
     * in address order. */
    NARROW_ROUNDS = 2,
    SHORTEST_TILE_SHIFT = 5,
    /* Spans stay short while the grid is less than this many times what the GPU holds. */
    LEAST_WAVES = 4,
    /* Tiles take unequal times, and a block holds its place until its last is done. */
    TILES_BLOCK_SIZE = 128,
    /* A tile counts its segments in 16 bits. */
    LONGEST_TILE_SHIFT = 14
};

/* All as powers of two: a team's lanes across, its lanes down, its warps, and the rows for each. */
typedef struct team {
    int across, down, warps, span;
} team;

static int64_t vector_count(const jf_planner *planner) {
    return planner->cut.column_count / planner->geometry->vector;
}

/* The shortest piece within the limit on scratch, where pieces of 1 would need `scratch` bytes. */
static int shortest_piece_shift(const jf_planner *planner, double scratch) {
    const jf_cut *cut = &planner->cut;
    const double input = jf_input_bytes(cut, JF_MAX(planner->tuning->element_size, 1)) +
                         (double)cut->segment_count * cut->offset_size;
    return jf_log2_up((int64_t)(scratch / (input / JF_SCRATCH_DIVISOR + JF_FREE_SCRATCH)) + 1);
}

/* With pieces of 1. Later rounds, and segments' short last pieces, at most double the first
 * round's. */
static double partial_bytes(const jf_cut *cut, size_t acc_size) {
    return 2 * (double)cut->length * (double)cut->column_count * (double)acc_size;
}

/* A warp has as many lanes across as there are adjacent vectors, and as it has shared memory
 * for. */
static int widest_shift(const jf_planner *planner) {
    const jf_layout *columns = &planner->plan->problem.columns;
    const int64_t adjacent = jf_reads_elements(planner) ? columns->extents[columns->ndim - 1]
                                                        : planner->cut.column_count;
    const int widest =
        jf_widest_team(planner->tuning, planner->variant.kind, planner->occupancy.block_size);
    return jf_log2_up(JF_MIN(adjacent / planner->geometry->vector, widest));
}

/* The rounds of loads in a warp's span, as a power of two. A small input gets fewer than is good,
 * so that its warps still fill the GPU. */
static int rounds_shift(const jf_planner *planner, bool is_narrow) {
    if (!jf_reads_elements(planner))
        return jf_log2(is_narrow ? NARROW_ROUNDS : GOOD_PARTIAL_ROUNDS);
    const double full = (double)LEAST_WAVES * (double)planner->resident_blocks *
                        planner->occupancy.block_size * planner->geometry->loads;
    const double rounds = (double)planner->cut.length * (double)vector_count(planner) / full;
    return jf_log2((uint64_t)JF_MIN(rounds, is_narrow ? NARROW_ROUNDS : GOOD_ROUNDS));
}

/* A team is as many warps as the run has good spans for. Its piece then grows, if need be, to keep
 * the scratch small; later steps leave too little to matter. */
static team shape_team(const jf_planner *planner) {
    const int whole = jf_log2_up(planner->runs.every);
    const int loads = jf_reads_elements(planner) ? jf_log2((uint64_t)planner->geometry->loads) : 0;
    const double scratch = partial_bytes(&planner->cut, planner->tuning->acc_size);
    const int shortest =
        jf_reads_elements(planner) ? JF_MIN(shortest_piece_shift(planner, scratch), whole) : 0;
    team shape = {.across = widest_shift(planner)};
    shape.down = JF_WARP_SHIFT - shape.across;

    const int round = loads + shape.down;
    const int span = round + rounds_shift(planner, shape.down > 0);
    const int most_warps = jf_log2((uint64_t)planner->occupancy.block_size) - JF_WARP_SHIFT;
    shape.warps = JF_MAX(JF_MIN(most_warps, whole - span), 0);
    shape.span =
        JF_MIN(JF_MAX(span, shortest - shape.warps), round + planner->geometry->span_depth);
    /* In a team of one warp, a short run or the end of a strip would leave lanes idle. Then each
     * lane is a team by itself. */
    if (shape.warps == 0 && (shape.down == 0 || whole < round - 1))
        shape.across = shape.down = 0;
    return shape;
}

static jf_step *add_teams(jf_planner *planner, team shape, int64_t tasks, int block_size) {
    const int64_t strips = jf_divide_up(vector_count(planner), 1 << shape.across);
    const int64_t threads = tasks * strips << (shape.across + shape.down + shape.warps);
    jf_step *step = jf_add_step(planner, jf_divide_up(threads, block_size), block_size);
    jf_columns_arguments *arguments = &step->arguments.of_columns;
    arguments->strips = jf_divisor_of(strips);
    arguments->across_shift = shape.across;
    arguments->down_shift = shape.down;
    arguments->warps_shift = shape.warps;
    arguments->span_shift = shape.span;
    jf_summarise(planner, step, (int64_t)1 << (shape.warps + shape.span));
    return step;
}

static void plan_runs(jf_planner *planner) {
    const team shape = shape_team(planner);
    const int64_t piece_length = (int64_t)1 << (shape.warps + shape.span);
    jf_cut_into_pieces(planner, piece_length);
    add_teams(planner, shape, planner->cut.segment_count * planner->runs.pieces.value,
              planner->occupancy.block_size);
    jf_go_on_to_partials(planner, piece_length);
}

/* A warp folds a tile alone, so tiles are as short as the limit on scratch allows. That limit is
 * for scalars: held to it, a struct would leave the GPU with too few threads. */
static void plan_by_offsets(jf_planner *planner) {
    const jf_cut *cut = &planner->cut;
    const jf_tuning *tuning = planner->tuning;
    const size_t counted =
        tuning->is_narrow ? JF_MIN(tuning->acc_size, sizeof(double)) : tuning->acc_size;
    const double scratch = partial_bytes(cut, counted) +
                           ((double)cut->length + (double)cut->segment_count) * sizeof(jf_tile);
    const int longest = jf_log2((uint64_t)planner->geometry->loads) + planner->geometry->span_depth;
    const int shift = JF_MAX(shortest_piece_shift(planner, scratch), SHORTEST_TILE_SHIFT);
    team warp = {.across = widest_shift(planner),
                 .span = JF_MIN(shift, JF_MIN(longest, LONGEST_TILE_SHIFT))};
    warp.down = JF_WARP_SHIFT - warp.across;
    jf_tiling tiling = {.tile_shift = warp.span, .piece_shift = warp.span};
    jf_plan_tiling(planner, &tiling);
    const int block_size = JF_MIN(planner->occupancy.block_size, TILES_BLOCK_SIZE);
    jf_columns_arguments *arguments =
        &add_teams(planner, warp, tiling.count, block_size)->arguments.of_columns;
    arguments->tiling = tiling;
    arguments->runs = (jf_runs){
        .partials = tiling.partials, .piece_stride = cut->column_count, .column_stride = 1};
    jf_plan_joins(planner, &tiling);
}

void jf_plan_columns(jf_planner *planner) {
    if (planner->cut.offset_size != 0)
        plan_by_offsets(planner);
    else
        plan_runs(planner);
}
