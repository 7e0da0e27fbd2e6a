/* The grammar of types, variables and functions. */
#include "base/numbers.h"
#include "spec/code/parser.h"

/* Of one variable. More would take the compiler gigabytes, or overrun a thread's stack. */
enum {
    LARGEST_VARIABLE = 1 << 20
};

static const char QUALIFIERS[] = " const volatile static extern inline typedef ";
static const char NUMBER_KEYWORDS[] = " void char short int long float double signed unsigned ";

/* The words that come before the names. */
typedef struct specifiers {
    const jf_c_type *type;
    bool is_typedef, is_static, is_const;
    bool starts_loop;
} specifiers;

typedef struct declarator {
    jf_word *name; /* NULL if there is none, as in a cast */
    const jf_c_type *type;
} declarator;

static specifiers read_specifiers(jf_parser *parser);
static declarator read_declarator(jf_parser *parser, const jf_c_type *type);

/* NULL unless the word is the name of a type. */
static const jf_c_type *type_named(const jf_parser *parser, const jf_word *word) {
    const jf_symbol *symbol = jf_find_symbol(parser->symbols, &word->token, false);
    if (symbol != NULL)
        return symbol->kind == JF_SYMBOL_TYPE ? symbol->type : NULL;
    const jf_type type = jf_find_type(&word->token, &parser->program->variables);
    return type != JF_TYPE_NONE ? jf_number_type(type) : NULL;
}

bool jf_starts_type(const jf_parser *parser, const jf_word *word) {
    return word < parser->end && word->token.kind == JF_TOKEN_NAME &&
           (jf_word_is_one_of(word, QUALIFIERS) || jf_word_is_one_of(word, NUMBER_KEYWORDS) ||
            jf_word_is_one_of(word, " struct union enum ") || type_named(parser, word) != NULL);
}

static jf_word *accept_name(jf_parser *parser) {
    return parser->at->token.kind == JF_TOKEN_NAME ? jf_next_word(parser) : NULL;
}

/* ---- Structs and enums ---- */

/* The members of a struct with no name are those of the struct around it. */
static void read_members(jf_parser *parser, jf_c_type *owner) {
    const jf_c_type *base = read_specifiers(parser).type;
    for (const jf_symbol *inner = base->members; inner != NULL && jf_word_is(parser->at, ";");
         inner = inner->older)
        jf_add_symbol(parser, &owner->members, *inner);
    do {
        declarator member = read_declarator(parser, base);
        /* C promotes a narrow bit-field to int, whatever its type. */
        if (jf_accept(parser, ":") && jf_read_constant(parser).bounds.high < 32 &&
            member.type->number != JF_TYPE_BOOL)
            member.type = jf_number_type(JF_TYPE_I32);
        if (member.name != NULL)
            jf_add_symbol(parser, &owner->members,
                          (jf_symbol){.name = member.name->token, .type = member.type});
    } while (jf_accept(parser, ","));
    jf_expect(parser, ";");
}

static const jf_c_type *read_struct(jf_parser *parser) {
    const jf_word *tag = accept_name(parser);
    const jf_symbol *known =
        tag != NULL ? jf_find_symbol(parser->symbols, &tag->token, true) : NULL;
    if (known != NULL && !jf_word_is(parser->at, "{"))
        return known->type;
    /* A definition fills in the struct that an earlier mention left empty. */
    const bool completes = known != NULL && known->type->members == NULL;
    jf_c_type *type =
        completes ? (jf_c_type *)(uintptr_t)known->type : jf_parser_allocate(parser, sizeof *type);
    if (type == NULL)
        return &jf_unknown_type;
    type->form = JF_FORM_STRUCT;
    if (tag != NULL)
        jf_add_symbol(parser, &parser->symbols,
                      (jf_symbol){.name = tag->token, .kind = JF_SYMBOL_TAG, .type = type});
    if (jf_accept(parser, "{") && jf_enter_nesting(parser)) {
        jf_c_type whole = *type;
        while (!jf_has_ended(parser) && !jf_word_is(parser->at, "}"))
            read_members(parser, &whole);
        *type = whole;
        jf_expect(parser, "}");
        parser->depth--;
    }
    return type;
}

