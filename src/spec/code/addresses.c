/* C turns an array, and so a complex number, into its address, and then compares, tests or
 * subtracts that with no complaint. The result would tell where the data lies, and not what it is.
 *
 * What stays allowed is the walk along one array: `p = x + 1`, `p < x + 3` and `p - x`. */
#include "spec/code/parser.h"

static bool is_array(const jf_operand *operand) {
    return operand->type->form == JF_FORM_ARRAY;
}

static bool is_address(const jf_operand *operand) {
    return is_array(operand) || operand->type->form == JF_FORM_POINTER;
}

const jf_symbol *jf_home_of(const jf_operand *address) {
    return is_array(address) ? address->root : is_address(address) ? address->home : NULL;
}

/* An array, or a place that was reached from one. */
static bool is_never_null(const jf_operand *operand) {
    return is_array(operand) || (jf_home_of(operand) != NULL && operand->root == NULL);
}

void jf_check_is_no_address(jf_parser *parser, const jf_operand *operand) {
    const jf_symbol *home = jf_home_of(operand);
    if (!is_address(operand))
        return;
    if (home != NULL && home->type->form == JF_FORM_POINTER)
        jf_parser_refuse(parser, operand->first,
                         "this is a pointer, where one number belongs: index it, as in '%.*s[0]'",
                         JF_TOKEN_TEXT(&home->name));
    else
        jf_parser_refuse(parser, operand->first,
                         "this is %s, where one number belongs: name one part, as in 'x[0]'",
                         is_never_null(operand) ? "an array or a complex number" : "a pointer");
}

void jf_check_is_no_array(jf_parser *parser, const jf_operand *operand) {
    if (is_never_null(operand))
        jf_check_is_no_address(parser, operand);
}

static bool may_lie_in_one_array(const jf_operand *left, const jf_operand *right) {
    const jf_symbol *one = jf_home_of(left), *other = jf_home_of(right);
    return !(is_array(left) && is_array(right)) && (one == NULL || other == NULL || one == other);
}

/* Of an address and something else. `other` may be of a type that only the compiler knows. */
static bool is_sound(const jf_word *operation, const jf_operand *address, const jf_operand *other) {
    const bool is_equality = jf_word_is_one_of(operation, " == != ");
    if (jf_word_is_one_of(operation, " && || "))
        return !is_never_null(address);
    if (is_address(other))
        return (is_equality && !is_never_null(address) && !is_never_null(other)) ||
               (jf_word_is_one_of(operation, " - < > <= >= == != ") &&
                may_lie_in_one_array(address, other));
    if (!jf_is_number(other))
        return true;
    if (is_equality)
        return !is_never_null(address) && jf_is_integer(other) &&
               jf_bounds_include(jf_bounds_at(0), other->bounds);
    return jf_is_integer(other) && (jf_word_is(operation, "+") ||
                                    (jf_word_is(operation, "-") && address->first < operation));
}

void jf_check_addresses(jf_parser *parser, const jf_word *operation, const jf_operand *left,
                        const jf_operand *right) {
    if (is_address(left) && !is_sound(operation, left, right))
        jf_check_is_no_address(parser, left);
    if (is_address(right) && !is_sound(operation, right, left))
        jf_check_is_no_address(parser, right);
}
