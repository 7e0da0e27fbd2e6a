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
    JF_FROM_SYSTEM    /* of the system's math library */
} jf_function_kind;

typedef struct jf_function {
    char name[16];
    jf_function_kind kind;
    size_t arity;
    bool is_f32; /* it was named as C names its f32 form, such as sqrtf */
} jf_function;

/* False past the last. */
bool jf_library_function(size_t number, jf_function *function);

/* False if the library has none of that name. */
bool jf_find_function(const jf_token *name, jf_function *function);
bool jf_find_constant(const jf_token *name, jf_type t, jf_type *type, jf_bound *value);

/* JF_TYPE_NONE unless it is a name such as `f32`, `uint8_t` or `T_WIDE`. */
jf_type jf_find_type(const jf_token *name, const jf_variables *variables);

#endif
