/* Hashes that tell whether two partials belong together. They are stored in exported partials, so
 * what they cover must never change: it is the user's own spec, and none of the generated code. */
#ifndef JF_SPEC_IDENTITY_H
#define JF_SPEC_IDENTITY_H

#include "base/hash.h"
#include "spec/program.h"

typedef struct jf_identity {
    jf_hash spec, params;
} jf_identity;

/* Spacing, comments, a spec's name and `order` don't count; nor do padding and pointers in
 * params. */
jf_status jf_identify(const jf_program *program, const void *params, jf_identity *identity);

#endif