static const jf_c_type *read_enum(jf_parser *parser) {
    const jf_c_type *type = jf_number_type(JF_TYPE_I32);
    accept_name(parser);
    if (!jf_accept(parser, "{"))
        return type;
    jf_bounds value = jf_bounds_at(-1);
    for (const jf_word *name = NULL; (name = accept_name(parser)) != NULL; jf_accept(parser, ",")) {
        value = jf_accept(parser, "=") ? jf_read_constant(parser).bounds
                                       : jf_bounds_apply('+', value, jf_bounds_at(1));
        value = jf_bounds_as(value, JF_TYPE_I64);
        const bool is_wide = jf_bounds_are_one_value(value) && !jf_bounds_fit(value, JF_TYPE_I32);
        jf_add_symbol(parser, &parser->symbols,
                      (jf_symbol){.name = name->token,
                                  .kind = JF_SYMBOL_STATIC,
                                  .type = is_wide ? jf_number_type(JF_TYPE_I64) : type,
                                  .has_bounds = true,
                                  .bounds = is_wide ? value : jf_bounds_as(value, JF_TYPE_I32)});
    }
    jf_expect(parser, "}");
    return type;
}

/* ---- Types ---- */

/* What is known so far of a type such as `unsigned long int`, after one more of its words. */
static jf_type add_keyword(const jf_word *word, jf_type so_far) {
    static const struct {
        const char *word;
        jf_type type;
    } sizes[] = {{"char", JF_TYPE_I8},   {"short", JF_TYPE_I16},  {"long", JF_TYPE_I64},
                 {"float", JF_TYPE_F32}, {"double", JF_TYPE_F64}, {"void", JF_TYPE_NONE}};
    for (size_t k = 0; k < JF_COUNT_OF(sizes); k++)
        if (jf_word_is(word, sizes[k].word))
            return sizes[k].type;
    return so_far;
}

static specifiers read_specifiers(jf_parser *parser) {
    specifiers found = {0};
    jf_type number = JF_TYPE_I32;
    bool has_keywords = false;
    bool is_unsigned = false;
    while (jf_starts_type(parser, parser->at)) {
        const jf_c_type *named = type_named(parser, parser->at);
        if (named != NULL && (has_keywords || found.type != NULL))
            break;
        const jf_word *word = jf_next_word(parser);
        found.is_typedef |= jf_word_is(word, "typedef");
        found.is_static |= jf_word_is_one_of(word, " static extern ");
        found.is_const |= jf_word_is(word, "const");
        has_keywords |= jf_word_is_one_of(word, NUMBER_KEYWORDS);
        is_unsigned |= jf_word_is(word, "unsigned");
        number = add_keyword(word, number);
        if (jf_word_is_one_of(word, " struct union enum "))
            named = (jf_word_is(word, "enum") ? read_enum : read_struct)(parser);
        found.type = named != NULL ? named : found.type;
    }
    if (found.type == NULL && !has_keywords)
        jf_parser_give_up(parser);
    if (found.type == NULL)
        found.type = jf_number_type(
            is_unsigned ? jf_variables_for(number, false).type[JF_VARIABLE_UNSIGNED] : number);
    return found;
}

/* Every function takes the params first, since a check in it reports through them. */
static jf_symbol *read_parameters(jf_parser *parser, jf_word *bracket) {
    jf_symbol *parameters = NULL;
    if (jf_word_is(parser->at, "void") && jf_word_is(parser->at + 1, ")"))
        jf_next_word(parser)->replacement = "";
    jf_insert_after(parser, bracket,
                    jf_word_is(parser->at, ")") ? "const jf_params *jf_p"
                                                : "const jf_params *jf_p, ");
    while (!jf_has_ended(parser) && !jf_word_is(parser->at, ")")) {
        declarator each = read_declarator(parser, read_specifiers(parser).type);
        /* A parameter's length is checked if it is written, and the compiler can't supply one. */
        if (each.type->form == JF_FORM_ARRAY && each.type->length == 0)
            each.type =
                jf_make_type(parser, (jf_c_type){JF_FORM_POINTER, .inner = each.type->inner});
        jf_add_symbol(parser, &parameters,
                      (jf_symbol){.name = (each.name != NULL ? each.name : parser->end)->token,
                                  .type = each.type});
        if (!jf_accept(parser, ","))
            break;
    }
    jf_expect(parser, ")");
    return parameters;
}

static int64_t read_length(jf_parser *parser) {
    jf_bounds length = jf_bounds_at(0);
    if (!jf_word_is(parser->at, "]"))
        length = jf_read_constant(parser).bounds;
    jf_expect(parser, "]");
    return jf_bounds_are_one_value(length) && length.low > 0
               ? (int64_t)JF_MIN(length.low, INT32_MAX)
               : 0;
}

