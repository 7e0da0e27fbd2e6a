#include "codegen/tuning.h"

#include "base/numbers.h"

const char *const jf_kernel_names[JF_KERNEL_KIND_COUNT] = {"tiles", "rows", "rows-strided"};

enum {
    VECTOR_BYTES = 16,
    /* More than this and loads in flight crowd the accumulators out of the registers. */
    MOST_LOADED_BYTES = 128,
    /* Unrolled code, and so compile time, grows with elements times accumulator size. */
    MOST_UNROLLED_BYTES = 2048,
    /* A narrow accumulator lives in registers, each scalar in its own. */
    WIDEST_NARROW = 64,
    MOST_NARROW_LEAVES = 16,
    /* A strided tile is gathered and then folded, so it should fit a core's first cache. */
    CPU_TILE_BYTES = 16 << 10,
    SHORTEST_CPU_TILE = 512
};

/* The first row that fits the accumulator serves. Measured on an H100; docs/performance.md.
 * Memory is fastest when many small blocks read it in address order, hence so many waves. The last
 * row, for all that is not unrolled, has few, or its partials would rival the input in size. */
static const struct {
    size_t largest_acc;
    int rows, block_size, waves, span_depth;
} table[] = {
    {8, 4, 512, 1024, 20},
    {WIDEST_NARROW, 8, 512, 256, 12},
    {SIZE_MAX, 1, 128, 2, 6},
};

jf_tuning jf_tune(const jf_program *program) {
    size_t widest = program->inputs.count > 0 ? 0 : sizeof(int32_t);
    size_t element_size = 0;
    for (size_t k = 0; k < program->inputs.count; k++) {
        widest = JF_MAX(widest, jf_member_size(&program->inputs.members[k]));
        element_size += jf_member_size(&program->inputs.members[k]);
    }
    jf_leaf leaf;
    const bool is_wide =
        program->acc_size > WIDEST_NARROW || jf_program_leaf(program, MOST_NARROW_LEAVES, &leaf);
    const bool is_unrolled = !is_wide && element_size <= MOST_LOADED_BYTES;
    size_t row = 0;
    while ((is_unrolled ? program->acc_size : SIZE_MAX) > table[row].largest_acc)
        row++;

    jf_tuning tuning = {
        .is_wide = is_wide,
        .is_unrolled = is_unrolled,
        .vector = 1,
        .rows = table[row].rows,
        .span_depth = table[row].span_depth,
        .waves = table[row].waves,
        .block_size = table[row].block_size,
        .cpu_tile_length = (int)JF_MAX(
            jf_power_of_two_at_most((int64_t)(CPU_TILE_BYTES / JF_MAX(element_size, 2))),
            SHORTEST_CPU_TILE)};
    if (!is_unrolled)
        return tuning;

    tuning.vector = (int)jf_power_of_two_at_most((int64_t)(VECTOR_BYTES / JF_MAX(widest, 1)));
    const size_t loaded = (size_t)tuning.vector * element_size;
    const size_t unrolled = (size_t)tuning.vector * program->acc_size;
    while (tuning.rows > 1 && ((size_t)tuning.rows * loaded > MOST_LOADED_BYTES ||
                               (size_t)tuning.rows * unrolled > MOST_UNROLLED_BYTES))
        tuning.rows /= 2;
    return tuning;
}

size_t jf_vector_alignment(const jf_tuning *tuning, const jf_member *input) {
    const size_t bytes = (size_t)tuning->vector * jf_member_size(input);
    for (size_t word = VECTOR_BYTES; tuning->is_unrolled && word >= sizeof(int32_t); word /= 2)
        if (bytes % word == 0)
            return word;
    return jf_type_size(input->type);
}

bool jf_allows_atomic(const jf_program *program) {
    return program->is_any_order && program->acc_size <= JF_LARGEST_ATOMIC;
}
