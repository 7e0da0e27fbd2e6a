/* A program is a spec that has been read and checked, with every type known. All specs take one
 * shape: elements pass `where`, may get a `key`, become values by `map`, and are folded by each
 * operator; the operators' results then pass `finish`. A spec with its own `combine` has a single
 * operator, which reads the inputs itself. */
#ifndef JF_SPEC_PROGRAM_H
#define JF_SPEC_PROGRAM_H

#include "spec/snippet.h"
#include "spec/spec_file.h"

enum {
    JF_MAX_OPERATORS = 64,
    JF_MOST_SELECTED = 1024,
    /* Of all the operators together, less what `where` adds. A built-in's may be twice its
     * result. */
    JF_MAX_ACC_SIZE = 2 * JF_MAX_RECORD_SIZE
};

typedef struct jf_operator {
    const char *name;
    bool is_builtin;
    bool is_said_exact; /* by an `order`: its own, or the program's */
    bool reads_inputs;  /* by position, rather than the values that `map` gives */
    bool takes_complex; /* each of those values is complex, and it takes both parts */
    size_t copies;      /* one for each of those values */
    size_t offset;      /* of the first copy, in the program's accumulator */
    /* The index of the operator whose accumulator it finishes: its own, but that `std` shares the
     * one of a `var` before it. */
    size_t owner;
    bool maps_init; /* it takes an `init` as an element, since its accumulator is not its result */
    jf_record inputs, params, acc;
    jf_record declared_out;
    const jf_record *out; /* `declared_out`, or `acc` if that is empty */
    jf_tokens preamble;
    jf_snippet map, combine, empty, finish;
} jf_operator;

/* It points into itself, so it must not be moved. */
typedef struct jf_program {
    jf_arena arena;
    jf_spec_text spec_text; /* as the user wrote it */
    const char *summary;    /* one line, for logs and cache entries */
    jf_variables variables;
    jf_record inputs, params;
    jf_tokens preamble;
    bool is_any_order;
    bool sees_g;         /* and nothing of the user's that hides it */
    bool may_fault;      /* its code has a check, such as that of an index */
    bool departs_from_c; /* `map` or `where` would mean something else with its types declared */

    jf_record truth; /* what `where` gives */
    jf_snippet where;
    jf_record group; /* what `key` gives */
    jf_snippet key;
    jf_record values; /* T, or an array of them */
    jf_snippet map;

    jf_operator *operators;
    size_t operator_count;
    size_t selected; /* the k of top(k) or bottom(k), which is then the only operator; else 0 */
    /* The operators' accumulators and then, with `where`, how many elements were kept. */
    size_t acc_size;
    jf_type kept_type;
    size_t kept_offset;

    jf_record folded; /* the operators' results, in order: `a` to finish, and what `init` is */
    jf_snippet empty; /* gives `folded` in their place, where there are no elements */
    jf_snippet finish;
    jf_record declared_out;
    const jf_record *result; /* `declared_out`, or `folded` if that is empty */
} jf_program;

/* `program` starts zeroed but for its arena, in which `spec text` and `spec file` live. `spec file`
 * holds the operators that `op` may name besides the built-ins, and may be empty. */
jf_status jf_program_resolve(jf_program *program, const jf_spec_text *spec_text,
                             const jf_spec_file *spec_file);

/* Sets the offsets of the operators, and the size of the accumulator. */
void jf_program_lay_out(jf_program *program);

/* Whether an element that `where` refuses stays in the fold, as a hole. With a `key` it is in no
 * group instead. */
bool jf_program_has_holes(const jf_program *program);

/* Whether a `finish` may use `n`. */
bool jf_program_may_read_n(const jf_program *program);

/* A job's keys follow its inputs, as one more. */
static inline const char *jf_input_name(const jf_program *program, size_t input) {
    return input < program->inputs.count ? program->inputs.members[input].name : "keys";
}

/* A built-in's accumulator stays private, unless it is also its result. */
bool jf_program_takes_init(const jf_program *program);

/* Whether there is a result for no elements. */
bool jf_program_has_empty(const jf_program *program);

/* Every source text of code, by number; NULL past the last. Preambles have no snippet, and so give
 * NULL in `*snippet`, which may itself be NULL. */
const jf_tokens *jf_program_code(const jf_program *program, size_t number,
                                 const jf_snippet **snippet);
size_t jf_program_code_number(const jf_program *program, const jf_tokens *code);

/* Whether that code is a preamble of the user's, and the first with its text. Operators of one
 * file often share their helpers, which may be defined only once. */
bool jf_program_uses_preamble(const jf_program *program, size_t number);

/* One scalar of the program's accumulator. */
typedef struct jf_leaf {
    jf_type type;
    size_t offset;
    /* The rest tell where it belongs; `member` is NULL for the count of kept elements. */
    size_t operator_index, copy, component;
    const jf_member *member;
} jf_leaf;

/* False past the last. */
bool jf_program_leaf(const jf_program *program, size_t number, jf_leaf *leaf);

#endif
