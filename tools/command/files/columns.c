#include "files/columns.h"

#include <stdlib.h>
#include <string.h>

/* ---- Lists and mentions ---- */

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

/* A column called I or t must not take the place of `i` or `T`. */
static size_t find_mention(const mention *of, const column_names *names, size_t *place) {
    const size_t found =
        *of->spelling != '\0' ? find_name(of->name, strlen(of->name), names, place) : 0;
    const bool must_be_exact = of->word.length == 1 && strchr("ijgrT", *of->name) != NULL;
    return found > 0 && must_be_exact && strcmp(names->of[*place], of->name) != 0 ? 0 : found;
}

/* Whether each item is a column, and some are by name. */
static bool has_listed(const char *list, const column_names *names) {
    size_t place = 0;
    bool has_any = false;
    for (const char *item = list; item != NULL; item = next_item(item, item_length(item, names))) {
        const size_t length = item_length(item, names);
        const bool is_number = number_of(item, length, names->count) > 0;
        if (!is_number && find_name(item, length, names, &place) == 0)
            return false;
        has_any |= !is_number;
    }
    return has_any;
}

bool has_columns(const reading *how, const column_names *names, bool have_numbers) {
    size_t place = 0;
    const bool is_by_number =
        how->columns == NULL || how->columns[strspn(how->columns, "0123456789, ")] == '\0';
    bool has_any = how->columns == NULL && !have_numbers && has_declared(how, names);
    for (size_t k = 0;
         is_by_number && !have_numbers && how->declared[0] == NULL && k < how->mentions->count; k++)
        has_any |= find_mention(&how->mentions->of[k], names, &place) > 0;
    return has_any || has_listed(how->columns, names) || has_listed(how->by, names);
}

/* ---- Choosing ---- */

static outcome find_place(const char *file_name, const char *item, size_t length,
                          const column_names *names, size_t width, size_t *place) {
    const size_t found = find_name(item, length, names, place);
    const size_t number = number_of(item, length, width);
    if (found > 1)
        return fail("%s has %zu columns called '%.*s': give --column a number instead, from 1",
                    file_name, found, (int)length, item);
    if (found == 0 && number == 0 && names->count > 0)
        return fail("%s has no column '%.*s'; it has %s%s", file_name, (int)length, item,
                    describe_names(names).text,
                    names->count == 1 ? ". If that is a title, give --skip-lines" : "");
    if (found == 0 && number == 0)
        return fail("%s has no header in its first 1000 lines, so no column '%.*s'; its columns "
                    "are 1 to %zu. --header takes the first row, after any --skip-lines",
                    file_name, (int)length, item, width);
    *place = found > 0 ? *place : number - 1;
    return SUCCEEDED;
}

/* What one choice has to go by. */
typedef struct chooser {
    const reading *how;
    const char *file_name;
    const column_names *names;
    size_t width;
    choice *chosen;
    size_t listed; /* how many of the first are from --column, or declared */
} chooser;

static outcome add_column(const chooser *work, const char *item, size_t length, size_t width) {
    choice *chosen = work->chosen;
    if (chosen->count == MOST_CHOSEN)
        return fail("more than %d columns of %s are asked for, which is the limit", MOST_CHOSEN,
                    work->file_name);
    return find_place(work->file_name, item, length, work->names, width,
                      &chosen->of[chosen->count++].place);
}

static outcome add_labels(const chooser *work) {
    choice *chosen = work->chosen;
    for (const char *item = work->how->by; item != NULL;
         item = next_item(item, item_length(item, work->names))) {
        if (chosen->label_count == MOST_LABEL_COLUMNS)
            return fail("--by has more than %d columns, which is the limit", MOST_LABEL_COLUMNS);
        TRY(find_place(work->file_name, item, item_length(item, work->names), work->names,
                       work->width, &chosen->labels[chosen->label_count++]));
    }
    return SUCCEEDED;
}

/* Names that mean something, and are not the file's, are more likely a slip than meant by
 * position. */
static outcome check_unmatched(const reading *how, const char *file_name,
                               const column_names *names) {
    for (const char *const *name = how->declared; *name != NULL; name++)
        if (names->count > 1 && strstr("x y z", *name) == NULL && !how->declares_array &&
            !how->has_other_files)
            return fail("%s has the columns %s, which are not all of the spec's inputs: choose "
                        "with --column",
                        file_name, describe_names(names).text);
    return SUCCEEDED;
}

/* Some letters already mean something to a snippet, and the one that was meant can't be told. */
static outcome check_letter(const chooser *work, const mention *each) {
    const char letter = (char)(each->word.length == 1 ? *each->name : ' ');
    const size_t position = (size_t)(letter - 'x');
    size_t place = 0;
    if (strchr("xyzijgT", letter) == NULL || find_name(each->name, 1, work->names, &place) == 0)
        return SUCCEEDED;
    const char *name = work->names->of[place];
    bool is_listed = false;
    for (size_t k = 0; k < work->listed; k++)
        is_listed |= work->chosen->of[k].place == place;
    if (letter == 'T' && *name == 'T' && (is_listed || work->listed == 0))
        return fail("%s has a column 'T', but in a snippet that is a type: call the column 't'",
                    work->file_name);
    if (strchr("ijg", letter) != NULL && *name != letter && !is_spelt(work->how->mentions, name) &&
        (is_listed || work->listed == 0))
        return fail("%s has a column '%s', but in a snippet '%c' is an index: write '%s' for the "
                    "column, or leave it out with --column",
                    work->file_name, name, letter, name);
    const bool is_other_input =
        position < 3 &&
        (work->how->has_other_files
             ? work->listed > 0 && !is_listed
             : position < work->listed &&
                   (work->chosen->of[position].place != place || work->chosen->side_by_side > 0));
    if (is_other_input ||
        (work->listed > 0 && !is_listed && *name == letter && strchr("ijg", letter) != NULL))
        return fail("%s has a column '%s', but '%c' may also mean %s: write `%s` for the file's "
                    "column, with the backticks, or %s",
                    work->file_name, name, letter,
                    is_other_input ? "one from --column" : "an index", name,
                    is_other_input ? "the other's own name" : "declare the --inputs");
    return SUCCEEDED;
}

