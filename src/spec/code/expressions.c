/* The grammar of expressions. What each operation means is in arithmetic.c. */
#include <string.h>

#include "base/numbers.h"
#include "spec/code/parser.h"

enum {
    MOST_LIBRARY_ARGUMENTS = 4
};

static jf_operand read_unary(jf_parser *parser);

static jf_operand operand_at(jf_word *word) {
    jf_operand operand = {.first = word, .last = word};
    jf_set_type(&operand, &jf_unknown_type);
    return operand;
}

/* A value that comes of an operand and is no variable, such as its address. */
static void derive(jf_operand *operand, const jf_c_type *type) {
    *operand = (jf_operand){
        .first = operand->first, .last = operand->last, .has_effect = operand->has_effect};
    jf_set_type(operand, type);
}

/* ---- Names and calls ---- */

static void read_name(jf_parser *parser, jf_operand *named) {
    const jf_token *name = &named->first->token;
    const jf_symbol *symbol =
        parser->is_in_condition ? NULL : jf_find_symbol(parser->symbols, name, false);
    jf_type type = JF_TYPE_I64;
    jf_bound value = 0;
    if (symbol != NULL) {
        jf_set_type(named, symbol->type);
        named->bounds = symbol->has_bounds ? symbol->bounds : named->bounds;
        named->root = symbol;
        named->home = symbol->is_pointer_param ? symbol : NULL;
        parser->sees_g |= symbol->is_predefined_count && jf_token_is(name, "g");
        named->member = symbol->member;
        named->typing = symbol->typing;
        named->is_widened = symbol->is_widened;
        if (symbol->is_being_initialised && parser->constant_depth == 0)
            jf_parser_refuse(parser, named->first,
                             "this '%.*s' is the one being declared, which has no value yet: give "
                             "the new one another name",
                             JF_TOKEN_TEXT(name));
    } else if (jf_find_constant(name, parser->program->variables.type[JF_VARIABLE_T], &type,
                                &value)) {
        jf_set_type(named, jf_number_type(type));
        named->bounds = jf_is_integer(named) ? jf_bounds_at(value) : named->bounds;
    } else if (parser->is_in_condition) {
        jf_set_type(named, jf_number_type(JF_TYPE_I64));
        named->bounds = jf_bounds_at(0);
    }
}

/* The library's functions are macros, so a variable of the same name does not hide one. */
static bool calls_library(const jf_parser *parser, const jf_word *name, jf_function *function) {
    const jf_symbol *symbol = jf_find_symbol(parser->symbols, &name->token, false);
    return jf_word_is(name + 1, "(") && (symbol == NULL || symbol->kind != JF_SYMBOL_STATIC) &&
           jf_find_function(&name->token, function);
}

/* It checks its range, and so takes the params and its own place first. */
static void apply_binning(jf_parser *parser, jf_word *name, const jf_operand *count,
                          jf_operand *call) {
    const char *first = jf_arena_printf(&parser->arena, "jf_p, %#llxULL, ",
                                        jf_check_at(parser, JF_FAULT_BINS, name));
    if (first == NULL)
        jf_parser_fail(parser, jf_out_of_memory());
    else if (jf_is_float(count))
        jf_parser_refuse(parser, count->first, "the count of bins must be an integer");
    else
        jf_insert_after(parser, name + 1, first);
    derive(call, jf_number_type(JF_TYPE_I64));
    call->bounds =
        (jf_bounds){-1, jf_is_integer(count) ? JF_MAX(count->bounds.high - 1, 0) : INT64_MAX};
}

/* Arithmetic on untyped inputs has whatever width its value needs, which must not show. */
static bool shows_chosen_width(const jf_function *function, const jf_operand *bits) {
    const bool counts_ones = strcmp(function->name, "popcount") == 0;
    if (bits->typing != JF_UNTYPED || bits->root != NULL || bits->is_cast ||
        (function->result != JF_TYPE_NONE && jf_type_is_float(function->result)))
        return false;
    return !counts_ones || (bits->bounds.low < 0 && bits->type->number != JF_TYPE_I64);
}

