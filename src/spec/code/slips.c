/* Each of these means something else in mathematics or in Python than in C. */
#include <string.h>

#include "spec/code/parser.h"

static bool ends_in(const jf_operand *operand, const char *operations) {
    return operand->operation != NULL && jf_word_is_one_of(operand->operation, operations);
}

static bool is_plain_decimal(const jf_operand *operand, jf_bounds bounds) {
    const jf_token *number = &operand->first->token;
    return operand->first == operand->last && !operand->first->is_expanded &&
           strspn(number->start, "0123456789") == number->length &&
           jf_bounds_include(bounds, operand->bounds);
}

/* `x ^ 1` flips a bit, and nobody raises to the power of a hash's constant. */
static bool looks_like_power(const jf_operand *base, const jf_operand *exponent) {
    const jf_word *next = exponent->first;
    const bool starts_small = exponent->operation != NULL && !next->is_expanded &&
                              jf_word_is_one_of(next, " 2 3 4 ") && !jf_word_is(next + 1, "<<");
    return starts_small || is_plain_decimal(exponent, (jf_bounds){2, 64}) ||
           is_plain_decimal(base, jf_bounds_at(2)) || is_plain_decimal(base, jf_bounds_at(10));
}

static bool compares_before_masking(const jf_operand *one, const jf_operand *other) {
    return ends_in(one, " < > <= >= == != ") && jf_is_number(other) &&
           !jf_bounds_fit(other->bounds, JF_TYPE_BOOL);
}

static bool is_nan(const jf_operand *operand) {
    return operand->first == operand->last && jf_word_is(operand->first, "NAN");
}

void jf_check_is_no_struct(jf_parser *parser, const jf_operand *operand) {
    const jf_symbol *field = operand->type->members;
    if (operand->type->form == JF_FORM_STRUCT && field != NULL)
        jf_parser_refuse(
            parser, operand->first,
            "this is several numbers, where one belongs: name one, as in '%.*s.%.*s%s'",
            JF_TOKEN_TEXT(&operand->last->token), JF_TOKEN_TEXT(&field->name),
            field->type->form == JF_FORM_ARRAY ? "[0]" : "");
}

void jf_check_binary(jf_parser *parser, const jf_word *operation, const jf_operand *left,
                     const jf_operand *right) {
    static const char orders[] = " < > <= >= ";
    static const char equalities[] = " == != ";
    if ((jf_word_is_one_of(operation, orders) && ends_in(left, orders)) ||
        (jf_word_is_one_of(operation, equalities) && ends_in(left, equalities)))
        jf_parser_refuse(parser, operation,
                         "comparisons don't chain in C, where this would compare a 0 or a 1: write "
                         "both, as in '1 < x && x < 3'");
    if (jf_word_is(operation, "^") && looks_like_power(left, right))
        jf_parser_refuse(parser, operation,
                         "'^' is xor in C: for a power write 'x * x' or 'pow(x, 2)', and for xor "
                         "write the number in hex, as in '0x2'");
    /* A `combine` often joins flags so, as in `a.is_sorted & a.last <= b.first`. */
    const bool is_in_combine =
        parser->snippet != NULL && parser->snippet->scope.stage == JF_STAGE_COMBINE;
    if (jf_word_is_one_of(operation, " & | ^ ") && !is_in_combine &&
        (compares_before_masking(left, right) || compares_before_masking(right, left)))
        jf_parser_refuse(parser, operation,
                         "C compares before it takes '%c': say which comes first with brackets, "
                         "as in '(x & 1) == 0'",
                         *operation->token.start);
    if (jf_word_is_one_of(operation, equalities) && (is_nan(left) || is_nan(right)))
        jf_parser_refuse(parser, operation, "nothing equals NAN, not even a NaN: write 'isnan(x)'");
    jf_check_addresses(parser, operation, left, right);
    jf_check_is_no_struct(parser, left);
    jf_check_is_no_struct(parser, right);
    if (jf_word_is_one_of(operation, " % & | ^ << >> ")) {
        jf_check_whole_number(parser, left);
        jf_check_whole_number(parser, right);
    }
    if (jf_word_is(operation, "%") && (jf_is_float(left) || jf_is_float(right)))
        jf_parser_refuse(parser, operation,
                         "'%%' is for integers in C: for floats write 'fmod(x, y)'");
}

void jf_check_prefix(jf_parser *parser, const jf_word *operation, const jf_operand *operand) {
    if (jf_word_is(operation, "*") && jf_is_number(operand))
        jf_parser_refuse(
            parser, operation,
            "this '*' needs a pointer after it: for a power write 'x * x' or 'pow(x, 2)'");
    if (jf_word_is_one_of(operation, " ! + - ~ "))
        jf_check_is_no_struct(parser, operand);
    if (jf_word_is(operation, "!"))
        jf_check_is_no_array(parser, operand);
    if (jf_word_is_one_of(operation, " + - ~ "))
        jf_check_is_no_address(parser, operand);
    if (!jf_word_is(operation, "~"))
        return;
    jf_check_whole_number(parser, operand);
    if (operand->is_truth && operand->typing == JF_UNTYPED)
        jf_parser_refuse(parser, operation,
                         "'~' turns over every bit, so in C this is never false: write '!'");
}

void jf_check_whole_number(jf_parser *parser, const jf_operand *operand) {
    if (operand->is_fraction && jf_is_float(operand))
        jf_parser_refuse(parser, operand->first,
                         "this must be an integer, but '/' keeps the fraction of an input that has "
                         "no declared type: for C's division cast one side, as in '(i64)x / 2'");
}

void jf_check_has_effect(jf_parser *parser, const jf_operand *unused) {
    /* After a syntax error the operand may end with the END, which no word follows. */
    if (unused->last < parser->end && !unused->has_effect && jf_is_number(unused) &&
        !unused->first->is_expanded)
        jf_parser_refuse(parser, unused->first,
                         jf_word_is(unused->last + 1, ",")
                             ? "C drops a value that comes before a comma: several values need "
                               "braces around them, as in '{x, i}'"
                             : "this statement does nothing: to set a value, write '='");
}
