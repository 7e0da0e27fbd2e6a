/* The built-in operators of templates/ops/builtins.jf, whose first lines tell how they are made. */
#ifndef JF_SPEC_BUILTINS_H
#define JF_SPEC_BUILTINS_H

#include "spec/record.h"
#include "spec/spec_file.h"
#include "spec/type.h"

/* They are read once, and last for the life of the process. */
jf_status jf_builtin_spec_file(const jf_spec_file **spec_file);

static inline bool jf_is_public_builtin(const jf_spec_text *spec_text) {
    return spec_text->name[0] != '_';
}

/* The whole spec of a built-in for such values, with all that it takes from others. */
jf_status jf_complete_builtin(const jf_spec_text *named, const jf_member *values,
                              jf_spec_text *whole);

#endif