static void apply_with_type(jf_parser *parser, jf_word *name, const jf_function *function,
                            const jf_operand *arguments, jf_operand *call) {
    const jf_operand *last = &arguments[function->arity - 1];
    if (!jf_is_number(arguments) || !jf_is_number(last)) {
        jf_parser_refuse(parser, name, "%s takes numbers", function->name);
        return;
    }
    const jf_type given = arguments->type->number;
    const jf_type type = function->kind != JF_SCALING || given == JF_TYPE_F32 ? given : JF_TYPE_F64;
    if (function->kind == JF_OF_BITS && jf_is_float(arguments))
        jf_parser_refuse(parser, arguments->first,
                         "%s takes an integer; f32_bits and f64_bits give those of a float",
                         function->name);
    else if (function->arity > 1 && jf_is_float(last))
        jf_parser_refuse(parser, last->first, "the second argument of %s must be an integer",
                         function->name);
    else if (function->kind == JF_OF_BITS && shows_chosen_width(function, arguments))
        jf_parser_refuse(parser, arguments->first,
                         "%s works in the width of its argument, and this has none of its own: "
                         "cast it, as in (u32)(...)",
                         function->name);
    const char *first = jf_arena_printf(&parser->arena, "%s, ", jf_type_name(type));
    if (first == NULL)
        jf_parser_fail(parser, jf_out_of_memory());
    else
        jf_insert_after(parser, name + 1, first);
    derive(call, jf_number_type(function->result != JF_TYPE_NONE ? function->result : type));
    call->typing =
        jf_is_integer(call) && function->result == JF_TYPE_I32 ? arguments->typing : JF_WRITTEN;
    if (function->result == JF_TYPE_I32)
        call->bounds = (jf_bounds){0, 8 * (int)jf_type_size(type)};
}

static void read_library_call(jf_parser *parser, const jf_function *function, jf_operand *call) {
    jf_operand *arguments = jf_parser_allocate(parser, MOST_LIBRARY_ARGUMENTS * sizeof *arguments);
    jf_word *name = call->first;
    for (size_t k = 0; arguments != NULL && k < function->arity; k++) {
        jf_expect(parser, k == 0 ? "(" : ",");
        arguments[k] = jf_read_assignment(parser);
        jf_check_is_no_address(parser, &arguments[k]);
        if (function->kind == JF_BINNING && !jf_has_ended(parser) &&
            jf_word_is(parser->at, k + 1 < function->arity ? ")" : ","))
            jf_parser_refuse(parser, parser->at, "bin_of takes four values: x, low, high, count");
    }
    if (arguments != NULL && function->kind == JF_BINNING)
        apply_binning(parser, name, &arguments[3], call);
    else if (arguments != NULL && jf_takes_type(function))
        apply_with_type(parser, name, function, arguments, call);
    else if (arguments != NULL)
        *call = jf_apply_function(parser, function, arguments);
    call->first = name;
    call->last = jf_expect(parser, ")");
}

/* The user's functions take the params first, since a check in one reports through them. */
static void read_call(jf_parser *parser, jf_word *bracket, jf_operand *callee) {
    const jf_c_type *type =
        callee->type->form == JF_FORM_POINTER ? callee->type->inner : callee->type;
    const bool is_known = type->form == JF_FORM_FUNCTION;
    if (is_known)
        jf_insert_after(parser, bracket, jf_word_is(parser->at, ")") ? "jf_p" : "jf_p, ");
    if (callee->root != NULL)
        jf_count_inlined(parser, callee->first, callee->root->inlined_words);
    for (size_t k = 0; !jf_has_ended(parser) && !jf_word_is(parser->at, ")"); k++) {
        if (k > 0)
            jf_expect(parser, ",");
        const jf_operand argument = jf_read_assignment(parser);
        jf_convert(parser, &argument, is_known ? jf_member_type(type, k) : &jf_unknown_type);
    }
    derive(callee, is_known ? type->inner : &jf_unknown_type);
    callee->has_effect = true;
    callee->last = jf_expect(parser, ")");
}

static jf_operand read_primary(jf_parser *parser) {
    jf_word *word = parser->at;
    jf_operand primary = operand_at(word);
    jf_function function;
    if (jf_accept(parser, "(")) {
        primary = jf_read_expression(parser);
        primary.operation = NULL;
        primary.first = word;
        primary.last = jf_expect(parser, ")");
    } else if (jf_has_ended(parser) || word->token.kind == JF_TOKEN_SYMBOL) {
        jf_parser_give_up(parser);
    } else if (jf_next_word(parser)->token.kind != JF_TOKEN_NAME) {
        jf_read_literal(parser, word, &primary);
    } else if (calls_library(parser, word, &function)) {
        read_library_call(parser, &function, &primary);
    } else {
        read_name(parser, &primary);
    }
    return primary;
}

/* ---- Parts of arrays and structs ---- */

/* What a pointer points to is no part of the variable that holds it. */
static void enter_element(jf_operand *operand) {
    const jf_c_type *type = operand->type;
    if (type->form == JF_FORM_ARRAY)
        jf_set_type(operand, type->inner);
    else if (type->form != JF_FORM_FUNCTION)
        derive(operand, type->form == JF_FORM_POINTER ? type->inner : &jf_unknown_type);
}

