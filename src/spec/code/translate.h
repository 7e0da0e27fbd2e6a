/* Turns the user's code into the C that the compilers get.
 *
 * The two are the same but where C would give a wrong number, or one that depends on the device.
 * With `x` an i32 that has no declared type, `i64 k` a param and `t` an array of 8:
 *
 *     x * x      (i64)(x) * (i64)(x)          the true value needs 64 bits
 *     x / 2      (f64)(x) / 2                 true division
 *     i / k      jf_divide_i64(.., i, k)      a zero is an error of the job
 *     t[x]       t[jf_index(.., (x), 8)]      and so is a bad index
 *     t[x & 7]   t[x & 7]                     which this can't be
 *
 * On the way, slips such as `1 < x < 3` are refused. Unknown names and syntax errors are left for
 * the compiler to explain. */
#ifndef JF_SPEC_CODE_TRANSLATE_H
#define JF_SPEC_CODE_TRANSLATE_H

#include "spec/code/bounds.h"
#include "spec/program.h"

/* What a snippet gives to one field of its result. */
typedef struct jf_yield {
    jf_bounds bounds; /* of the integers */
    bool has_floats, has_integers;
    bool has_f64;        /* among the floats */
    bool needs_f64;      /* and one comes of a written number that an f32 can't hold */
    bool is_untyped;     /* an integer comes from an input with no declared type */
    jf_type long_type;   /* i64 or u64, if an integer has that type */
    bool has_arithmetic; /* in the first yield: it adds, subtracts, multiplies or shifts such
                            integers */
} jf_yield;

/* Finds what a snippet of the user's gives, so that its result's types can be chosen to hold that.
 * `yields` starts zeroed, and has one for each field. */
jf_status jf_try_snippet(const jf_program *program, const jf_snippet *snippet, jf_yield *yields);

/* Sets the translation of all the program's code, `may_fault`, `departs_from_c` and `sees_g`. */
jf_status jf_translate_program(jf_program *program);

#endif
