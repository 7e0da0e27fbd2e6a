/* The type and the bounds of each operation, and what is written in its place where C would lose
 * part of the true value, or leaves the result undefined. templates/prelude/checks.h has the
 * functions that are called. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "spec/code/parser.h"

static const jf_bounds TRUTH = {0, 1};

/* C's usual arithmetic conversions. */
static jf_type common_type(jf_type a, jf_type b) {
    static const jf_type by_rank[] = {JF_TYPE_F64, JF_TYPE_F32, JF_TYPE_U64, JF_TYPE_I64,
                                      JF_TYPE_U32};
    for (size_t k = 0; k < JF_COUNT_OF(by_rank); k++)
        if (a == by_rank[k] || b == by_rank[k])
            return by_rank[k];
    return JF_TYPE_I32;
}

/* The result of an operation on these, as yet of no type. */
static jf_operand result_of(const jf_operand *operands, size_t count) {
    jf_operand result = {
        .first = operands[0].first, .last = operands[count - 1].last, .is_literal = true};
    for (const jf_operand *operand = operands; operand < operands + count; operand++) {
        result.typing = JF_MAX(result.typing, operand->typing);
        result.is_fraction |= operand->is_fraction;
        result.is_literal &= operand->is_literal;
        result.needs_f64 |= operand->needs_f64;
        result.has_effect |= operand->has_effect;
    }
    jf_set_type(&result, &jf_unknown_type);
    return result;
}

static bool are_numbers(const jf_operand *operands, size_t count) {
    return count == 0 || (jf_is_number(operands) && are_numbers(operands + 1, count - 1));
}

static jf_operand as_truth(jf_operand result, jf_bounds bounds) {
    jf_set_type(&result, jf_number_type(JF_TYPE_I32));
    result.bounds = bounds;
    result.is_truth = true;
    result.is_fraction = result.is_widened = result.needs_f64 = false;
    return result;
}

/* ---- Widening ---- */

static bool is_in_map(const jf_parser *parser) {
    return parser->snippet != NULL && parser->snippet->scope.stage == JF_STAGE_MAP;
}

static bool is_widened(const jf_operand *operand) {
    return operand->is_widened && operand->type->number == JF_TYPE_U64;
}

static void widen(jf_parser *parser, jf_operand *operand, jf_type type) {
    if (operand->type->number == type)
        return;
    if (jf_wrap(parser, operand, ")", "(%s)(", jf_type_name(type)) && is_in_map(parser))
        parser->departs_from_c = true;
    operand->type = jf_number_type(type);
}

static bool is_rounded_by_f32(const jf_operand *integer, jf_typing typing) {
    const jf_bound value = integer->bounds.low;
    return integer->is_literal && typing == JF_UNTYPED
               ? (jf_bound)(float)value != value
               : integer->typing == JF_UNTYPED && !jf_bounds_fit(integer->bounds, JF_TYPE_F32);
}

/* C would round an integer of more than 24 bits to the f32 beside it. */
static jf_type unify_floats(jf_parser *parser, jf_operand *operands, size_t count, jf_type common,
                            jf_operand *result) {
    for (jf_operand *operand = operands; operand < operands + count; operand++) {
        if (common == JF_TYPE_F32 && is_in_map(parser) && jf_is_integer(operand) &&
            is_rounded_by_f32(operand, result->typing)) {
            widen(parser, operand, JF_TYPE_F64);
            common = JF_TYPE_F64;
            result->needs_f64 |= operand->is_literal;
        }
    }
    return common;
}

/* The type for untyped integers, whose own is `own`. A product of two u32 needs a u64. */
static jf_type type_holding(jf_type own, jf_bounds all) {
    if (own == JF_TYPE_U64 || jf_bounds_fit(all, own))
        return own;
    const jf_bounds nearly_u64 = {0, (jf_bound)1 << 64};
    return !jf_bounds_fit(all, JF_TYPE_I64) && jf_bounds_include(nearly_u64, all) ? JF_TYPE_U64
                                                                                  : JF_TYPE_I64;
}