static void read_index(jf_parser *parser, const jf_word *bracket, bool wants_address,
                       jf_operand *array) {
    if (jf_word_is(array->first, "r") && array->first + 1 == bracket &&
        (jf_is_integer(array) || jf_is_float(array)))
        jf_parser_refuse(parser, bracket,
                         "'r' is one number here; for components, declare them: acc = f64[3]");
    if (array->type->form == JF_FORM_STRUCT && array->type->members != NULL)
        jf_parser_refuse(
            parser, bracket, "this is no array, but has fields: name one, as in '%.*s.%.*s[0]'",
            JF_TOKEN_TEXT(&array->last->token), JF_TOKEN_TEXT(&array->type->members->name));
    const jf_operand index = jf_read_expression(parser);
    jf_word *closing = jf_expect(parser, "]");
    jf_check_whole_number(parser, &index);
    jf_apply_index(parser, array, bracket, &index,
                   wants_address && !jf_word_is_one_of(parser->at, " [ . -> "));
    enter_element(array);
    array->last = closing;
    array->has_effect |= index.has_effect;
}

static void read_member(jf_parser *parser, jf_operand *owner) {
    owner->last = jf_next_word(parser);
    const jf_symbol *member = owner->type->form == JF_FORM_STRUCT
                                  ? jf_find_symbol(owner->type->members, &owner->last->token, false)
                                  : NULL;
    jf_set_type(owner, member != NULL ? member->type : &jf_unknown_type);
    if (owner->member == NULL && member != NULL)
        owner->member = member->member;
}

static jf_operand read_postfix(jf_parser *parser) {
    const bool wants_address = parser->wants_address;
    parser->wants_address = false;
    jf_operand operand = read_primary(parser);
    while (!jf_has_ended(parser) && jf_word_is_one_of(parser->at, " [ ( . -> ")) {
        jf_word *word = jf_next_word(parser);
        operand.is_cast = false;
        if (jf_word_is(word, "->"))
            enter_element(&operand);
        if (jf_word_is(word, "["))
            read_index(parser, word, wants_address, &operand);
        else if (jf_word_is(word, "("))
            read_call(parser, word, &operand);
        else
            read_member(parser, &operand);
    }
    parser->wants_address = wants_address;
    jf_note_use(parser, &operand);
    parser->wants_address = false;
    if (!jf_has_ended(parser) && jf_word_is_one_of(parser->at, " ++ -- ")) {
        jf_word *step = jf_next_word(parser);
        operand = jf_apply_assignment(parser, step, operand, NULL);
        operand.last = step;
    }
    return operand;
}

/* ---- Operators ---- */

static bool starts_cast(const jf_parser *parser) {
    return !jf_has_ended(parser) && jf_word_is(parser->at, "(") &&
           jf_starts_type(parser, parser->at + 1);
}

static jf_operand read_cast(jf_parser *parser) {
    jf_word *bracket = jf_next_word(parser);
    const jf_c_type *type = jf_read_type_name(parser);
    jf_expect(parser, ")");
    const jf_operand value = read_unary(parser);
    jf_convert(parser, &value, type);
    jf_operand cast = value;
    derive(&cast, type);
    cast.first = bracket;
    cast.is_cast = jf_is_integer(&cast);
    cast.has_effect |= type->form == JF_FORM_UNKNOWN; /* (void)x is meant to do nothing */
    if (cast.is_cast && jf_is_integer(&value))
        cast.bounds = jf_bounds_as(value.bounds, type->number);
    return cast;
}

static jf_operand read_size(jf_parser *parser) {
    jf_operand size = operand_at(jf_next_word(parser));
    parser->constant_depth++;
    parser->dead_depth++;
    if (starts_cast(parser)) {
        jf_next_word(parser);
        jf_read_type_name(parser);
        size.last = jf_expect(parser, ")");
    } else {
        size.last = read_unary(parser).last;
    }
    parser->constant_depth--;
    parser->dead_depth--;
    jf_set_type(&size, jf_number_type(JF_TYPE_U64));
    size.bounds = (jf_bounds){1, INT32_MAX};
    return size;
}

