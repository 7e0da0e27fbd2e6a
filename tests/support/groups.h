/* Jobs of many outputs, checked against the definition group by group.
 *
 * One family of specs serves: each component of the accumulator hashes x, y, i, j and g, with a
 * combine that neither commutes nor associates, and `finish` adds n and g. So a wrong element,
 * index, order, tree or place in the output changes a result. */
#ifndef JITFOLD_TESTS_GROUPS_H
#define JITFOLD_TESTS_GROUPS_H

#include "support/definition.h"

/* An element of a group: the bits of its x, its y, and its `i`. */
typedef struct member {
    uint64_t x;
    uint32_t y;
    int64_t i;
} member;

/* Gives the result of a group's members, which are in order, into zeroed memory. */
typedef void (*expectation)(const member *members, int64_t count, int64_t g, void *result);

typedef struct probe {
    jf_type type;      /* of x: an unsigned integer */
    size_t components; /* of x; 0 for a scalar */
    bool has_y;        /* a second input, of u8 */
    size_t width;      /* u32 components of the accumulator */
    bool is_padded;    /* with too many scalars for registers; it then takes no init */
    bool has_where, has_init;
    size_t block_size;
    bool hides_g; /* from the snippets, which frees the planner */
    bool hides_i;
    int64_t key_range; /* if not 0, the spec has a key, from -1 up to this; see key_for_probe */

    /* For a reducer of another family, with any type of x and no init. */
    expectation expect;
    uint8_t cleared_bits; /* in each byte of x, so that values tie */
} probe;

typedef enum site {
    DEVICE_SITE,
    PAGEABLE_SITE,
    PINNED_SITE,
    CALLBACK_SITE
} site;

/* An input's place in an array of random bytes. Strides count elements. */
typedef struct placement {
    int64_t strides[JF_MAX_DIMS];
    int64_t skipped; /* elements before the lowest that is used */
    site where;
} placement;

typedef struct grouped_job {
    size_t ndim;
    int64_t shape[JF_MAX_DIMS];
    placement inputs[3]; /* x, y, and any keys in the job */
    uint64_t axes;
    int64_t every;
    /* The offsets, one more than `count`, or a key for each row with `count` groups. */
    const int64_t *numbers;
    int64_t count;
    jf_grouping grouping;
    jf_type number_type;
    site numbers_site, output_site; /* keys can't come from a callback, and are then pageable */
    bool brings_workspace;
    /* Of a job by keys, along axes. Keys in the job are of `number_type`, and so many in a hundred
     * are the same. Some are negative or past the last group, and are skipped. */
    int skew;
    int64_t group_count;
    jf_scan scan; /* only for the family of hashes */
    bool reverses;
} grouped_job;

/* Parts of a JOB. */
#define SHAPE(...)                                                                                 \
    .ndim = COUNT_OF(((int64_t[]){__VA_ARGS__})), .shape = (int64_t[]) {                           \
        __VA_ARGS__                                                                                \
    }
#define AXES(mask) .grouping = JF_GROUPING_AXES, .axes = (mask)
#define EVERY(length) .grouping = JF_GROUPING_EVERY, .every = (length)
#define OFFSETS(array)                                                                             \
    .grouping = JF_GROUPING_OFFSETS, .offsets = on_device(array, sizeof(array)),                   \
    .offset_type = sizeof *(array) == 4 ? JF_TYPE_I32 : JF_TYPE_I64,                               \
    .segment_count = COUNT_OF(array) - 1
#define GROUPS(made) .grouping = JF_GROUPING_GROUPS, .groups = (made)

jf_reducer *reducer_for_probe(const probe *spec);

/* The `key` of such a probe, or NULL. */
const char *key_for_probe(const probe *spec);

/* Gives the inputs row-major strides with no gaps. */
void pack_inputs(grouped_job *job);

/* Fails unless every output has the definition's bits, and nothing after them is written. Returns
 * the name of the kernel that was planned. */
const char *check_grouped(jf_reducer *reducer, const probe *spec, const grouped_job *job,
                          uint64_t seed);

/* The elements that an input's array needs before its first one, and from there on. */
typedef struct reach {
    int64_t below, above;
} reach;
reach reach_of(const grouped_job *job, const placement *place);

/* These last until the end of the test. The first gives NULL for a callback. */
void *put_at(site where, void *bytes, size_t size);
void *integers_as(jf_type type, const int64_t *values, int64_t count);
jf_groups *groups_for(const void *keys, jf_type type, int64_t count, int64_t group_count);

#endif