/* `[3][4]` or `(f32 v)`, after a name. The first is the outermost. */
static const jf_c_type *read_suffixes(jf_parser *parser, const jf_c_type *type) {
    if (!jf_word_is_one_of(parser->at, " [ ( ") || !jf_enter_nesting(parser))
        return type;
    jf_word *bracket = jf_next_word(parser);
    jf_c_type outer = {.form = jf_word_is(bracket, "[") ? JF_FORM_ARRAY : JF_FORM_FUNCTION};
    if (outer.form == JF_FORM_ARRAY)
        outer.length = read_length(parser);
    else
        outer.members = read_parameters(parser, bracket);
    outer.inner = read_suffixes(parser, type);
    parser->depth--;
    return jf_make_type(parser, outer);
}

/* In `(*rows)[4]` the inside is read before the type that it applies to, which is filled in
 * later. */
static declarator read_declarator(jf_parser *parser, const jf_c_type *type) {
    while (jf_word_is_one_of(parser->at, " * const volatile "))
        if (jf_word_is(jf_next_word(parser), "*"))
            type = jf_make_type(parser, (jf_c_type){JF_FORM_POINTER, .inner = type});
    const bool is_nested = jf_word_is(parser->at, "(") && !jf_word_is(parser->at + 1, ")") &&
                           !jf_starts_type(parser, parser->at + 1);
    jf_c_type *later = is_nested ? jf_parser_allocate(parser, sizeof *later) : NULL;
    if (later == NULL || !jf_enter_nesting(parser)) {
        jf_word *name = accept_name(parser);
        return (declarator){name, read_suffixes(parser, type)};
    }
    jf_next_word(parser);
    const declarator inside = read_declarator(parser, later);
    parser->depth--;
    jf_expect(parser, ")");
    *later = *read_suffixes(parser, type);
    return inside;
}

const jf_c_type *jf_read_type_name(jf_parser *parser) {
    return read_declarator(parser, read_specifiers(parser).type).type;
}

/* ---- Variables and functions ---- */

/* In bytes, less padding; past the limit it is only known to be so. `budget` ends the count for a
 * struct that holds itself, or very many others. */
static int64_t rough_size(const jf_c_type *type, int *budget) {
    int64_t size = type->form == JF_FORM_NUMBER ? (int64_t)jf_type_size(type->number) : 0;
    if (--*budget < 0)
        return 1;
    if (type->form == JF_FORM_ARRAY)
        size = type->length * rough_size(type->inner, budget);
    for (const jf_symbol *member = type->members; type->form == JF_FORM_STRUCT && member != NULL;
         member = member->older)
        size += rough_size(member->type, budget);
    return JF_MIN(size, LARGEST_VARIABLE + 1);
}

/* Of item `number` in a list for `type`. Past a field whose braces may be left out, it is
 * unknown. */
static const jf_c_type *item_type(const jf_c_type *type, size_t number, bool are_braced) {
    if (type->form != JF_FORM_STRUCT)
        return type->form == JF_FORM_ARRAY ? type->inner : type;
    return are_braced ? jf_member_type(type, number) : &jf_unknown_type;
}

static void read_initialiser(jf_parser *parser, const jf_c_type *type, jf_symbol *constant) {
    if (!jf_word_is(parser->at, "{")) {
        const jf_operand value = jf_read_assignment(parser);
        while (type->form == JF_FORM_ARRAY)
            type = type->inner;
        jf_convert(parser, &value, type);
        if (constant != NULL && jf_is_integer(&value) && constant->type->form == JF_FORM_NUMBER) {
            constant->has_bounds = !jf_type_is_float(type->number);
            constant->bounds = jf_bounds_as(value.bounds, type->number);
        }
        return;
    }
    if (!jf_enter_nesting(parser))
        return;
    jf_next_word(parser);
    bool are_braced = true;
    for (size_t number = 0; !jf_word_is(parser->at, "}"); number++) {
        const jf_c_type *item = item_type(type, number, are_braced);
        are_braced &= item->form == JF_FORM_NUMBER || jf_word_is(parser->at, "{");
        read_initialiser(parser, item, NULL);
        if (!jf_accept(parser, ","))
            break;
    }
    jf_expect(parser, "}");
    parser->depth--;
}

