/* A spec text is a spec as the user wrote it, from a jf_spec or from a .jf file: text, not yet
 * read. */
#ifndef JF_SPEC_SPEC_TEXT_H
#define JF_SPEC_SPEC_TEXT_H

#include "base/arena.h"
#include "spec/source_text.h"

/* In the order of jf_spec's fields. */
typedef enum jf_key {
    JF_KEY_INPUTS,
    JF_KEY_PARAMS,
    JF_KEY_WHERE,
    JF_KEY_MAP,
    JF_KEY_OP,
    JF_KEY_ACC,
    JF_KEY_COMBINE,
    JF_KEY_EMPTY,
    JF_KEY_FINISH,
    JF_KEY_OUT,
    JF_KEY_PREAMBLE,
    JF_KEY_ORDER,
    JF_KEY_TYPES, /* this and the next describe the data, so a file has no such keys */
    JF_KEY_DEFAULT_TYPE,
    JF_KEY_COUNT
} jf_key;

extern const char *const jf_key_names[JF_KEY_COUNT];

typedef struct jf_spec_text {
    const char *name;    /* of its section in a file, else NULL */
    const char *summary; /* the comment line above that section, else "" */
    const char *file;    /* that holds that section, else NULL */
    size_t line;         /* of its heading, counted from 0 */
    jf_source_text fields[JF_KEY_COUNT];
} jf_spec_text;

/* Copies the fields that `spec` gives over those of `spec text`. */
jf_status jf_spec_text_override(jf_arena *arena, const jf_spec *spec, jf_spec_text *spec_text);

/* Makes this thread's error name the spec text's file and line, unless it points into that file. */
void jf_spec_text_claim_error(const jf_spec_text *spec_text);

#endif