/* Whether a value may be negative, and may as well need a u64: the difference of two u64 is so. */
static bool may_need_either_sign(const jf_parser *parser, const jf_operand *operands, size_t count,
                                 jf_bounds exact) {
    bool has_u64 = false;
    bool is_untyped = false;
    for (const jf_operand *operand = operands; operand < operands + count; operand++) {
        if (!jf_is_integer(operand))
            return false;
        has_u64 |= operand->typing == JF_UNTYPED && operand->bounds.high > INT64_MAX;
        is_untyped |= operand->typing == JF_UNTYPED;
    }
    const bool is_mostly_high = exact.low >= INT64_MIN && exact.high > (jf_bound)3 << 62;
    return is_in_map(parser) && is_untyped && exact.low < 0 && !jf_bounds_fit(exact, JF_TYPE_I64) &&
           (has_u64 || is_mostly_high);
}

static void widen_to_128_bits(jf_parser *parser, const jf_operand *operands, size_t count) {
    for (size_t k = 0; k < count; k++)
        parser->departs_from_c |= jf_wrap(parser, &operands[k], ")", "%s", "(jf_i128)(");
}

/* Such a value becomes an i64, and it is an error of the job if that can't hold it. */
static jf_operand check_fits_i64(jf_parser *parser, const jf_word *operation,
                                 const jf_operand *operands, size_t count, jf_operand result) {
    widen_to_128_bits(parser, operands, count);
    jf_wrap(parser, &result, ")", "jf_fit_i64(jf_p, %#llxULL, ",
            jf_check_at(parser, JF_FAULT_RANGE, operation));
    jf_set_type(&result, jf_number_type(JF_TYPE_I64));
    return result;
}

/* Brings numbers to the one type that the operation works in, which `result` gets. `exact` bounds
 * its true value, if they are integers. */
static void unify(jf_parser *parser, jf_operand *operands, size_t count, jf_bounds exact,
                  jf_operand *result) {
    jf_type common = JF_TYPE_I32;
    jf_type own = JF_TYPE_I32;
    jf_bounds all = exact;
    for (const jf_operand *operand = operands; operand < operands + count; operand++) {
        common = common_type(common, operand->type->number);
        own = common_type(own, is_widened(operand) ? JF_TYPE_I64 : operand->type->number);
        all = jf_bounds_of_either(all, operand->bounds);
    }
    if (jf_type_is_float(common)) {
        jf_set_type(result, jf_number_type(unify_floats(parser, operands, count, common, result)));
        return;
    }
    const jf_type type = result->typing == JF_UNTYPED ? type_holding(own, all) : common;
    for (size_t k = 0; k < count && type != common; k++)
        widen(parser, &operands[k], type);
    jf_set_type(result, jf_number_type(type));
    result->is_widened = type == JF_TYPE_U64 && own != JF_TYPE_U64;
    if (jf_bounds_fit(all, type))
        result->bounds = exact;
}

/* A u64 input stays a u64, which a negative number beside it would have to become too. That wraps
 * to the right answer in `x + -1`, so a constant counts only where `compares` is set. */
static void check_signs_agree(jf_parser *parser, const jf_operand pair[2], bool compares) {
    for (size_t k = 0; k < 2 && jf_is_integer(&pair[0]) && jf_is_integer(&pair[1]); k++) {
        const jf_operand *other = &pair[1 - k];
        const bool is_negative = other->typing == JF_UNTYPED && is_in_map(parser)
                                     ? other->bounds.low < 0
                                     : compares && other->bounds.high < 0;
        if (pair[k].typing == JF_UNTYPED && pair[k].type->number == JF_TYPE_U64 &&
            !pair[k].is_widened && is_negative)
            jf_parser_refuse(parser, other->first,
                             "this can be negative, and no type holds both it and the u64 beside "
                             "it: cast one of them, as with (f64) or (i64)");
    }
}

/* ---- Binary operators ---- */

/* Writes `jf_name_type(first_arguments left, right)`. */
static void call_instead(jf_parser *parser, jf_word *operation, const jf_operand *result,
                         const char *name, const char *first_arguments) {
    if (jf_wrap(parser, result, ")", "jf_%s_%s(%s", name, jf_type_name(result->type->number),
                first_arguments))
        operation->replacement = ",";
}

