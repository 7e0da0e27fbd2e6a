/* The functions and constants that every snippet may name, as far as their types go.
 * templates/prelude/library.h defines them. */
#ifndef JF_SPEC_CODE_LIBRARY_H
#define JF_SPEC_CODE_LIBRARY_H

#include "spec/code/bounds.h"
#include "spec/lexer.h"

typedef enum jf_function_kind {
    JF_OF_ANY_NUMBER, /* the prelude's own, for integers and floats */
    JF_TEST_OF_FLOAT, /* the prelude's own, which gives a bool */
    JF_OF_FLOATS,     /* the prelude's own */
    JF_BINNING,       /* bin_of, of templates/prelude/bins.h */
    JF_FROM_SYSTEM,   /* of the system's math library */
    JF_OWN_MATH,      /* of templates/math, as the rest are */
    /* The translator puts a type before the arguments of these. It is: */
    JF_OF_BITS,   /* that of the first argument, an integer */
    JF_SCALING,   /* the float that the first argument is, or becomes */
    JF_FIXED_TYPE /* the function's `result` */
} jf_function_kind;

/* The parts of templates/math that a function needs. */
enum {
    JF_NEEDS_ROOTS = 1 << 0,
    JF_NEEDS_EXP = 1 << 1,
    JF_NEEDS_LOG = 1 << 2,
    JF_NEEDS_POW = 1 << 3,
    JF_NEEDS_SINE = 1 << 4,
    JF_NEEDS_FAST = 1 << 5,
    JF_NEEDS_BITS = 1 << 6
};

typedef struct jf_function {
    char name[16];
    jf_function_kind kind;
    size_t arity;
    unsigned needs;
    jf_type result; /* JF_TYPE_NONE where it follows from the arguments */
    bool is_f32;    /* it was named as C names its f32 form, such as sqrtf */
} jf_function;

static inline bool jf_takes_type(const jf_function *function) {
    return function->kind >= JF_OF_BITS;
}

/* Whether it also has C's name for its f32 form. */
static inline bool jf_has_f32_name(const jf_function *function) {
    return function->kind != JF_OF_ANY_NUMBER && function->kind != JF_BINNING &&
           !jf_takes_type(function);
}

/* False past the last. */
bool jf_library_function(size_t number, jf_function *function);

/* False if the library has none of that name. */
bool jf_find_function(const jf_token *name, jf_function *function);
bool jf_find_constant(const jf_token *name, jf_type t, jf_type *type, jf_bound *value);

/* JF_TYPE_NONE unless it is a name such as `f32`, `uint8_t` or `T_WIDE`. */
jf_type jf_find_type(const jf_token *name, const jf_variables *variables);

#endif
