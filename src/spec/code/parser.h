/* What the files of this folder share: one reader of C, which knows the type of every expression.
 * translate.h tells what it is for.
 *
 * A refusal is remembered rather than returned, and ends the words at once, so that every loop
 * stops. So does a syntax error or an unknown name's use as a type, which is left for the compiler
 * to explain. */
#ifndef JF_SPEC_CODE_PARSER_H
#define JF_SPEC_CODE_PARSER_H

#include "spec/code/library.h"
#include "spec/code/translate.h"
#include "spec/code/words.h"
#include "spec/fault.h"

enum {
    /* Of one snippet or function, once its macros are expanded and its calls inlined. */
    JF_MOST_WORDS = 1 << 18
};

typedef enum jf_form {
    JF_FORM_UNKNOWN, /* void too */
    JF_FORM_NUMBER,
    JF_FORM_POINTER,
    JF_FORM_ARRAY,
    JF_FORM_STRUCT,
    JF_FORM_FUNCTION
} jf_form;

typedef struct jf_c_type {
    jf_form form;
    jf_type number;
    const struct jf_c_type *inner; /* what it points to, holds or returns */
    int64_t length;                /* of an array; 0 if only the compiler knows */
    struct jf_symbol *members;     /* of a struct, or a function's parameters; the last first */
} jf_c_type;

/* How much of a value's type is the user's own. Of two operands, the later kind wins. */
typedef enum jf_typing {
    JF_WRITTEN,       /* C's rules hold */
    JF_DIVIDES_TRULY, /* `/` keeps the fraction */
    JF_UNTYPED        /* that too, and arithmetic takes the type that the true value needs */
} jf_typing;

typedef enum jf_symbol_kind {
    JF_SYMBOL_LOCAL,
    JF_SYMBOL_STATIC, /* functions too */
    JF_SYMBOL_TYPE,
    JF_SYMBOL_TAG,
    JF_SYMBOL_INPUT,
    JF_SYMBOL_LEFT, /* a, b and r */
    JF_SYMBOL_RIGHT,
    JF_SYMBOL_RESULT
} jf_symbol_kind;

typedef struct jf_symbol {
    struct jf_symbol *older;
    jf_token name;
    jf_symbol_kind kind;
    const jf_c_type *type;
    jf_typing typing;
    bool has_bounds; /* narrower than its type's */
    jf_bounds bounds;
    bool is_widened; /* as in jf_operand */
    bool is_being_initialised;
    bool is_predefined_count; /* i, j, g or n */
    bool is_pointer_param;
    size_t inlined_words;      /* of a function */
    const jf_member *member;   /* that it stands for, if it is a field of a, b or r */
    const jf_tokens *declarer; /* the preamble or the snippet */
} jf_symbol;

/* An expression that has been read. */
typedef struct jf_operand {
    jf_bounds bounds; /* of an integer */
    const jf_c_type *type;
    jf_word *first, *last;
    const jf_word *operation; /* the binary one that is done last, unless it is in brackets */
    const jf_symbol *root;    /* the variable that it is, or is a part of */
    const jf_member *member;  /* which field, if that is a, b or r */
    const jf_symbol *home;    /* the array or the pointer param that a pointer is known to be in */
    jf_typing typing;
    bool is_cast;     /* to an integer, by the user */
    bool is_widened;  /* if it is a u64, no input is one, so it may turn signed */
    bool is_fraction; /* a float only because `/` kept the fraction */
    bool is_truth;    /* a bool, or what a comparison gives */
    bool is_literal;  /* made of written numbers alone */
    bool needs_f64;   /* it comes of a number that an f32 can't hold */
    bool has_effect;
} jf_operand;

/* What a `combine` in statements does with one field. */
typedef struct jf_field_use {
    bool is_set, reads_left, reads_right;
    const jf_word *read_before_set;
} jf_field_use;

typedef struct jf_parser {
    jf_arena arena; /* for all that is not kept */
    const jf_program *program;
    jf_status status;
    struct jf_macro *macros;
    size_t expanded_words;
    jf_symbol *symbols;

    /* The code at hand. */
    const jf_tokens *code;
    size_t code_number;
    const jf_snippet *snippet; /* NULL in a preamble */
    jf_word *at, *end;
    const jf_token *unread; /* where the syntax was first not understood */
    bool has_jumps;
    jf_yield *yields; /* in a trial */
    jf_field_use *field_uses;
    size_t inlined_words;

    /* The place in it. */
    int depth;
    int constant_depth;   /* where C wants a constant, or evaluates nothing, nothing is rewritten */
    int dead_depth;       /* behind a constant condition that fails */
    bool is_in_condition; /* of an #if */
    bool wants_address;
    const jf_c_type *returned_type;

    /* What the rewriting has come to. */
    size_t edits;
    bool may_fault, departs_from_c, sees_g;
} jf_parser;

/* ---- parser.c: words, names and edits ---- */

extern const jf_c_type jf_unknown_type;
const jf_c_type *jf_number_type(jf_type type);
const jf_c_type *jf_make_type(jf_parser *parser, jf_c_type type);

/* Of a struct's member or a function's parameter, counted from the first; unknown past the last. */
const jf_c_type *jf_member_type(const jf_c_type *owner, size_t number);

static inline bool jf_is_number(const jf_operand *operand) {
    return operand->type->form == JF_FORM_NUMBER;
}

static inline bool jf_is_integer(const jf_operand *operand) {
    return jf_is_number(operand) && !jf_type_is_float(operand->type->number);
}

static inline bool jf_is_float(const jf_operand *operand) {
    return jf_is_number(operand) && jf_type_is_float(operand->type->number);
}

