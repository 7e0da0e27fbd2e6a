#include "values.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "files/letters.h"

static const char SEPARATORS[] = ", \t\n{}";

/* Outside these powers of ten a float is printed with an exponent, as Python does. */
enum {
    LEAST_PLAIN_EXPONENT = -4,
    MOST_PLAIN_EXPONENT = 15,
    NUMBER_SIZE = 40
};

jf_field declared_field_at(const jf_reducer *reducer, jf_role role, size_t index) {
    jf_field field = JF_FIELD_INIT;
    jf_reducer_field(reducer, role, index, &field);
    return field;
}

jf_field field_at(const jf_reducer *reducer, jf_role role, size_t index) {
    jf_field field = declared_field_at(reducer, role, index);
    if (field.type == JF_TYPE_C64 || field.type == JF_TYPE_C128) {
        field.type = field.type == JF_TYPE_C64 ? JF_TYPE_F32 : JF_TYPE_F64;
        field.length = field.length > 0 ? 2 * field.length : 2;
    }
    return field;
}

static size_t components_of(const jf_field *field) {
    return field->length > 0 ? field->length : 1;
}

static bool is_signed(jf_type type) {
    return type >= JF_TYPE_I8 && type <= JF_TYPE_I64;
}

static bool reads_back(const char *text, double value, bool is_f32) {
    return is_f32 ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value;
}

/* Above a power of two, floats lie twice as far apart as below it. There the nearest decimal of
 * some length may fail to read back while the next one up succeeds. */
static void find_shortest(double magnitude, bool is_f32, char text[NUMBER_SIZE]) {
    for (int decimals = 0; decimals < DBL_DECIMAL_DIG; decimals++) {
        snprintf(text, NUMBER_SIZE, "%.*e", decimals, magnitude);
        if (reads_back(text, magnitude, is_f32))
            return;
        char *last_digit = strchr(text, 'e') - 1;
        if (*last_digit < '9' && (++*last_digit, reads_back(text, magnitude, is_f32)))
            return;
    }
}

static void print_finite(FILE *stream, double magnitude, bool is_f32) {
    char text[NUMBER_SIZE];
    find_shortest(magnitude, is_f32, text);
    const char *mark = strchr(text, 'e');
    const long exponent = strtol(mark + 1, NULL, 10);
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT) {
        fputs(text, stream);
        return;
    }
    const char *digit = text;
    for (long power = exponent > 0 ? exponent : 0; power >= 0 || digit < mark; power--) {
        if (power == -1)
            fputc('.', stream);
        digit += *digit == '.';
        fputc(power > exponent || digit == mark ? '0' : *digit++, stream);
    }
}

static void print_float(FILE *stream, double value, bool is_f32) {
    if (signbit(value) && !isnan(value))
        fputc('-', stream);
    if (isfinite(value))
        print_finite(stream, fabs(value), is_f32);
    else
        fputs(isnan(value) ? "nan" : "inf", stream);
}

/* Integers pass through the low bytes of a 64-bit word; every CUDA host is little-endian. */
static void print_value(FILE *stream, jf_type type, const char *bytes) {
    union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {0};
    memcpy(&value, bytes, jf_type_size(type));
    const uint64_t sign = (uint64_t)1 << (8 * jf_type_size(type) - 1);
    if (type == JF_TYPE_F32 || type == JF_TYPE_F64)
        print_float(stream, type == JF_TYPE_F32 ? value.f32 : value.f64, type == JF_TYPE_F32);
    else if (is_signed(type))
        fprintf(stream, "%" PRId64, (int64_t)((value.bits ^ sign) - sign));
    else
        fprintf(stream, "%" PRIu64, value.bits);
}

void print_result(FILE *stream, const jf_reducer *reducer, const void *result, char end) {
    for (size_t index = 0; index < jf_reducer_field_count(reducer, JF_ROLE_RESULT); index++) {
        const jf_field field = field_at(reducer, JF_ROLE_RESULT, index);
        for (size_t k = 0; k < components_of(&field); k++) {
            if (index > 0 || k > 0)
                fputc(' ', stream);
            print_value(stream, field.type,
                        (const char *)result + field.offset + k * jf_type_size(field.type));
        }
    }
    fputc(end, stream);
}

void print_json_string(FILE *stream, const char *text) {
    fputc('"', stream);
    while (*text != '\0') {
        const char *start = text;
        const wint_t letter = take_letter(&text);
        if (letter < ' ' || (letter >= 0x7f && text == start + 1))
            fprintf(stream, "\\u%04x", (unsigned)letter);
        else
            fprintf(stream, "%s%.*s", letter == '"' || letter == '\\' ? "\\" : "",
                    (int)(text - start), start);
    }
    fputc('"', stream);
}

