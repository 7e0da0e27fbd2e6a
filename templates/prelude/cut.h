/* How a job's elements fall into groups. The library and its kernels compile this one file.
 *
 * The elements form `column_count` columns of `length` positions, and a cut divides every column
 * into the same segments. Segment s of column c is one group; its output is s * column_count +
 * c. */
#ifndef JF_TEMPLATES_PRELUDE_CUT_H
#define JF_TEMPLATES_PRELUDE_CUT_H

/* What is added to the `i`, `j` and `g` of one segment's elements. */
typedef struct jf_shift {
    long long i, j, g;
} jf_shift;

typedef struct jf_cut {
    long long length;
    long long segment_count;
    long long column_count;

    /* Segments are `every` long but for a short last one, unless `offset_size` is 4 or 8. Then
     * segment s runs from offsets[s] to offsets[s + 1], which are signed. */
    long long every;
    const void *offsets;
    int offset_size;

    /* If `permutation_size` is 4 or 8, position p stands for the element at permutation[p], which
     * is unsigned. */
    int permutation_size;
    const void *permutation;
    long long index_period; /* if not 0, `i` is that element's index modulo this */

    /* Whether `i` counts from the start of each segment, rather than of the column. */
    int restarts_index;

    /* A cut may be of part of a job. Its position 0 is then the inputs' position `first`, and these
     * are added to the `i`, `j` and `g` that snippets see. */
    long long first;
    long long first_i, first_j, first_g;

    /* For partials, and otherwise null. The segments of a block are subtrees from all over a larger
     * array, and each has a shift. Accumulators may stand for groups of several lengths, and then
     * each column has its own. */
    const jf_shift *shifts;
    const long long *lengths;
} jf_cut;

static inline jf_shift jf_shift_of(const jf_cut *cut, long long segment) {
    const jf_shift none = {0, 0, 0};
    return cut->shifts ? cut->shifts[segment] : none;
}

/* A job by keys has one segment, and each column has `group_count` groups of its own. Group k of
 * column c has the output c * group_count + k. */
typedef struct jf_keying {
    long long group_count;  /* 0 if there are no keys */
    long long first_column; /* is added to the `g` that a spec's `key` sees */

    /* The job's keys follow its inputs, as one more. A size of 0 means that the spec gives them. */
    int key_size, are_bools;
    /* Read as unsigned, a key below `limit` is a group, and one past `greatest` is negative. */
    unsigned long long limit, greatest;
    /* What any other key is added to and reported as; 0 if such keys are skipped. */
    unsigned long long fault;
} jf_keying;

/* A scan has an output for each element, which folds its group up to there. A cut of one segment
 * may carry on from `first_j` earlier elements, a multiple of a power of two no less than its
 * length. Their subtrees are the carries: row b has that of length 2^b, for each bit b of
 * `first_j`. */
typedef struct jf_scanning {
    int is_on, is_exclusive, is_reversed;
    int leaves_carry; /* for the next cut; this one's length is then a power of two */
    /* What is reported if an element is in no group; 0 if there is a result to give it. */
    unsigned long long ungrouped_fault;
} jf_scanning;

#endif
