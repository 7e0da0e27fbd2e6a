/* A spec file is a .jf file: named specs, each a `[name]` line and then `key = value` lines. An
 * indented line continues the value above, and `#` in column 1 starts a comment. */
#ifndef JF_SPEC_SPEC_FILE_H
#define JF_SPEC_SPEC_FILE_H

#include "spec/spec_text.h"

typedef struct jf_spec_file {
    const char *file;
    jf_spec_text *spec_texts;
    size_t count;
} jf_spec_file;

jf_status jf_spec_file_read(jf_arena *arena, const char *path, jf_spec_file *spec_file);
jf_status jf_spec_file_parse(jf_arena *arena, const char *file, const char *bytes, size_t length,
                             jf_spec_file *spec_file);

/* NULL if there is none of that name. */
const jf_spec_text *jf_spec_file_find(const jf_spec_file *spec_file, const char *name,
                                      size_t length);

/* The spec called `name` or, if that is NULL, the only one. */
jf_status jf_spec_file_choose(const jf_spec_file *spec_file, const char *name,
                              jf_spec_text *spec_text);

#endif
