/* Element types, their names, and the type variables that stand for them. */
#ifndef JF_SPEC_TYPE_H
#define JF_SPEC_TYPE_H

#include <stdbool.h>

#include "base/suggest.h"
#include "jitfold.h"

bool jf_type_is_float(jf_type type);
bool jf_type_is_signed(jf_type type);

/* Whether a float that is converted to it loses its fraction, and may be out of range. */
static inline bool jf_cuts_floats(jf_type type) {
    return type != JF_TYPE_BOOL && !jf_type_is_float(type);
}

/* The type that snippets see: f32 for narrower floats, otherwise the type itself. */
jf_type jf_type_seen(jf_type type);

/* Of the two parts of a complex type; any other is its own. Only these are the types of members. */
jf_type jf_type_of_parts(jf_type type);

/* Whether every value of `given` fits `holder`. f64 counts as holding any integer. */
bool jf_type_holds(jf_type holder, jf_type given);

/* Any spelling: "f32", "float", "float32", "unsigned int". JF_TYPE_NONE if it names no type. */
jf_type jf_type_named(const char *name);

/* Offers every spelling, and the type variables. */
void jf_type_suggest(jf_suggestion *suggestion);

typedef enum jf_variable {
    JF_VARIABLE_T,
    JF_VARIABLE_WIDE,     /* in which T is summed: i64 or u64 for integers */
    JF_VARIABLE_REAL,     /* in which T is averaged: f64 for integers */
    JF_VARIABLE_UNSIGNED, /* that holds the magnitude of any T */
    JF_VARIABLE_INTEGER,  /* T itself, but only if it is not a float */
    JF_VARIABLE_COUNT
} jf_variable;

/* What each variable stands for; JF_TYPE_NONE where it stands for nothing. */
typedef struct jf_variables {
    jf_type type[JF_VARIABLE_COUNT];
} jf_variables;

extern const char *const jf_variable_names[JF_VARIABLE_COUNT];

/* Without `widen`, which is for a type that the user chose, T_WIDE is T. */
jf_variables jf_variables_for(jf_type t, bool widen);

/* Collects types, to find one that holds them all. Starts zeroed. */
typedef struct jf_type_union {
    size_t float_size, signed_size, unsigned_size;
} jf_type_union;

void jf_type_union_add(jf_type_union *all, jf_type type);

/* At least i32, and f64 where floats meet 32- or 64-bit integers. JF_TYPE_NONE where u64 meets a
 * signed integer, since no type holds both. */
jf_type jf_type_union_holder(const jf_type_union *all);

#endif
