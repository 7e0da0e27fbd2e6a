#include "api/check/samples.h"

#include <math.h>
#include <string.h>

jf_sampler jf_sampler_for(const jf_program *program) {
    jf_sampler sampler = {.state = 1, .literal_count = 1};
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++)
        for (const jf_token *token = code->first; token < code->end; token++)
            if (token->kind == JF_TOKEN_QUOTED && sampler.literal_count < sizeof sampler.literals)
                sampler.literals[sampler.literal_count++] = token->start[1];
    return sampler;
}

int64_t jf_sample_below(jf_sampler *sampler, int64_t bound) {
    sampler->state = sampler->state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(sampler->state >> 33) % bound;
}

static double draw(jf_sampler *sampler, jf_flavour flavour, bool is_float) {
    switch (flavour) {
    case JF_SIGNED:
        return (double)jf_sample_below(sampler, 19) - 9;
    case JF_LARGER:
        return (double)jf_sample_below(sampler, 2001) - 1000;
    case JF_LITERALS:
        return sampler->literals[jf_sample_below(sampler, (int64_t)sampler->literal_count)];
    case JF_ZEROS:
        return jf_sample_below(sampler, 2) == 0 ? 0.0 : -0.0;
    default:
        return flavour == JF_FRACTIONS && is_float
                   ? ((double)jf_sample_below(sampler, 1999) - 999) / 1000
                   : (double)jf_sample_below(sampler, 10);
    }
}

/* Every sample is zero or a normal f16, so dropping low bits is all that narrowing takes. */
static uint64_t bits_of(double value, jf_type type) {
    const float narrow = (float)value;
    uint64_t wide_bits = 0;
    uint32_t bits = 0;
    memcpy(&wide_bits, &value, sizeof value);
    memcpy(&bits, &narrow, sizeof narrow);
    switch (type) {
    case JF_TYPE_F64:
        return wide_bits;
    case JF_TYPE_F32:
        return bits;
    case JF_TYPE_BF16:
        return bits >> 16;
    case JF_TYPE_F16:
        return (bits >> 16 & 0x8000) | (value == 0 ? 0 : ((bits & 0x7fffffff) >> 13) - (112 << 10));
    case JF_TYPE_F8E5M2:
        return bits_of(value, JF_TYPE_F16) >> 8;
    case JF_TYPE_F8E4M3: /* any pattern but NaN's */
        return (bits >> 24 & 0x80) | (bits_of(value, JF_TYPE_F16) >> 8 & 0x7e);
    case JF_TYPE_BOOL:
        return (uint64_t)(int64_t)value % 2;
    default:
        return (uint64_t)(int64_t)(jf_type_is_signed(type) ? value : fabs(value));
    }
}

void jf_sample(jf_sampler *sampler, jf_flavour flavour, jf_type type, size_t count, void *scalars) {
    for (size_t k = 0; k < count; k++) {
        const uint64_t bits = bits_of(draw(sampler, flavour, jf_type_is_float(type)), type);
        memcpy((char *)scalars + k * jf_type_size(type), &bits, jf_type_size(type));
    }
}