/* In a spec with no types of its own, `1 / 3` can't have been meant as 0, and `3 / 2` may have been
 * meant either way. A macro such as `N / 2` is surely C's. */
static bool literals_divide_truly(jf_parser *parser, const jf_word *operation,
                                  const jf_operand pair[2]) {
    const jf_bound dividend = pair[0].bounds.low;
    const jf_bound divisor = pair[1].bounds.low;
    if (divisor == 0 || dividend % divisor == 0)
        return false;
    if (dividend / divisor != 0 && !pair[0].first->is_expanded && !pair[1].first->is_expanded)
        jf_parser_refuse(parser, operation,
                         "C would drop the fraction of these whole numbers: write one as a float, "
                         "as in '3.0 / 2', or for C's division cast one, as in '(i64)3 / 2'");
    return dividend / divisor == 0;
}

static bool divides_truly(jf_parser *parser, const jf_word *operation, const jf_operand pair[2]) {
    if (pair[0].is_cast || pair[1].is_cast || parser->constant_depth > 0 ||
        parser->snippet == NULL || !parser->snippet->scope.divides_truly)
        return false;
    if (pair[0].is_literal && pair[1].is_literal)
        return literals_divide_truly(parser, operation, pair);
    return pair[0].typing != JF_WRITTEN || pair[1].typing != JF_WRITTEN;
}

/* x86 traps on a divisor of zero, and on the least integer over -1. */
static void check_division(jf_parser *parser, jf_word *operation, const jf_operand pair[2],
                           const jf_operand *result) {
    const jf_type type = result->type->number;
    const jf_bounds divisor = jf_bounds_as(pair[1].bounds, type);
    const bool may_overflow = jf_bounds_include(divisor, jf_bounds_at(-1)) &&
                              jf_bounds_as(pair[0].bounds, type).low == jf_bounds_of(type).low;
    if (!may_overflow && !jf_bounds_include(divisor, jf_bounds_at(0)))
        return;
    char check[48];
    snprintf(check, sizeof check, "jf_p, %#llxULL, ",
             jf_check_at(parser, JF_FAULT_DIVISION, operation));
    call_instead(parser, operation, result, jf_word_is(operation, "/") ? "divide" : "remainder",
                 check);
}

static jf_operand apply_shift(jf_parser *parser, jf_word *operation, jf_operand pair[2]) {
    jf_operand result = result_of(pair, 2);
    unify(parser, pair, 1, jf_bounds_apply(*operation->token.start, pair[0].bounds, pair[1].bounds),
          &result);
    const jf_bounds counts = {0, 8 * (jf_bound)jf_type_size(result.type->number) - 1};
    if (!jf_bounds_include(counts, pair[1].bounds))
        call_instead(parser, operation, &result,
                     jf_word_is(operation, "<<") ? "shift_left" : "shift_right", "");
    return result;
}

static jf_operand compare(jf_parser *parser, const jf_word *operation, jf_operand pair[2]) {
    jf_operand result = result_of(pair, 2);
    if (!are_numbers(pair, 2))
        return as_truth(result, TRUTH);
    check_signs_agree(parser, pair, true);
    if (may_need_either_sign(parser, pair, 2,
                             jf_bounds_of_either(pair[0].bounds, pair[1].bounds))) {
        widen_to_128_bits(parser, pair, 2);
        return as_truth(result, TRUTH);
    }
    unify(parser, pair, 2, pair[0].bounds, &result);
    if (!jf_is_integer(&result) || !jf_bounds_are_one_value(result.bounds) ||
        !jf_bounds_are_one_value(pair[1].bounds))
        return as_truth(result, TRUTH);
    const jf_bound a = pair[0].bounds.low;
    const jf_bound b = pair[1].bounds.low;
    const char *holding = a < b ? " < <= != " : a > b ? " > >= != " : " <= >= == ";
    return as_truth(result, jf_bounds_at(jf_word_is_one_of(operation, holding)));
}

static jf_bounds truth_of(const jf_operand *operand) {
    return jf_is_integer(operand) && jf_bounds_are_one_value(operand->bounds)
               ? jf_bounds_at(operand->bounds.low != 0)
               : TRUTH;
}

