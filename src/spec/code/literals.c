/* The types and values of numbers, characters and strings. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "spec/code/parser.h"

static bool has_any_of(const jf_token *number, const char *characters) {
    for (size_t at = 0; at < number->length; at++)
        if (strchr(characters, number->start[at]) != NULL)
            return true;
    return false;
}

/* The first type that holds it, of those that C tries for its base and its suffix. */
static jf_type type_of_integer(const jf_token *number, jf_bounds value, bool is_wide) {
    const bool is_unsigned = has_any_of(number, "uU");
    const bool is_decimal = number->start[0] != '0';
    if (!is_wide && !is_unsigned && jf_bounds_fit(value, JF_TYPE_I32))
        return JF_TYPE_I32;
    if (!is_wide && (is_unsigned || !is_decimal) && jf_bounds_fit(value, JF_TYPE_U32))
        return JF_TYPE_U32;
    return !is_unsigned && jf_bounds_fit(value, JF_TYPE_I64) ? JF_TYPE_I64 : JF_TYPE_U64;
}

/* Going by the exponent alone, since strtod would heed the locale. */
static bool is_past_f32(const jf_token *number, bool is_hex) {
    const size_t digits = strcspn(number->start, is_hex ? "pP" : "eE");
    return digits < number->length && labs(strtol(number->start + digits + 1, NULL, 10) % 100000) >
                                          (is_hex ? FLT_MAX_EXP - 1 : FLT_MAX_10_EXP);
}

static void read_number(const jf_parser *parser, const jf_token *number, jf_operand *literal) {
    const int prefix = number->length > 2 && number->start[0] == '0' ? number->start[1] | ' ' : 0;
    if (has_any_of(number, prefix == 'x' ? ".pP" : ".eE")) {
        const bool is_f32 = (number->start[number->length - 1] | ' ') == 'f';
        jf_set_type(literal, jf_number_type(is_f32 ? JF_TYPE_F32 : JF_TYPE_F64));
        literal->needs_f64 = !is_f32 && is_past_f32(number, prefix == 'x');
        return;
    }
    const jf_bounds value = jf_bounds_at(prefix == 'b' ? strtoull(number->start + 2, NULL, 2)
                                                       : strtoull(number->start, NULL, 0));
    const bool is_wide = parser->is_in_condition || has_any_of(number, "lL");
    jf_set_type(literal, jf_number_type(type_of_integer(number, value, is_wide)));
    literal->bounds = value;
    literal->is_literal = true;
}

void jf_read_literal(jf_parser *parser, const jf_word *word, jf_operand *literal) {
    static const jf_c_type character = {.form = JF_FORM_NUMBER, .number = JF_TYPE_I8};
    static const jf_c_type string = {.form = JF_FORM_ARRAY, .inner = &character};
    const char *text = word->token.start;
    if (word->token.kind == JF_TOKEN_NUMBER) {
        read_number(parser, &word->token, literal);
    } else if (text[0] == '\'') {
        jf_set_type(literal, &character);
        if (text[1] != '\\')
            literal->bounds = jf_bounds_at((signed char)text[1]);
    } else {
        jf_set_type(literal, &string);
        while (!jf_has_ended(parser) && parser->at->token.start[0] == '"')
            literal->last = jf_next_word(parser);
    }
}
