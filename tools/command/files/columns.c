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

bool snippets_name(const reading *how, const char *name) {
    const size_t length = strlen(name);
    for (size_t at = 0; at < length; at++)
        if (!is_in_word(name[at]) || isdigit((unsigned char)name[0]))
            return false;
    for (size_t k = 0; length > 0 && k < sizeof how->snippets / sizeof how->snippets[0]; k++) {
        const char *code = how->snippets[k] != NULL ? how->snippets[k] : "";
        for (const char *at = code; (at = strstr(at, name)) != NULL; at++)
            if ((at == code || (!is_in_word(at[-1]) && at[-1] != '.')) && !is_in_word(at[length]) &&
                at[length + strspn(at + length, " ")] != '(')
                return true;
    }
    return false;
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
    static locale_t unicode;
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

bool has_columns(const reading *how, const column_names *names) {
    size_t place = 0;
    bool has_any = false;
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

outcome choose_columns(const reading *how, const char *file_name, const column_names *names,
                       size_t width, choice *chosen) {
    size_t place = 0;
    bool has_declared = how->columns == NULL && how->declared[0] != NULL;
    for (const char *const *name = how->declared; *name != NULL; name++)
        has_declared &= find_name(*name, strlen(*name), names, &place) > 0;

    chosen->count = 0;
    for (const char *item = how->columns; item != NULL;
         item = next_item(item, item_length(item, names)))
        TRY(add_named(file_name, item, item_length(item, names), names, width, chosen));
    for (const char *const *name = how->declared; has_declared && *name != NULL; name++)
        TRY(add_named(file_name, *name, strlen(*name), names, 0, chosen));
    for (size_t k = 0; how->columns == NULL && how->declared[0] == NULL && k < names->count; k++)
        if (snippets_name(how, names->of[k]))
            TRY(add_named(file_name, names->of[k], strlen(names->of[k]), names, 0, chosen));
    return SUCCEEDED;
}
