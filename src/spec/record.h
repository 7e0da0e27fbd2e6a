/* Field lists, such as "f32 best, i64 at", laid out as the same C struct would be. */
#ifndef JF_SPEC_RECORD_H
#define JF_SPEC_RECORD_H

#include "spec/lexer.h"
#include "spec/type.h"

typedef struct jf_member {
    const char *name;
    jf_type type;
    size_t length; /* of an array, else 0 */
    bool is_pointer;
    bool is_untyped; /* an input whose type is its data's, with not even a T written */
    bool is_complex; /* an array of real and imaginary parts, by turns */
    size_t offset;
} jf_member;

/* Starts zeroed, as a struct with no members. */
typedef struct jf_record {
    jf_member *members;
    size_t count;
    size_t size;
    size_t alignment;
    bool is_scalar; /* a bare type: it has one member, but snippets see no struct around it */
} jf_record;

size_t jf_member_components(const jf_member *member);
/* As users know it: c64 where its components are f32 and it is complex. */
jf_type jf_declared_type(const jf_member *member);
size_t jf_member_size(const jf_member *member);
size_t jf_record_components(const jf_record *record);
bool jf_record_has_untyped(const jf_record *inputs);

const jf_member *jf_record_find(const jf_record *record, const char *name);
const jf_member *jf_record_find_token(const jf_record *record, const jf_token *name);

/* Appends a member, and works out its offset. */
jf_status jf_record_add(jf_arena *arena, jf_record *record, jf_member member);
jf_status jf_record_scalar(jf_arena *arena, jf_type type, jf_record *record);

typedef enum jf_record_use {
    JF_DECLARES_INPUTS,     /* "f16 x, T y, z": a type may be left out, and is then JF_TYPE_NONE */
    JF_DECLARES_TYPES,      /* "f16, i64": no names */
    JF_DECLARES_PARAMS,     /* may hold pointers */
    JF_DECLARES_COMPONENTS, /* as the next, but a bare type may have a length: "f64[3]" */
    JF_DECLARES_VALUE       /* an accumulator or a result: a field list, or a bare type */
} jf_record_use;

/* With JF_DECLARES_INPUTS and no `variables`, T too reads as JF_TYPE_NONE. */
jf_status jf_record_parse(jf_arena *arena, const jf_source_text *source_text, jf_record_use use,
                          const jf_variables *variables, jf_record *record);

#endif
