#include "files/cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t count_digits(const char *text) {
    size_t count = 0;
    while (text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

static bool is_blank(char letter) {
    return letter > '\0' && letter <= ' ';
}

const char *trim(const char *text, size_t *length) {
    while (is_blank(*text))
        text++;
    for (*length = strlen(text); *length > 0 && is_blank(text[*length - 1]);)
        --*length;
    const bool is_quoted = *length >= 2 && text[0] == '\'' && text[*length - 1] == '\'';
    *length -= is_quoted ? 2 : 0;
    return text + is_quoted;
}

bool is_in_list(const char *list, const char *text) {
    for (size_t length = 0; *list != '\0'; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (strncasecmp(list, text, length) == 0 && text[length] == '\0')
            return true;
    }
    return false;
}

/* Takes out each mark that has digits before it and just three after. Spreadsheets write a space as
 * one that does not break. */
static void join_thousands(const char *mark, char *digits) {
    const char *marks = strcmp(mark, "space") == 0 || *mark == ' ' ? " \xc2\xa0\xe2\x80\xaf" : mark;
    char *end = digits + count_digits(digits);
    if (end == digits || end > digits + 3 || *digits == '0')
        return;
    for (size_t gap = 0; (gap = strspn(end, marks)) > 0 && count_digits(end + gap) == 3; end += 3)
        memmove(end, end + gap, strlen(end + gap) + 1);
}

/* `at` follows the first digits. Fortran writes a D for the E. */
static void read_fraction(char *digits, char *at, cell *found) {
    const size_t decimals = *at == '.' || *at == ',' ? count_digits(at + 1) : 0;
    if (*at == '.' || (*at == ',' && at > digits && decimals > 0)) {
        found->decimal_mark = *at;
        found->may_be_integer =
            at > digits && at <= digits + 3 && *digits != '0' && decimals == 3 && at[4] == '\0';
        *at = '.';
        if ((at[1 + decimals] | ' ') == 'd')
            at[1 + decimals] = 'e';
    }
    char *end = NULL;
    found->value = strtod(found->plain, &end);
    if (*end == '\0' && (*at | ' ') != 'x' && end[-1] != ')')
        found->kind = isnan(found->value) ? MISSING_CELL : REAL_CELL;
}

void read_cell(const reading *how, const char *text, cell *found) {
    size_t length = 0;
    char *plain = found->plain;
    text = trim(text, &length);
    found->kind = WORD_CELL;
    found->decimal_mark = '\0';
    if (length >= sizeof found->plain)
        return;
    ((char *)memcpy(plain, text, length))[length] = '\0';
    if (length == 0 || (how->missing != NULL && is_in_list(how->missing, plain)) ||
        (*plain > '9' && is_in_list("NA,N/A,null", plain))) {
        found->kind = MISSING_CELL;
        found->value = NAN;
        return;
    }
    if (*plain > '9' && is_in_list("true,false", plain))
        memcpy(plain, length == strlen("true") ? "1" : "0", 2);
    if (strncmp(plain, "\xe2\x88\x92", 3) == 0) /* a typographer's minus */
        *(char *)memmove(plain, plain + 2, length - 1) = '-';
    char *digits = plain + (*plain == '-' || *plain == '+');
    if (how->thousands != NULL)
        join_thousands(how->thousands, digits);
    char *at = digits + count_digits(digits);
    if (at > digits && *at == '\0')
        found->kind = INTEGER_CELL;
    else if (how->thousands == NULL || *at != how->thousands[0])
        read_fraction(digits, at, found);
}
