#include "files/columns.h"

#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_';
}

bool is_unnamed_input(const char *name) {
    return strlen(name) == 1 && strchr("xyz", name[0]) != NULL;
}

/* A column called I or t must not take the place of `i` or `T`. */
static bool is_use_of(const char *code, const char *at, const char *name, size_t length) {
    const bool is_exact = strncmp(at, name, length) == 0;
    return (at == code || (!is_in_word(at[-1]) && at[-1] != '.')) && !is_in_word(at[length]) &&
           at[length + strspn(at + length, " ")] != '(' &&
           (is_exact || length > 1 || strchr("ijgrT", *at) == NULL);
}

bool snippets_name(const reading *how, const char *name, char spelling[LONGEST_NAME + 1]) {
    const size_t length = strlen(name);
    const char *found = NULL;
    for (const char *at = name; *at != '\0'; at++)
        if (!is_in_word(*at) || isdigit((unsigned char)name[0]))
            return false;
    for (size_t k = 0; length > 0 && k < sizeof how->snippets / sizeof how->snippets[0]; k++) {
        const char *code = how->snippets[k] != NULL ? how->snippets[k] : "";
        for (const char *at = code; (at = strcasestr(at, name)) != NULL; at++)
            if (is_use_of(code, at, name, length) &&
                (found == NULL || strncmp(at, name, length) == 0))
                found = at;
    }
    if (found != NULL)
        snprintf(spelling, LONGEST_NAME + 1, "%.*s", (int)length, found);
    return found != NULL;
}

/* In lower case. A byte that is not UTF-8 is taken as Latin-1, as older spreadsheets write it. */
static wint_t next_letter(const char **text, const char *end) {
    wchar_t letter = 0;
    size_t length = mbrtowc(&letter, *text, (size_t)(end - *text), &(mbstate_t){0});
    if (length == 0 || length > (size_t)(end - *text)) {
        letter = (unsigned char)**text;
        length = 1;
    }
    *text += length;
    return towlower((wint_t)letter);
}

static bool is_same_in_any_case(const char *item, size_t length, const char *name) {
    static _Thread_local locale_t unicode;
    if (unicode == (locale_t)0)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t before = uselocale(unicode);
    const char *item_end = item + length;
    const char *name_end = name + strlen(name);
    bool is_same = true;
    while (is_same && item < item_end && name < name_end)
        is_same = next_letter(&item, item_end) == next_letter(&name, name_end);
    uselocale(before);
    return is_same && item == item_end && name == name_end;
}

/* Returns how many have that name. Its own letter case decides between those that differ in it. */
static size_t find_name(const char *item, size_t length, const column_names *names, size_t *place) {
    size_t found = 0;
    for (int is_exact = 1; is_exact >= 0 && found == 0; is_exact--) {
        for (size_t k = names->count; length > 0 && k-- > 0;) {
            const char *name = names->of[k];
            if (is_exact ? strncmp(item, name, length) == 0 && name[length] == '\0'
                         : is_same_in_any_case(item, length, name)) {
                *place = k;
                found++;
            }
        }
    }
    return found;
}

/* Commas split the list, unless all that is left of it is a name. */
static size_t item_length(const char *item, const column_names *names) {
    size_t place = 0;
    return find_name(item, strlen(item), names, &place) > 0 ? strlen(item) : strcspn(item, ",");
}

static const char *next_item(const char *item, size_t length) {
    return item[length] == ',' ? item + length + 1 + strspn(item + length + 1, " ") : NULL;
}

/* The number of a column, or 0. */
static size_t number_of(const char *item, size_t length, size_t width) {
    const size_t number = strspn(item, "0123456789") == length ? strtoul(item, NULL, 10) : 0;
    return number <= width ? number : 0;
}

static bool has_declared(const reading *how, const column_names *names) {
    size_t place = 0;
    for (const char *const *name = how->declared; *name != NULL; name++)
        if (find_name(*name, strlen(*name), names, &place) == 0)
            return false;
    return how->declared[0] != NULL && !how->has_other_files;
}

/* Of two columns that differ only in case, a snippet means the one that it spells. */
static bool is_in_snippets(const reading *how, const column_names *names, size_t column) {
    char spelling[LONGEST_NAME + 1];
    size_t place = column;
    return how->declared[0] == NULL && snippets_name(how, names->of[column], spelling) &&
           (find_name(spelling, strlen(spelling), names, &place) > 1 || place == column);
}

bool has_columns(const reading *how, const column_names *names) {
    size_t place = 0;
    bool has_any = how->columns == NULL && has_declared(how, names);
    for (size_t k = 0; how->columns == NULL && k < names->count; k++)
        has_any |= is_in_snippets(how, names, k);
    for (const char *item = how->columns; item != NULL;
         item = next_item(item, item_length(item, names))) {
        const size_t length = item_length(item, names);
        const bool is_number = number_of(item, length, names->count) > 0;
        if (!is_number && find_name(item, length, names, &place) == 0)
            return false;
        has_any |= !is_number;
    }
    return has_any;
}

