/* A snippet is an expression, a brace list, or statements that set `r`. This finds which, and what
 * part of the text gives a value to what part of the target. */
#ifndef JF_SPEC_SNIPPET_H
#define JF_SPEC_SNIPPET_H

#include "spec/record.h"

/* The names that a snippet sees, besides the params. */
typedef enum jf_stage {
    JF_STAGE_MAP,     /* the inputs, i, j and g; for `where` too */
    JF_STAGE_COMBINE, /* a and b */
    JF_STAGE_EMPTY,   /* none */
    JF_STAGE_FINISH   /* a, g and n */
} jf_stage;

typedef struct jf_scope {
    jf_stage stage;
    const jf_record *params;
    const jf_record *inputs;  /* for JF_STAGE_MAP */
    const jf_record *operand; /* what a and b are, where they are seen */
    const jf_record *target;  /* what the snippet gives; may be the very same as `operand` */
    bool cuts_floats;         /* an integer of the target takes a float with no cast */
    bool divides_truly;       /* the spec has an input with no declared type, or no `inputs` */
    bool is_operand_untyped;  /* its type comes from such an input */
} jf_scope;

/* Whether the scope has a param or an input of this name. */
bool jf_scope_declares(const jf_scope *scope, const char *name);

/* The value at [begin, end) goes to `count` components of `member` from `first`, or to the whole
 * target if `member` is NULL. */
typedef struct jf_assignment {
    const jf_token *begin, *end;
    const jf_member *member;
    size_t first, count;
    bool is_array;       /* the value is an array, and is copied rather than repeated */
    size_t array_offset; /* from this component */
    jf_type cut_from;    /* the value's type, if it is a float and the member an integer */
} jf_assignment;

typedef struct jf_snippet {
    jf_tokens tokens; /* its source text has no text if the snippet is absent */
    jf_scope scope;
    bool is_default;    /* it stands in for one that the user left out */
    bool is_statements; /* and so has no assignments */
    jf_assignment *assignments;
    size_t assignment_count;
} jf_snippet;

static inline bool jf_snippet_is_given(const jf_snippet *snippet) {
    return snippet->tokens.source_text.text != NULL;
}

jf_status jf_snippet_parse(jf_arena *arena, const jf_source_text *source_text, jf_scope scope,
                           jf_snippet *snippet);

/* The one array that an operator folds by component may be read as `a[k]` in `finish`. */
bool jf_indexes_operand(const jf_snippet *snippet);

/* How many values the text gives by component: those of a brace list, or of an array input that
 * stands alone. 0 if it gives a scalar. */
size_t jf_count_components(const jf_tokens *tokens, const jf_record *inputs);

#endif