/* Gives the name an input, which is a new one unless its column is listed and has no name yet. */
static outcome add_mentioned(chooser *work, const mention *each, bool may_rename) {
    choice *chosen = work->chosen;
    size_t place = 0;
    const size_t position = each->word.length == 1 ? (size_t)(*each->name - 'x') : SIZE_MAX;
    const bool is_positional =
        position < 3 && position < work->listed && !work->how->has_other_files;
    chosen_column *own = is_positional ? &chosen->of[position] : NULL;
    for (chosen_column *other = chosen->of; other < chosen->of + chosen->count; other++)
        own = strcmp(other->spelling, each->spelling) == 0 && *each->spelling != '\0' ? other : own;
    if (own == NULL &&
        ((position < 3 && work->listed > 0 && work->how->has_other_files) ||
         work->how->declared[0] != NULL || find_mention(each, work->names, &place) == 0))
        return SUCCEEDED;
    for (size_t k = 0; own == NULL && may_rename && k < work->listed; k++) {
        const char letter[] = {(char)(k < 3 ? 'x' + k : ' '), '\0'};
        own = chosen->of[k].place == place && *chosen->of[k].spelling == '\0' &&
                      !is_spelt(work->how->mentions, letter)
                  ? &chosen->of[k]
                  : NULL;
    }
    if (own == NULL) {
        TRY(add_column(work, each->name, strlen(each->name), 0));
        own = &chosen->of[chosen->count - 1];
    }
    if (each->has_odd_escape)
        return fail("a string that is compared with '%s' has an escape other than \\n, \\t, \\\\ "
                    "or a quote: write the letter itself",
                    each->name);
    for (const mention *other = work->how->mentions->of; other < each; other++)
        if (strcmp(other->spelling, each->spelling) == 0 &&
            (other->value == NULL) != (each->value == NULL))
            return fail("'%s' is compared with a string, so it is text, and can't also be a number",
                        each->name);
    memcpy(own->spelling, each->spelling, sizeof own->spelling);
    own->is_text = each->value != NULL;
    return SUCCEEDED;
}

/* With no map the first is folded, so numbers come before text, and then in the file's order. */
static int compare_columns(const void *one, const void *other) {
    const chosen_column *a = one, *b = other;
    return a->is_text != b->is_text ? a->is_text - b->is_text
                                    : (a->place > b->place) - (a->place < b->place);
}

static outcome add_listed(chooser *work) {
    const reading *how = work->how;
    choice *chosen = work->chosen;
    for (const char *item = how->columns; item != NULL;
         item = next_item(item, item_length(item, work->names)))
        TRY(add_column(work, item, item_length(item, work->names), work->width));
    if (how->columns == NULL && !has_declared(how, work->names))
        TRY(check_unmatched(how, work->file_name, work->names));
    for (size_t k = 0;
         how->columns == NULL && has_declared(how, work->names) && how->declared[k] != NULL; k++)
        TRY(add_column(work, how->declared[k], strlen(how->declared[k]), 0));
    for (size_t k = 0; k < chosen->count && !how->has_other_files && how->declared[k] != NULL; k++)
        snprintf(chosen->of[k].spelling, sizeof chosen->of[k].spelling, "%s", how->declared[k]);
    work->listed = chosen->count;
    return SUCCEEDED;
}

outcome choose_columns(const reading *how, const char *file_name, const column_names *names,
                       size_t width, choice *chosen) {
    const mentions *all = how->mentions;
    chooser work = {how, file_name, names, width, chosen, 0};
    TRY(add_labels(&work));
    TRY(add_listed(&work));
    const bool takes_one_input = how->mentions->snippets[0] == NULL && !how->has_other_files &&
                                 how->declared[1] == NULL && !is_spelt(all, "y") &&
                                 !is_spelt(all, "z");
    chosen->side_by_side = takes_one_input && chosen->count > 1 ? chosen->count : 0;
    for (size_t k = 0; k < all->count; k++) {
        TRY(how->declared[0] == NULL ? check_letter(&work, &all->of[k]) : SUCCEEDED);
        TRY(add_mentioned(&work, &all->of[k], chosen->side_by_side == 0));
    }
    qsort(chosen->of + work.listed, chosen->count - work.listed, sizeof *chosen->of,
          compare_columns);
    if (chosen->count == 0 && chosen->label_count > 0 && how->only_counts)
        chosen->of[chosen->count++] = (chosen_column){chosen->labels[0], "", .is_text = true};
    if (chosen->count - chosen->side_by_side + (chosen->side_by_side > 0) > JF_MAX_INPUTS)
        return fail("more than %d columns of %s are asked for, which is the limit of inputs",
                    JF_MAX_INPUTS, file_name);
    if (chosen->of[0].is_text &&
        (chosen->side_by_side > 0 || (all->snippets[0] == NULL && !how->only_counts)))
        return fail("%s: text can only be counted; give --column the numbers to fold", file_name);
    return SUCCEEDED;
}

bool is_label(const choice *chosen, size_t place) {
    for (size_t k = 0; k < chosen->label_count; k++)
        if (chosen->labels[k] == place)
            return true;
    return false;
}

const char *column_advice(const reading *how, const char *advice) {
    return how->is_plain
               ? "this file must hold one array of numbers, and --column does not apply to it"
               : advice;
}