/* Gives the operand a type, and all the values of that type. */
void jf_set_type(jf_operand *operand, const jf_c_type *type);

/* Zeroed; NULL if there is no memory, which ends the reading. */
void *jf_parser_allocate(jf_parser *parser, size_t size);
void jf_parser_fail(jf_parser *parser, jf_status status);
void jf_parser_refuse(jf_parser *parser, const jf_word *at, const char *format, ...) JF_PRINTF(3);
void jf_parser_give_up(jf_parser *parser);

/* False, with a refusal, where the code nests too deep. Otherwise leave it again. */
bool jf_enter_nesting(jf_parser *parser);

static inline bool jf_has_ended(const jf_parser *parser) {
    return parser->at == parser->end;
}

/* The next word, which is passed unless it is the END. */
jf_word *jf_next_word(jf_parser *parser);
bool jf_accept(jf_parser *parser, const char *text);
jf_word *jf_expect(jf_parser *parser, const char *text);

/* NULL only if there is no memory. */
jf_symbol *jf_add_symbol(jf_parser *parser, jf_symbol **list, jf_symbol symbol);
jf_symbol *jf_find_symbol(jf_symbol *list, const jf_token *name, bool is_tag);

/* Both go outside what is there already. The second does nothing in a constant. */
void jf_insert_after(jf_parser *parser, jf_word *word, const char *text);
bool jf_wrap(jf_parser *parser, const jf_operand *operand, const char *closing, const char *opening,
             ...) JF_PRINTF(4);

/* The operand's text as it stands, on one line. */
const char *jf_copy_operand(jf_parser *parser, const jf_operand *operand);

/* What a check at that word reports, as the kernel's number. */
unsigned long long jf_check_at(jf_parser *parser, jf_fault_kind kind, const jf_word *word);

/* ---- macros.c ---- */

/* The words of the parser's code, and an END. Its directives are obeyed on the way. */
void jf_expand_code(jf_parser *parser, jf_words *words);

/* The preamble that defined the macro; NULL if there is none of that name. */
const jf_tokens *jf_macro_definer(const jf_parser *parser, const jf_token *name);

/* ---- expressions.c ---- */

jf_operand jf_read_expression(jf_parser *parser);
jf_operand jf_read_assignment(jf_parser *parser); /* which stops at a comma */
jf_operand jf_read_constant(jf_parser *parser);

/* Counts the words that follow as dead if `condition` is known not to be `wanted`. Returns what to
 * take off `dead_depth` after them. */
int jf_enter_branch(jf_parser *parser, const jf_operand *condition, bool wanted);

/* ---- literals.c ---- */

void jf_read_literal(jf_parser *parser, const jf_word *word, jf_operand *literal);

/* ---- arithmetic.c: each gives the result, and rewrites what C would get wrong ---- */

jf_operand jf_apply_binary(jf_parser *parser, jf_word *operation, jf_operand left,
                           jf_operand right);
jf_operand jf_apply_unary(jf_parser *parser, jf_word *operation, jf_operand operand);
jf_operand jf_apply_choice(jf_parser *parser, jf_operand one, jf_operand other);
jf_operand jf_apply_function(jf_parser *parser, const jf_function *function, jf_operand *arguments);
/* An address may be taken just past the end. */
void jf_apply_index(jf_parser *parser, const jf_operand *array, const jf_word *bracket,
                    const jf_operand *index, bool is_address);

/* Where C converts a value by itself, or by a cast. */
void jf_convert(jf_parser *parser, const jf_operand *value, const jf_c_type *type);

/* ---- assignments.c ---- */

/* `value` is NULL for ++ and --. */
jf_operand jf_apply_assignment(jf_parser *parser, jf_word *operation, jf_operand target,
                               const jf_operand *value);

/* Takes note of a value that the snippet gives to a field of its result, or refuses it. */
void jf_give(jf_parser *parser, const jf_member *member, const jf_operand *value);

/* The first follows each use of a, b and r, and the second judges them in the end. */
void jf_note_use(jf_parser *parser, const jf_operand *use);
void jf_check_field_uses(jf_parser *parser, const jf_word *first);

/* ---- slips.c: what C would take, and the user can't have meant ---- */

void jf_check_binary(jf_parser *parser, const jf_word *operation, const jf_operand *left,
                     const jf_operand *right);
void jf_check_prefix(jf_parser *parser, const jf_word *operation, const jf_operand *operand);
void jf_check_is_no_struct(jf_parser *parser, const jf_operand *operand);
void jf_check_whole_number(jf_parser *parser, const jf_operand *operand);
void jf_check_has_effect(jf_parser *parser, const jf_operand *unused);

/* ---- addresses.c: where C would take an array's address for its values ---- */

const jf_symbol *jf_home_of(const jf_operand *address);

/* The first lets a pointer pass that may be null, since that can be tested. */
void jf_check_is_no_array(jf_parser *parser, const jf_operand *operand);
void jf_check_is_no_address(jf_parser *parser, const jf_operand *operand);
void jf_check_addresses(jf_parser *parser, const jf_word *operation, const jf_operand *left,
                        const jf_operand *right);

/* ---- declarations.c and statements.c ---- */

bool jf_starts_type(const jf_parser *parser, const jf_word *word);
const jf_c_type *jf_read_type_name(jf_parser *parser);
typedef enum jf_declaration_place {
    JF_AT_FILE_SCOPE,
    JF_IN_BLOCK,
    JF_AT_START_OF_LOOP
} jf_declaration_place;
void jf_read_declaration(jf_parser *parser, jf_declaration_place place);
void jf_read_statement(jf_parser *parser);

/* Refuses code that has grown past the limit. */
void jf_count_inlined(jf_parser *parser, const jf_word *at, size_t words);

#endif