names_text describe_names(const column_names *names) {
    names_text list = {""};
    for (size_t k = 0, used = 0; k < names->count; k++, used = strlen(list.text)) {
        const bool fits = used + strlen(names->of[k]) + sizeof ", , ..." <= sizeof list.text;
        if (names->of[k][0] != '\0')
            snprintf(list.text + used, sizeof list.text - used, "%s%s", used > 0 ? ", " : "",
                     fits ? names->of[k] : "...");
        if (!fits)
            break;
    }
    for (char *at = list.text; *at != '\0'; at++)
        *at = (char)((unsigned char)*at < ' ' ? ' ' : *at);
    return list;
}

static outcome add_place(const char *file_name, size_t place, choice *chosen) {
    if (chosen->count == JF_MAX_INPUTS)
        return fail("more than %d columns of %s are asked for, which is the limit of inputs",
                    JF_MAX_INPUTS, file_name);
    chosen->places[chosen->count++] = place;
    return SUCCEEDED;
}

static outcome add_named(const char *file_name, const char *item, size_t length,
                         const column_names *names, size_t width, choice *chosen) {
    size_t place = 0;
    const size_t found = find_name(item, length, names, &place);
    const size_t number = number_of(item, length, width);
    if (found > 1)
        return fail("%s has %zu columns called '%.*s': give --column a number instead, from 1",
                    file_name, found, (int)length, item);
    if (found == 0 && number == 0)
        return names->count > 0
                   ? fail("%s has no column '%.*s'; it has %s", file_name, (int)length, item,
                          describe_names(names).text)
                   : fail("%s has no header, so no column '%.*s'; its columns are 1 to %zu",
                          file_name, (int)length, item, width);
    return add_place(file_name, found > 0 ? place : number - 1, chosen);
}

/* Names that mean something, and are not the file's, are more likely a slip than meant by position.
 */
static outcome check_unmatched(const reading *how, const char *file_name,
                               const column_names *names) {
    for (const char *const *name = how->declared; *name != NULL; name++)
        if (names->count > 1 && !is_unnamed_input(*name) && !how->declares_array &&
            !how->has_other_files)
            return fail("%s has the columns %s, which are not all of the spec's inputs: choose "
                        "with --column",
                        file_name, describe_names(names).text);
    return SUCCEEDED;
}

static bool snippets_spell(const reading *how, const char *name) {
    char spelling[LONGEST_NAME + 1];
    return snippets_name(how, name, spelling) && strcmp(spelling, name) == 0;
}

/* Some letters already mean something to a snippet, and the one that was meant can't be told. */
static outcome check_letter(const reading *how, const char *file_name, const char *name) {
    const char lower[] = {(char)tolower((unsigned char)name[0]), '\0'};
    if (strcmp(name, "T") == 0 && snippets_spell(how, name))
        return fail("%s has a column 'T', but in a snippet that is a type: call the column 't'",
                    file_name);
    if (strlen(name) == 1 && strchr("IJG", name[0]) != NULL && snippets_spell(how, lower) &&
        !snippets_spell(how, name))
        return fail("%s has a column '%s', but in a snippet '%s' is an index: write '%s' for the "
                    "column, or leave it out with --column",
                    file_name, name, lower, name);
    return SUCCEEDED;
}

static outcome check_letters(const reading *how, const char *file_name, const column_names *names,
                             const choice *chosen) {
    for (size_t k = 0; how->declared[0] == NULL && k < names->count; k++) {
        bool may_be_meant = how->columns == NULL;
        for (size_t other = 0; other < chosen->count; other++)
            may_be_meant |= chosen->places[other] == k;
        if (may_be_meant)
            TRY(check_letter(how, file_name, names->of[k]));
    }
    return SUCCEEDED;
}

outcome choose_columns(const reading *how, const char *file_name, const column_names *names,
                       size_t width, choice *chosen) {
    chosen->count = 0;
    for (const char *item = how->columns; item != NULL;
         item = next_item(item, item_length(item, names)))
        TRY(add_named(file_name, item, item_length(item, names), names, width, chosen));
    TRY(check_letters(how, file_name, names, chosen));
    if (how->columns != NULL)
        return SUCCEEDED;
    if (!has_declared(how, names))
        TRY(check_unmatched(how, file_name, names));
    for (const char *const *name = how->declared; has_declared(how, names) && *name != NULL; name++)
        TRY(add_named(file_name, *name, strlen(*name), names, 0, chosen));
    for (size_t k = 0; k < names->count; k++)
        if (is_in_snippets(how, names, k))
            TRY(add_named(file_name, names->of[k], strlen(names->of[k]), names, 0, chosen));
    return SUCCEEDED;
}

const char *column_advice(const reading *how, const char *advice) {
    return how->is_plain
               ? "this file must hold one array of numbers, and --column does not apply to it"
               : advice;
}
