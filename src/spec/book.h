/* A book is a .jf file: named specs, each a `[name]` line and then `key = value` lines. An indented
 * line continues the value above, and `#` in column 1 starts a comment. */
#ifndef JF_SPEC_BOOK_H
#define JF_SPEC_BOOK_H

#include "spec/draft.h"

typedef struct jf_book {
    const char *file;
    jf_draft *drafts;
    size_t count;
} jf_book;

jf_status jf_book_read(jf_arena *arena, const char *path, jf_book *book);
jf_status jf_book_parse(jf_arena *arena, const char *file, const char *bytes, size_t length,
                        jf_book *book);

/* NULL if there is none of that name. */
const jf_draft *jf_book_find(const jf_book *book, const char *name, size_t length);

/* The spec called `name` or, if that is NULL, the only one. */
jf_status jf_book_choose(const jf_book *book, const char *name, jf_draft *draft);

#endif