static jf_operand move_pointer(jf_parser *parser, const jf_operand pair[2]) {
    jf_operand result = result_of(pair, 2);
    const jf_operand *address = &pair[jf_is_number(&pair[0])];
    const jf_c_type *moved = address->type;
    result.home = jf_home_of(address);
    result.typing = JF_WRITTEN;
    if (moved->form != JF_FORM_POINTER && moved->form != JF_FORM_ARRAY)
        return result;
    if (jf_is_number(&pair[0]) || jf_is_number(&pair[1]))
        jf_set_type(&result,
                    jf_make_type(parser, (jf_c_type){JF_FORM_POINTER, .inner = moved->inner}));
    else
        jf_set_type(&result, jf_number_type(JF_TYPE_I64));
    return result;
}

static jf_operand calculate(jf_parser *parser, jf_word *operation, jf_operand pair[2]) {
    const char symbol = *operation->token.start;
    const bool are_integers = jf_is_integer(&pair[0]) && jf_is_integer(&pair[1]);
    jf_operand result = result_of(pair, 2);
    if (parser->yields != NULL && result.typing == JF_UNTYPED && strchr("+-*<", symbol) != NULL)
        parser->yields->has_arithmetic = true;
    if (symbol == '<' || symbol == '>')
        return are_integers ? apply_shift(parser, operation, pair) : result;
    if (symbol == '/' && are_integers && divides_truly(parser, operation, pair)) {
        widen(parser, &pair[0], JF_TYPE_F64);
        result.is_fraction = true;
    }
    if (strchr("&|^", symbol) == NULL)
        check_signs_agree(parser, pair, symbol == '%');
    const jf_bounds exact = jf_bounds_apply(symbol, pair[0].bounds, pair[1].bounds);
    if (strchr("+-*", symbol) != NULL && may_need_either_sign(parser, pair, 2, exact))
        return check_fits_i64(parser, operation, pair, 2, result);
    unify(parser, pair, 2, exact, &result);
    if ((symbol == '/' || symbol == '%') && jf_is_integer(&result))
        check_division(parser, operation, pair, &result);
    result.is_truth = pair[0].is_truth && pair[1].is_truth && strchr("&|^", symbol) != NULL;
    return result;
}

jf_operand jf_apply_binary(jf_parser *parser, jf_word *operation, jf_operand left,
                           jf_operand right) {
    jf_operand pair[] = {left, right};
    jf_operand result;
    if (jf_word_is_one_of(operation, " && || "))
        result = as_truth(result_of(pair, 2), jf_bounds_apply(*operation->token.start,
                                                              truth_of(&left), truth_of(&right)));
    else if (jf_word_is_one_of(operation, " < > <= >= == != "))
        result = compare(parser, operation, pair);
    else if (are_numbers(pair, 2))
        result = calculate(parser, operation, pair);
    else
        result = move_pointer(parser, pair);
    result.operation = operation;
    return result;
}

/* ---- Other operations ---- */

static jf_bounds negated(jf_bounds bounds) {
    return (jf_bounds){-bounds.high, -bounds.low};
}

jf_operand jf_apply_unary(jf_parser *parser, jf_word *operation, jf_operand operand) {
    jf_operand result = result_of(&operand, 1);
    if (jf_word_is(operation, "!"))
        return as_truth(result, jf_bounds_apply('^', truth_of(&operand), jf_bounds_at(1)));
    if (!jf_is_number(&operand))
        return result;
    const jf_bounds negative = negated(operand.bounds);
    result.first = operation;
    if (jf_word_is(operation, "-") && may_need_either_sign(parser, &operand, 1, negative))
        return check_fits_i64(parser, operation, &operand, 1, result);
    unify(parser, &operand, 1,
          jf_word_is(operation, "+")   ? operand.bounds
          : jf_word_is(operation, "-") ? negative
                                       : (jf_bounds){negative.low - 1, negative.high - 1},
          &result);
    result.is_cast = operand.is_cast;
    return result;
}