/* C++ refuses a jump past an initialiser, so where there are jumps a statement does it. */
static void start_as_zero(jf_parser *parser, const specifiers *base, const jf_symbol *variable) {
    if (!parser->has_jumps || base->starts_loop) {
        jf_insert_after(parser, parser->at - 1, " = JF_ZERO");
        return;
    }
    jf_word *last = parser->at;
    while (last + 1 < parser->end && !jf_word_is(last, ";"))
        last++;
    const char *clearing =
        jf_arena_printf(&parser->arena, "; JF_MAKE_ZERO(%.*s);", JF_TOKEN_TEXT(&variable->name));
    if (clearing == NULL)
        jf_parser_fail(parser, jf_out_of_memory());
    else
        jf_insert_after(parser, last, clearing);
}

static void read_value(jf_parser *parser, const specifiers *base, jf_symbol *variable) {
    const bool is_static = variable->kind == JF_SYMBOL_STATIC;
    if (!jf_accept(parser, "=")) {
        if (!is_static && !jf_has_ended(parser))
            start_as_zero(parser, base, variable);
        return;
    }
    variable->is_being_initialised = variable->type->form == JF_FORM_NUMBER;
    parser->constant_depth += is_static;
    read_initialiser(parser, variable->type, base->is_const ? variable : NULL);
    parser->constant_depth -= is_static;
    variable->is_being_initialised = false;
}

static void read_function_body(jf_parser *parser, jf_symbol *function) {
    jf_symbol *outside = parser->symbols;
    const jf_word *first = parser->at;
    for (const jf_symbol *each = function->type->members; each != NULL; each = each->older)
        jf_add_symbol(parser, &parser->symbols, *each);
    parser->returned_type = function->type->inner;
    parser->inlined_words = 0;
    jf_read_statement(parser);
    jf_count_inlined(parser, first, (size_t)(parser->at - first));
    function->inlined_words = parser->inlined_words;
    parser->symbols = outside;
}

static jf_symbol *declare(jf_parser *parser, const specifiers *base, declarator declared,
                          bool is_at_file_scope) {
    int budget = 1000;
    if (parser->snippet != NULL && parser->snippet->is_statements && jf_word_is(declared.name, "r"))
        jf_parser_refuse(parser, declared.name,
                         "'r' is the snippet's result, which a new variable would hide: leave out "
                         "the type, or choose another name");
    if (rough_size(declared.type, &budget) > LARGEST_VARIABLE)
        jf_parser_refuse(parser, declared.name, "this is past the limit of 1 MiB for a variable");
    const bool is_static =
        base->is_static || is_at_file_scope || declared.type->form == JF_FORM_FUNCTION;
    return jf_add_symbol(parser, &parser->symbols,
                         (jf_symbol){.name = declared.name->token,
                                     .kind = base->is_typedef ? JF_SYMBOL_TYPE
                                             : is_static      ? JF_SYMBOL_STATIC
                                                              : JF_SYMBOL_LOCAL,
                                     .type = declared.type});
}

/* C compilers let one `const f32` be worked out from another. CUDA C++ wants `constexpr`. */
static void mark_constant(const jf_parser *parser, jf_word *word) {
    word += jf_word_is(word, "static");
    if (word + 3 < parser->end && jf_word_is(word, "const") && jf_word_is(word + 3, "=") &&
        word[1].token.kind == JF_TOKEN_NAME && word[2].token.kind == JF_TOKEN_NAME)
        word->replacement = "JF_CONSTANT";
}

void jf_read_declaration(jf_parser *parser, jf_declaration_place place) {
    const bool is_at_file_scope = place == JF_AT_FILE_SCOPE;
    if (is_at_file_scope)
        mark_constant(parser, parser->at);
    specifiers base = read_specifiers(parser);
    base.starts_loop = place == JF_AT_START_OF_LOOP;
    while (!jf_has_ended(parser) && !jf_word_is(parser->at, ";")) {
        const declarator declared = read_declarator(parser, base.type);
        jf_symbol *symbol =
            declared.name != NULL ? declare(parser, &base, declared, is_at_file_scope) : NULL;
        if (symbol == NULL) {
            jf_parser_give_up(parser);
        } else if (is_at_file_scope && symbol->type->form == JF_FORM_FUNCTION &&
                   jf_word_is(parser->at, "{")) {
            read_function_body(parser, symbol);
            return;
        } else if (!base.is_typedef) {
            read_value(parser, &base, symbol);
        }
        if (!jf_accept(parser, ","))
            break;
    }
    if (is_at_file_scope || !jf_has_ended(parser))
        jf_expect(parser, ";");
}
