#include "files/mentions.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || (unsigned char)letter >= 0x80;
}

static bool is_word(token of) {
    return of.length > 0 &&
           ((is_in_word(*of.at) && !isdigit((unsigned char)*of.at)) || *of.at == '`');
}

static bool is_string(token of) {
    return of.length > 1 && (*of.at == '"' || *of.at == '\'');
}

static bool is_comparison(token of) {
    return of.length > 0 && strchr("<>=!", *of.at) != NULL &&
           (of.length == 1 ? *of.at == '<' || *of.at == '>' : of.at[1] == '=');
}

static bool is(token of, const char *text) {
    return strncmp(of.at, text, of.length) == 0 && text[of.length] == '\0';
}

static char *skip_comments(char *at) {
    while (*(at += strspn(at, " \t\r\n")) == '/' && (at[1] == '/' || at[1] == '*')) {
        char *end = strstr(at + 2, at[1] == '/' ? "\n" : "*/");
        at = end != NULL ? end + 1 + (at[1] == '*') : at + strlen(at);
    }
    return at;
}

/* A word goes on past its dots, as Sepal.Length does. At the end, the length is 0. */
static token token_after(token before) {
    char *start = skip_comments(before.at + before.length), *at = start;
    if (*at != '\0' && strchr("\"'`", *at) != NULL) {
        for (at++; *at != '\0' && *at != *start; at++)
            at += *at == '\\' && at[1] != '\0';
        return *at != '\0' ? (token){start, (size_t)(at + 1 - start)} : (token){at, 0};
    }
    while (is_in_word(*at) || (*at == '.' && is_in_word(at[1])))
        at++;
    if (at == start && *at != '\0')
        at += strchr("<>=!", *at) != NULL && (at[1] == '=' || at[1] == *at) ? 2 : 1;
    return (token){start, (size_t)(at - start)};
}

static char *copy_unquoted(token of) {
    const bool is_quoted = !is_in_word(*of.at);
    char *copy = strndup(of.at + is_quoted, of.length - 2 * (size_t)is_quoted), *to = copy;
    for (const char *at = copy; at != NULL && (*to = *at) != '\0'; at++, to++)
        if (*at == '\\' && at[1] != '\0')
            *to = (char)(*++at == 'n' ? '\n' : *at == 't' ? '\t' : *at);
    return copy;
}

/* Whether the word follows a type in the code. Unless `is_snippet`, it may also be an item of a
 * list or a pointer, and what is a function's own does not count. */
static bool is_declared(token word, const char *code, bool is_snippet) {
    token last = {(char *)(uintptr_t)(code != NULL ? code : ""), 0};
    size_t depth = 0;
    for (token each = token_after(last); each.length > 0; last = each, each = token_after(each)) {
        const bool is_item = !is_snippet && (last.length == 0 || strchr(",{*", *last.at) != NULL);
        if (each.length == word.length && strncmp(each.at, word.at, word.length) == 0 &&
            (is_snippet || depth == 0) && (is_item || (is_word(last) && !is(last, "else"))))
            return true;
        depth += is(each, "(") || (is(each, "{") && (depth > 0 || is(last, ")")));
        depth -= depth > 0 && (is(each, ")") || is(each, "}"));
    }
    return false;
}

/* One that finds no spelling is left for the library to refuse. */
static void spell(mentions *all, mention *made) {
    bool is_plain = *made->word.at != '`' && made->word.length <= LONGEST_NAME;
    for (const char *at = made->name; *at != '\0'; at++)
        is_plain &= *at != '.' && (unsigned char)*at < 0x80;
    const mention *first = all->of;
    while (strcmp(first->name, made->name) != 0)
        first++;
    if (is_plain)
        snprintf(made->spelling, sizeof made->spelling, "%s", made->name);
    else if (first < made && *first->spelling == '_')
        memcpy(made->spelling, first->spelling, sizeof made->spelling);
    else if (all->odd_names < MOST_ODD_NAMES && made->word.length > (all->odd_names < 10 ? 1 : 2))
        snprintf(made->spelling, sizeof made->spelling, "_%zu", all->odd_names++);
}