jf_operand jf_apply_choice(jf_parser *parser, jf_operand one, jf_operand other) {
    jf_operand pair[] = {one, other};
    jf_operand result = result_of(pair, 2);
    const jf_c_type *type = jf_is_number(&one) ? other.type : one.type;
    if (are_numbers(pair, 2))
        unify(parser, pair, 2, jf_bounds_of_either(one.bounds, other.bounds), &result);
    else if (type->form == JF_FORM_ARRAY)
        result.type = jf_make_type(parser, (jf_c_type){JF_FORM_POINTER, .inner = type->inner});
    else
        result.type = type;
    if (one.type->form == JF_FORM_ARRAY && other.type->form == JF_FORM_ARRAY)
        result.home = jf_home_of(&one);
    return result;
}

static jf_bounds bounds_of_call(const char *name, jf_bounds a, jf_bounds b) {
    if (strcmp(name, "abs") == 0)
        return a.low >= 0 ? a : (jf_bounds){0, JF_MAX(-a.low, a.high)};
    if (strcmp(name, "min") == 0)
        return (jf_bounds){JF_MIN(a.low, b.low), JF_MIN(a.high, b.high)};
    if (strcmp(name, "max") == 0)
        return (jf_bounds){JF_MAX(a.low, b.low), JF_MAX(a.high, b.high)};
    return jf_bounds_apply(strcmp(name, "wrapping_add") == 0 ? '+' : '*', a, b);
}

jf_operand jf_apply_function(jf_parser *parser, const jf_function *function,
                             jf_operand *arguments) {
    const size_t count = function->arity;
    jf_operand result = result_of(arguments, count);
    if (!are_numbers(arguments, count))
        return result;
    if (function->kind == JF_TEST_OF_FLOAT)
        return as_truth(result, TRUTH);
    if (function->kind == JF_OF_ANY_NUMBER) {
        if (strcmp(function->name, "min") == 0 || strcmp(function->name, "max") == 0)
            check_signs_agree(parser, arguments, true);
        unify(parser, arguments, count,
              bounds_of_call(function->name, arguments[0].bounds, arguments[count - 1].bounds),
              &result);
        return result;
    }
    jf_type common = JF_TYPE_I32;
    for (size_t k = 0; k < count; k++)
        common = common_type(common, arguments[k].type->number);
    const bool is_f32 =
        function->is_f32 || unify_floats(parser, arguments, count, common, &result) == JF_TYPE_F32;
    jf_set_type(&result, jf_number_type(is_f32 ? JF_TYPE_F32 : JF_TYPE_F64));
    return result;
}

void jf_apply_index(jf_parser *parser, const jf_operand *array, const jf_word *bracket,
                    const jf_operand *index, bool is_address) {
    if (array->type->form != JF_FORM_ARRAY || !jf_is_integer(index))
        return;
    const int64_t length = array->type->length;
    if (jf_bounds_include((jf_bounds){0, length - 1 + is_address}, index->bounds))
        return;
    if (length > 0 && jf_bounds_are_one_value(index->bounds) && parser->dead_depth == 0)
        jf_parser_refuse(parser, index->first,
                         "this index is outside the array, whose indices run from 0 to %" PRId64,
                         length - 1);
    const char *whole = length > 0 ? "" : jf_copy_operand(parser, array);
    const char *closing =
        length > 0 ? jf_arena_printf(&parser->arena, "), %" PRId64 ")", length + is_address)
                   : jf_arena_printf(&parser->arena, "), sizeof(%s) / sizeof(%s)[0] + %d)", whole,
                                     whole, is_address);
    if (closing == NULL)
        jf_parser_fail(parser, jf_out_of_memory());
    else
        jf_wrap(parser, index, closing, "jf_index(jf_p, %#llxULL, (",
                jf_check_at(parser, JF_FAULT_INDEX, bracket));
}

void jf_convert(jf_parser *parser, const jf_operand *value, const jf_c_type *type) {
    if (type->form != JF_FORM_NUMBER)
        return;
    jf_check_is_no_struct(parser, value);
    if (type->number == JF_TYPE_BOOL)
        jf_check_is_no_array(parser, value);
    else
        jf_check_is_no_address(parser, value);
    if (jf_is_float(value) && jf_cuts_floats(type->number))
        jf_wrap(parser, value, "))", "jf_%s_to_%s((", jf_type_name(value->type->number),
                jf_type_name(type->number));
}
