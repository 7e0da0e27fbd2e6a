/* A spec text is a spec as the user wrote it, from a jf_spec or from a .jf file: text, not yet
 * read. */
#ifndef JF_SPEC_SPEC_TEXT_H
#define JF_SPEC_SPEC_TEXT_H

#include "base/arena.h"
#include "spec/source_text.h"

typedef enum jf_spec_field {
    JF_SPEC_INPUTS,
    JF_SPEC_PARAMS,
    JF_SPEC_WHERE,
    JF_SPEC_KEY,
    JF_SPEC_MAP,
    JF_SPEC_OP,
    JF_SPEC_ACC,
    JF_SPEC_COMBINE,
    JF_SPEC_EMPTY,
    JF_SPEC_FINISH,
    JF_SPEC_OUT,
    JF_SPEC_PREAMBLE,
    JF_SPEC_ORDER,
    JF_SPEC_TYPES, /* this and the next describe the data, so a file has no such fields */
    JF_SPEC_DEFAULT_TYPE,
    JF_SPEC_FIELD_COUNT
} jf_spec_field;

extern const char *const jf_spec_field_names[JF_SPEC_FIELD_COUNT];

typedef struct jf_spec_text {
    const char *name;    /* of its section in a file, else NULL */
    const char *summary; /* the comment line above that section, else "" */
    const char *file;    /* that holds that section, else NULL */
    size_t line;         /* of its heading, counted from 0 */
    jf_source_text fields[JF_SPEC_FIELD_COUNT];
} jf_spec_text;

/* Copies the fields that `spec` gives over those of `spec text`. */
jf_status jf_spec_text_override(jf_arena *arena, const jf_spec *spec, jf_spec_text *spec_text);

/* Makes this thread's error name the spec text's file and line, unless it points into that file. */
void jf_spec_text_claim_error(const jf_spec_text *spec_text);

#endif
