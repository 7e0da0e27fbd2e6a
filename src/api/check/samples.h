/* Seeded random elements for jf_reducer_check. */
#ifndef JF_API_CHECK_SAMPLES_H
#define JF_API_CHECK_SAMPLES_H

#include "spec/program.h"

/* Plainest first, so that a counter-example is as easy to follow as can be. */
typedef enum jf_flavour {
    JF_DIGITS,    /* 0 to 9: many ties, and no rounding */
    JF_SIGNED,    /* -9 to 9 */
    JF_FRACTIONS, /* between -1 and 1 for floats; the digits again for integers */
    JF_LARGER,    /* -1000 to 1000, or what the type makes of that */
    JF_LITERALS,  /* the characters that the spec quotes, such as '(' */
    JF_ZEROS,     /* 0 and -0, which only an exact operator must tell apart */
    JF_FLAVOUR_COUNT
} jf_flavour;

typedef struct jf_sampler {
    uint64_t state;
    char literals[64];
    size_t literal_count;
} jf_sampler;

jf_sampler jf_sampler_for(const jf_program *program);

/* From 0 to `bound` - 1. */
int64_t jf_sample_below(jf_sampler *sampler, int64_t bound);

/* Fills `count` scalars of an input type. */
void jf_sample(jf_sampler *sampler, jf_flavour flavour, jf_type type, size_t count, void *scalars);

#endif
