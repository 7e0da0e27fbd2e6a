#include "kernel/entries.h"

#include "base/numbers.h"
#include "spec/traits.h"

enum {
    WORD = sizeof(uint32_t),
    LARGEST_SWAP = sizeof(uint64_t),
    MOST_LIGHT_WORDS = 4
};

static size_t words_of(const jf_operator *op) {
    return jf_round_up(op->acc.size, WORD) / WORD;
}

/* In words. Two are swapped as one u64, whatever their fields. */
static size_t alignment_of(const jf_operator *op) {
    return words_of(op) == 2 || op->acc.alignment > WORD ? 2 : 1;
}

static bool has_cell(const jf_program *program, size_t index) {
    const jf_operator *op = &program->operators[index];
    return op->owner == index && jf_law_of(program, op) != JF_LAW_COUNTS;
}

/* The word after the cells of the first `count` operators. */
static size_t end_of_cells(const jf_program *program, size_t count) {
    size_t end = 0;
    for (size_t k = 0; k < count; k++) {
        const jf_operator *op = &program->operators[k];
        if (has_cell(program, k))
            end = jf_round_up(end, alignment_of(op)) + op->copies * words_of(op);
    }
    return end;
}

/* A count also spares the lock of an entry that got no element. */
jf_entry_shape jf_shape_entry(const jf_program *program) {
    jf_entry_shape shape = {.lock_at = end_of_cells(program, program->operator_count)};
    size_t alignment = 1;
    for (size_t k = 0; k < program->operator_count; k++) {
        const jf_operator *op = &program->operators[k];
        const bool sums_exactly = jf_law_of(program, op) == JF_LAW_EXACT_SUM;
        shape.sums_exactly |= sums_exactly;
        shape.locks |= !sums_exactly && op->acc.size > LARGEST_SWAP;
        alignment = JF_MAX(alignment, alignment_of(op));
    }
    shape.counts = shape.locks || jf_program_may_read_n(program) || jf_program_has_holes(program) ||
                   jf_snippet_is_given(&program->empty);
    shape.shared_count_at = shape.lock_at + shape.locks;
    shape.shared_words = jf_round_up(shape.shared_count_at + shape.counts, alignment);
    shape.count_at = jf_round_up(shape.shared_count_at, 2);
    shape.words = shape.counts ? shape.count_at + 2 : shape.shared_words;
    shape.is_light = !shape.locks && shape.shared_words <= MOST_LIGHT_WORDS;
    return shape;
}

static void put_cell(jf_text *source, const jf_program *program, size_t index) {
    const jf_operator *op = &program->operators[index];
    const jf_law law = jf_law_of(program, op);
    const size_t first = jf_round_up(end_of_cells(program, index), alignment_of(op));
    if (law == JF_LAW_EXACT_SUM)
        jf_text_printf(source, " JF_SUM_X(%zu, %zu, %zu, %zu)", index, op->copies, first,
                       words_of(op));
    else
        jf_text_printf(source, " JF_X(%zu, %zu, %s, %zu, %zu)", index, op->copies,
                       law == JF_LAW_ADDS       ? "ADDS"
                       : law == JF_LAW_BY_INDEX ? "BY_INDEX"
                                                : "COMMUTES",
                       first, words_of(op));
}

void jf_put_entry(jf_text *source, const jf_program *program) {
    const jf_entry_shape shape = jf_shape_entry(program);
    jf_text_printf(source,
                   "#define JF_ENTRY_WORDS %zu\n#define JF_SHARED_ENTRY_WORDS %zu\n"
                   "#define JF_LOCKS %d\n#define JF_LOCK_AT %zu\n"
                   "#define JF_COUNTS %d\n#define JF_COUNT_AT %zu\n#define JF_SHARED_COUNT_AT %zu\n"
                   "#define JF_ENTRY_IS_LIGHT %d\n#define JF_EACH_CELL(JF_X, JF_SUM_X)",
                   shape.words, shape.shared_words, shape.locks, shape.lock_at, shape.counts,
                   shape.count_at, shape.shared_count_at, shape.is_light);
    for (size_t k = 0; k < program->operator_count; k++)
        if (has_cell(program, k))
            put_cell(source, program, k);
    jf_text_put(source, "\n");
}