static void print_json_value(FILE *stream, jf_type type, const char *bytes) {
    float narrow = 0;
    double wide = 0;
    if (type == JF_TYPE_F32 || type == JF_TYPE_F64)
        memcpy(type == JF_TYPE_F32 ? (void *)&narrow : &wide, bytes, jf_type_size(type));
    const char *quote = isfinite(narrow) && isfinite(wide) ? "" : "\"";
    fputs(quote, stream);
    if (type == JF_TYPE_BOOL)
        fputs(*bytes != 0 ? "true" : "false", stream);
    else
        print_value(stream, type, bytes);
    /* Or a reader would take it for an integer, and -0 for 0. */
    const double value = narrow + wide;
    const bool is_whole =
        (type == JF_TYPE_F32 || type == JF_TYPE_F64) && value == trunc(value) && fabs(value) < 1e16;
    fputs(is_whole ? ".0" : quote, stream);
}

void print_json(FILE *stream, const jf_reducer *reducer, const void *result) {
    const size_t count = jf_reducer_field_count(reducer, JF_ROLE_RESULT);
    for (size_t index = 0; index < count; index++) {
        const jf_field field = field_at(reducer, JF_ROLE_RESULT, index);
        if (count > 1)
            fprintf(stream, "%s\"%s\": ", index > 0 ? ", " : "{", field.name);
        for (size_t k = 0; k < components_of(&field); k++) {
            fputs(k > 0 ? ", " : field.length > 0 ? "[" : "", stream);
            print_json_value(stream, field.type,
                             (const char *)result + field.offset + k * jf_type_size(field.type));
        }
        fputs(field.length > 0 ? "]" : "", stream);
    }
    fputs(count > 1 ? "}" : "", stream);
}

/* These two return the end of what they read, or NULL if it is out of range. */
static const char *parse_integer(const char *text, jf_type type, char *bytes) {
    const size_t unused_bits = 64 - (type == JF_TYPE_BOOL ? 1 : 8 * jf_type_size(type));
    const bool is_negative = *text == '-';
    const char *digits = text + (is_negative || *text == '+');
    if (*digits < '0' || *digits > '9')
        return text;
    char *end = NULL;
    errno = 0;
    const uint64_t magnitude = strtoull(digits, &end, (digits[1] | ' ') == 'x' ? 16 : 10);
    const uint64_t largest = is_signed(type) ? (UINT64_MAX >> unused_bits >> 1) + is_negative
                             : is_negative   ? 0
                                             : UINT64_MAX >> unused_bits;
    const uint64_t bits = is_negative ? 0 - magnitude : magnitude;
    memcpy(bytes, &bits, jf_type_size(type));
    return errno == 0 && magnitude <= largest ? end : NULL;
}

static const char *parse_float(const char *text, jf_type type, char *bytes) {
    char *end = NULL;
    errno = 0;
    const double value = type == JF_TYPE_F32 ? strtof(text, &end) : strtod(text, &end);
    const float narrow = (float)value;
    memcpy(bytes, type == JF_TYPE_F32 ? (const void *)&narrow : &value, jf_type_size(type));
    return errno == ERANGE && isinf(value) ? NULL : end;
}

bool parse_number(const char *text, jf_type type, void *bytes) {
    const char *end = (type == JF_TYPE_F32 || type == JF_TYPE_F64 ? parse_float : parse_integer)(
        text, type, bytes);
    return end != NULL && end != text && *end == '\0';
}

static outcome parse_value(const char *flag, const char *text, size_t length, jf_type type,
                           char *bytes) {
    if (type == JF_TYPE_BOOL && (strncmp(text, "true", length > 4 ? length : 4) == 0 ||
                                 strncmp(text, "false", length > 5 ? length : 5) == 0)) {
        *bytes = (char)(*text == 't');
        return SUCCEEDED;
    }
    const bool is_float = type == JF_TYPE_F32 || type == JF_TYPE_F64;
    const char *end = (is_float ? parse_float : parse_integer)(text, type, bytes);
    if (end != text + length)
        return misuse("%s: '%.*s' is %s %s", flag, (int)length, text,
                      end == NULL ? "out of range for" : "not a value of", jf_type_name(type));
    return SUCCEEDED;
}

outcome fill_field(const char *text, const jf_field *field, record *values) {
    for (size_t k = 0; k < components_of(field); k++)
        TRY(parse_value(field->name, field->type == JF_TYPE_BOOL ? "1" : text,
                        field->type == JF_TYPE_BOOL ? 1 : strlen(text), field->type,
                        values->bytes + field->offset + k * jf_type_size(field->type)));
    return SUCCEEDED;
}

outcome parse_fields(const char *flag, const char *text, const jf_reducer *reducer, jf_role role,
                     size_t first, size_t count, record *values) {
    size_t needed = 0;
    size_t given = 0;
    for (size_t index = first; index < first + count; index++) {
        const jf_field field = field_at(reducer, role, index);
        for (size_t k = 0; k < components_of(&field); k++, needed++) {
            text += strspn(text, SEPARATORS);
            const size_t length = strcspn(text, SEPARATORS);
            if (length > 0)
                TRY(parse_value(flag, text, length, field.type,
                                values->bytes + field.offset + k * jf_type_size(field.type)));
            given += length > 0;
            text += length;
        }
    }
    if (given < needed || text[strspn(text, SEPARATORS)] != '\0')
        return misuse("%s takes %zu value%s, but has %s", flag, needed, needed == 1 ? "" : "s",
                      given < needed ? "fewer" : "more");
    return SUCCEEDED;
}