static jf_operand read_prefixed(jf_parser *parser) {
    jf_word *word = jf_next_word(parser);
    parser->wants_address = jf_word_is(word, "&");
    jf_operand operand = read_unary(parser);
    jf_check_prefix(parser, word, &operand);
    if (jf_word_is(word, "&"))
        derive(&operand, jf_make_type(parser, (jf_c_type){JF_FORM_POINTER, .inner = operand.type}));
    else if (jf_word_is(word, "*"))
        enter_element(&operand);
    else if (jf_word_is_one_of(word, " ++ -- "))
        operand = jf_apply_assignment(parser, word, operand, NULL);
    else
        operand = jf_apply_unary(parser, word, operand);
    operand.first = word;
    return operand;
}

static jf_operand read_unary(jf_parser *parser) {
    if (!jf_enter_nesting(parser))
        return operand_at(parser->at);
    const bool has_prefix =
        !jf_has_ended(parser) && jf_word_is_one_of(parser->at, " + - ! ~ * & ++ -- ");
    const bool is_size = !jf_has_ended(parser) && jf_word_is(parser->at, "sizeof");
    const jf_operand operand = (has_prefix            ? read_prefixed
                                : is_size             ? read_size
                                : starts_cast(parser) ? read_cast
                                                      : read_postfix)(parser);
    parser->depth--;
    return operand;
}

/* 0 if the next word is no binary operator. */
static size_t next_precedence(const jf_parser *parser) {
    static const char *const levels[] = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                         " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};
    for (size_t k = 0; !jf_has_ended(parser) && k < JF_COUNT_OF(levels); k++)
        if (jf_word_is_one_of(parser->at, levels[k]))
            return k + 1;
    return 0;
}

int jf_enter_branch(jf_parser *parser, const jf_operand *condition, bool wanted) {
    const int is_dead = jf_is_integer(condition) && jf_bounds_are_one_value(condition->bounds) &&
                        (condition->bounds.low != 0) != wanted;
    parser->dead_depth += is_dead;
    return is_dead;
}

static jf_operand read_binary(jf_parser *parser, size_t least) {
    jf_operand left = read_unary(parser);
    for (size_t level = 0; (level = next_precedence(parser)) >= least;) {
        jf_word *operation = jf_next_word(parser);
        const int dead = jf_word_is_one_of(operation, " && || ")
                             ? jf_enter_branch(parser, &left, jf_word_is(operation, "&&"))
                             : 0;
        const jf_operand right = read_binary(parser, level + 1);
        parser->dead_depth -= dead;
        jf_check_binary(parser, operation, &left, &right);
        left = jf_apply_binary(parser, operation, left, right);
    }
    return left;
}

static jf_operand read_conditional(jf_parser *parser);

static void read_branches(jf_parser *parser, jf_operand *condition) {
    jf_check_is_no_array(parser, condition);
    const int is_first_dead = jf_enter_branch(parser, condition, true);
    const jf_operand first = jf_read_expression(parser);
    parser->dead_depth -= is_first_dead;
    jf_expect(parser, ":");
    const int is_second_dead = jf_enter_branch(parser, condition, false);
    const jf_operand second = read_conditional(parser);
    parser->dead_depth -= is_second_dead;

    jf_operand chosen = jf_apply_choice(parser, first, second);
    if (jf_is_integer(&chosen) && (is_first_dead || is_second_dead))
        chosen.bounds = jf_bounds_as((is_first_dead ? second : first).bounds, chosen.type->number);
    chosen.first = condition->first;
    chosen.is_literal = false;
    chosen.has_effect |= condition->has_effect;
    *condition = chosen;
}

static jf_operand read_conditional(jf_parser *parser) {
    jf_operand operand = read_binary(parser, 1);
    if (jf_accept(parser, "?") && jf_enter_nesting(parser)) {
        read_branches(parser, &operand);
        parser->depth--;
    }
    return operand;
}

jf_operand jf_read_constant(jf_parser *parser) {
    parser->constant_depth++;
    const jf_operand constant = read_conditional(parser);
    parser->constant_depth--;
    return constant;
}

jf_operand jf_read_assignment(jf_parser *parser) {
    const jf_operand target = read_conditional(parser);
    if (jf_has_ended(parser) ||
        !jf_word_is_one_of(parser->at, " = += -= *= /= %= &= |= ^= <<= >>= ") ||
        !jf_enter_nesting(parser))
        return target;
    jf_word *operation = jf_next_word(parser);
    const jf_operand value = jf_read_assignment(parser);
    parser->depth--;
    return jf_apply_assignment(parser, operation, target, &value);
}

jf_operand jf_read_expression(jf_parser *parser) {
    jf_operand operand = jf_read_assignment(parser);
    while (jf_accept(parser, ",")) {
        jf_word *first = operand.first;
        jf_check_has_effect(parser, &operand);
        operand = jf_read_assignment(parser);
        operand.first = first;
        operand.has_effect = true;
    }
    return operand;
}
