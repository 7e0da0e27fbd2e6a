#include "files/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "files/letters.h"

bool add_name(column_names *names, const char *name, size_t length) {
    const bool is_full = (names->count & (names->count - 1)) == 0;
    char **of =
        is_full ? reallocarray((void *)names->of, 2 * names->count + 1, sizeof *of) : names->of;
    if (of == NULL)
        return false;
    names->of = of;
    of[names->count] = strndup(name, length);
    return of[names->count] != NULL && ++names->count > 0;
}

void free_names(column_names *names) {
    while (names->count > 0)
        free(names->of[--names->count]);
    free((void *)names->of);
}

static bool is_same_in_any_case(const char *item, size_t length, const char *name) {
    const char *end = item + length;
    while (item < end && *name != '\0')
        if (in_lower_case(take_letter(&item)) != in_lower_case(take_letter(&name)))
            return false;
    return item == end && *name == '\0';
}

size_t find_name(const char *item, size_t length, const column_names *names, size_t *place) {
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
