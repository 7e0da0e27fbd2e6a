/* The built-in operators of templates/ops/builtins.jf, whose first lines tell how they are made. */
#ifndef JF_SPEC_BUILTINS_H
#define JF_SPEC_BUILTINS_H

#include "spec/book.h"
#include "spec/type.h"

/* They are read once, and last for the life of the process. */
jf_status jf_builtin_book(const jf_book **book);

static inline bool jf_is_public_builtin(const jf_draft *draft) {
    return draft->name[0] != '_';
}

/* The whole spec of a built-in for values of type `t`, with all that it takes from others. */
jf_status jf_complete_builtin(const jf_draft *named, jf_type t, jf_draft *whole);

#endif