static outcome add_mention(mentions *all, token word, token string) {
    mention *longer = reallocarray(all->of, all->count + 1, sizeof *longer);
    if (longer == NULL)
        return fail("out of memory");
    all->of = longer;
    mention *made = &all->of[all->count++];
    *made = (mention){
        word, string, copy_unquoted(word), string.length > 0 ? copy_unquoted(string) : NULL,
        "",   false};
    for (size_t k = 0; k < string.length; k++)
        made->has_odd_escape |= string.at[k] == '\\' && strchr("nt\\\"'", string.at[++k]) == NULL;
    if (made->name == NULL || (string.length > 0 && made->value == NULL))
        return fail("out of memory");
    spell(all, made);
    return SUCCEEDED;
}

/* Not a function, a type, a variable, a param, a constant or the `r` that statements set. */
static outcome scan_snippet(mentions *all, char *code, const jf_spec *spec) {
    token before[2] = {{code, 0}, {code, 0}};
    for (token each = token_after(before[1]); each.length > 0;
         before[0] = before[1], before[1] = each, each = token_after(each)) {
        const token next = token_after(each), further = token_after(next);
        if (!is_word(each) || is_word(next) || is(next, "(") || is_declared(each, code, true) ||
            is_declared(each, spec->params, false) || is_declared(each, spec->preamble, false) ||
            (is(each, "r") && strchr(code, ';') != NULL))
            continue;
        TRY(add_mention(all, each,
                        is_comparison(next) && is_string(further)          ? further
                        : is_comparison(before[1]) && is_string(before[0]) ? before[0]
                                                                           : (token){0}));
    }
    return SUCCEEDED;
}

static size_t count_strings_before(const mentions *all, const char *text) {
    size_t low = 0;
    for (size_t high = all->string_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (strcmp(all->strings[middle], text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t rank_among_strings(const mentions *all, const char *text) {
    const size_t before = count_strings_before(all, text);
    return (int64_t)(2 * before) +
           (before < all->string_count && strcmp(all->strings[before], text) == 0);
}

outcome find_mentions(const jf_spec *spec, mentions *found) {
    const char *const snippets[] = {spec->map, spec->where, spec->key};
    for (size_t k = 0; k < SNIPPET_COUNT; k++) {
        if (snippets[k] != NULL && (found->snippets[k] = strdup(snippets[k])) == NULL)
            return fail("out of memory");
        TRY(snippets[k] != NULL ? scan_snippet(found, found->snippets[k], spec) : SUCCEEDED);
    }
    for (size_t k = 0; k < found->count; k++) {
        const char *value = found->of[k].value;
        if (value == NULL || rank_among_strings(found, value) % 2 == 1)
            continue;
        if (found->string_count == MOST_STRINGS)
            return fail("the snippets compare with more than %d strings, which is the limit",
                        MOST_STRINGS);
        const char **place = found->strings + count_strings_before(found, value);
        memmove((void *)(place + 1), (const void *)place,
                (size_t)(found->strings + found->string_count++ - place) * sizeof *place);
        *place = value;
    }
    return SUCCEEDED;
}

void free_mentions(mentions *found) {
    for (size_t k = 0; k < found->count; k++) {
        free(found->of[k].name);
        free(found->of[k].value);
    }
    for (size_t k = 0; k < SNIPPET_COUNT; k++)
        free(found->snippets[k]);
    free(found->of);
}

bool is_spelt(const mentions *all, const char *spelling) {
    for (size_t k = 0; k < all->count; k++)
        if (strcmp(all->of[k].spelling, spelling) == 0)
            return true;
    return false;
}

/* The rest of the snippet stays in its place, for the library's messages. */
static void overwrite(token place, const char *text) {
    memset(place.at, ' ', place.length);
    for (size_t k = 0; text[k] != '\0'; k++)
        place.at[k] = text[k];
}

void rewrite_snippets(mentions *all, const array *inputs, size_t count) {
    for (size_t k = 0; k < all->count; k++) {
        const mention *each = &all->of[k];
        for (const array *input = inputs; input < inputs + count; input++) {
            char rank[24];
            if (*each->spelling == '\0' || strcmp(input->field, each->spelling) != 0)
                continue;
            overwrite(each->word, each->spelling);
            snprintf(rank, sizeof rank, "%" PRId64,
                     each->value != NULL ? rank_among_strings(all, each->value) : 0);
            if (input->is_text && each->value != NULL)
                overwrite(each->string, rank);
        }
    }
}
