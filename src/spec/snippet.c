#include "spec/snippet.h"

#include <string.h>

#include "base/numbers.h"
#include "spec/dialect.h"

static bool is_list(const jf_token *begin, const jf_token *end) {
    if (!jf_token_is(begin, "{") || begin->partner + 1 != end)
        return false;
    for (const jf_token *token = begin; token < end; token++)
        if (jf_token_is(token, ";"))
            return false;
    return true;
}

static const jf_token *end_of_item(const jf_token *list, const jf_token *item) {
    return jf_token_find(item, list->partner, ",");
}

/* As in C, a comma may follow the last item. */
static size_t count_items(const jf_token *list) {
    size_t count = 0;
    for (const jf_token *item = list + 1; item < list->partner; item = end_of_item(list, item) + 1)
        count++;
    return count;
}

static const jf_member *input_named(const jf_record *inputs, const jf_token *begin,
                                    const jf_token *end) {
    return inputs != NULL && begin + 1 == end ? jf_record_find_token(inputs, begin) : NULL;
}

/* The length of the array that is all of [begin, end), such as `m` or `a.bins`; else 0. */
static size_t array_length(const jf_scope *scope, const jf_token *begin, const jf_token *end) {
    const jf_member *member = input_named(scope->inputs, begin, end);
    if (member == NULL)
        member = input_named(scope->params, begin, end);
    if (scope->operand != NULL && begin + 3 == end && jf_token_is_one_of(begin, " a b ") &&
        jf_token_is(begin + 1, "."))
        member = jf_record_find_token(scope->operand, begin + 2);
    return member != NULL ? member->length : 0;
}

size_t jf_count_components(const jf_tokens *tokens, const jf_record *inputs) {
    if (is_list(tokens->first, tokens->end))
        return count_items(tokens->first);
    return array_length(&(jf_scope){.inputs = inputs}, tokens->first, tokens->end);
}

bool jf_indexes_operand(const jf_snippet *snippet) {
    const jf_record *operand = snippet->scope.operand;
    if (snippet->scope.stage != JF_STAGE_FINISH || operand->count != 1 ||
        operand->members[0].length == 0)
        return false;
    for (const jf_token *token = snippet->tokens.first; token < snippet->tokens.end; token++)
        if (jf_token_names(token, "a") && jf_token_is(token + 1, "["))
            return true;
    return false;
}

static void add_assignment(jf_snippet *snippet, jf_assignment assignment) {
    snippet->assignments[snippet->assignment_count++] = assignment;
}

/* Gives one value, or one array, to `count` components of a member. */
static jf_status assign_value(jf_snippet *snippet, const jf_token *begin, const jf_token *end,
                              const jf_member *member, size_t first, size_t count) {
    if (begin == end)
        return jf_refuse_token(&snippet->tokens, begin, "a value is missing here");
    if (is_list(begin, end))
        return jf_refuse_token(&snippet->tokens, begin, "expected one value here, not a list");
    const size_t length = array_length(&snippet->scope, begin, end);
    if (length > 0 && length != count)
        return jf_refuse_token(&snippet->tokens, begin,
                               "this array has %zu components, but there is room for %zu", length,
                               count);
    add_assignment(snippet, (jf_assignment){.begin = begin,
                                            .end = end,
                                            .member = member,
                                            .first = first,
                                            .count = count,
                                            .is_array = length > 0});
    return JF_OK;
}

/* Takes one item for each component of `member`, and moves `*item` past them. */
static jf_status assign_components(jf_snippet *snippet, const jf_token *list, const jf_token **item,
                                   const jf_member *member) {
    for (size_t k = 0; k < jf_member_components(member); k++) {
        const jf_token *end = end_of_item(list, *item);
        JF_TRY(assign_value(snippet, *item, end, member, k, 1));
        *item = end + 1;
    }
    return JF_OK;
}

/* Takes one item for all of `member`: an inner list, an array, or a value for every component. */
static jf_status assign_member(jf_snippet *snippet, const jf_token *list, const jf_token **item,
                               const jf_member *member) {
    const jf_token *begin = *item;
    const jf_token *end = end_of_item(list, begin);
    *item = end + 1;
    if (member->length == 0 || !is_list(begin, end))
        return assign_value(snippet, begin, end, member, 0, jf_member_components(member));
    if (count_items(begin) != member->length)
        return jf_refuse_token(&snippet->tokens, begin,
                               "this list has %zu values, but '%s' has %zu components",
                               count_items(begin), member->name, member->length);
    const jf_token *inner = begin + 1;
    return assign_components(snippet, begin, &inner, member);
}

static jf_status assign_list(jf_snippet *snippet) {
    const jf_record *target = snippet->scope.target;
    const jf_token *list = snippet->tokens.first;
    const size_t items = count_items(list);
    const size_t components = jf_record_components(target);
    if (items != target->count && items != components)
        return jf_refuse_token(&snippet->tokens, list, "this list has %zu value%s, but %s %zu%s",
                               items, items == 1 ? "" : "s",
                               components == 1 ? "there is room for" : "it needs", components,
                               target->is_scalar ? ": declare the fields in 'acc' or 'out'" : "");
    const jf_token *item = list + 1;
    for (size_t k = 0; k < target->count; k++)
        JF_TRY((items == target->count ? assign_member : assign_components)(snippet, list, &item,
                                                                            &target->members[k]));
    return JF_OK;
}

/* Spreads an array over all the members, or else gives each of them the one value. */
static void assign_every_member(jf_snippet *snippet, bool is_array) {
    const jf_record *target = snippet->scope.target;
    size_t offset = 0;
    for (size_t k = 0; k < target->count; k++) {
        const size_t count = jf_member_components(&target->members[k]);
        add_assignment(snippet, (jf_assignment){.begin = snippet->tokens.first,
                                                .end = snippet->tokens.end,
                                                .member = &target->members[k],
                                                .count = count,
                                                .is_array = is_array,
                                                .array_offset = offset});
        offset += count;
    }
}

static jf_status assign_expression(jf_snippet *snippet) {
    const jf_scope *scope = &snippet->scope;
    const jf_record *target = scope->target;
    const jf_token *begin = snippet->tokens.first;
    const jf_token *end = snippet->tokens.end;
    const jf_token *comma = jf_token_find(begin, end, ",");
    if (comma != end)
        return jf_refuse_token(&snippet->tokens, comma,
                               "several values need braces around them, as in '{x, i}'");

    const size_t components = jf_record_components(target);
    const bool fills_from_array = array_length(scope, begin, end) == components;
    if (fills_from_array || scope->stage == JF_STAGE_EMPTY)
        assign_every_member(snippet, fills_from_array);
    else if (!target->is_scalar && target == scope->operand)
        add_assignment(snippet, (jf_assignment){.begin = begin, .end = end});
    else if (components == 1)
        return assign_value(snippet, begin, end, &target->members[0], 0, 1);
    else if (components == 2 && target->members[0].is_complex)
        return jf_refuse_token(&snippet->tokens, begin,
                               "'%s' must give a complex number: write its two parts in braces",
                               snippet->tokens.source_text.field);
    else
        return jf_refuse_token(&snippet->tokens, begin,
                               "'%s' must give %zu values: write a brace list, or statements that "
                               "set the fields of 'r'",
                               snippet->tokens.source_text.field, components);
    return JF_OK;
}

static bool declares_token(const jf_scope *scope, const jf_token *name) {
    return jf_record_find_token(scope->params, name) != NULL ||
           (scope->inputs != NULL && jf_record_find_token(scope->inputs, name) != NULL);
}

bool jf_scope_declares(const jf_scope *scope, const char *name) {
    return declares_token(scope, &(jf_token){.start = name, .length = strlen(name)});
}

/* `r * 2` is a statement too, but one that leaves `r` zero. */
static bool is_bare_expression(const jf_tokens *tokens) {
    for (const jf_token *token = tokens->first; token < tokens->end; token++) {
        const bool assigns = jf_token_is(token, "=") && !jf_token_is(token + 1, "=") &&
                             !jf_token_is_one_of(token - 1, " = ! < > ");
        const bool steps = jf_token_is_one_of(token, " + - ") && token->start[1] == token->start[0];
        if (assigns || steps || jf_token_is(token, ";"))
            return false;
    }
    return true;
}

static jf_status parse_form(jf_snippet *snippet) {
    const jf_tokens *tokens = &snippet->tokens;
    const bool r_is_taken = jf_scope_declares(&snippet->scope, "r");
    if (jf_tokens_name(tokens, "r") && !r_is_taken && !is_list(tokens->first, tokens->end)) {
        if (is_bare_expression(tokens))
            return jf_refuse_token(tokens, tokens->first,
                                   "this reads 'r', which is the snippet's own result, but never "
                                   "sets it");
        snippet->is_statements = true;
        return JF_OK;
    }
    for (const jf_token *token = tokens->first; token < tokens->end; token++)
        if (jf_token_is(token, ";"))
            return jf_refuse_token(tokens, token,
                                   r_is_taken ? "statements must set 'r', but an input or a param "
                                                "has that name: rename it"
                                              : "these statements never set 'r': write 'r = ...;', "
                                                "or leave out the ';' for an expression");
    return is_list(tokens->first, tokens->end) ? assign_list(snippet) : assign_expression(snippet);
}

static bool is_in_scope(const jf_scope *scope, const jf_token *name) {
    return jf_token_is_one_of(name, " a b g i j n r ") || declares_token(scope, name);
}

/* Whether the rest of the line has a value, and no word that is not a snippet's. */
static bool reads_as_code(const jf_scope *scope, const char *at) {
    bool has_value = false;
    while (*at != '\0' && *at != '\n') {
        const jf_token word = {.kind = JF_TOKEN_NAME, .start = at, .length = jf_word_length(at)};
        const bool is_number = *at >= '0' && *at <= '9';
        if (word.length > 0 && !is_number && at[-1] != '.' && at[word.length] != '(' &&
            !is_in_scope(scope, &word))
            return false;
        has_value |= word.length > 0;
        at += JF_MAX(word.length, 1);
    }
    return has_value;
}

/* `x // 2` divides in Python, and is `x` in C. A comment in words is left alone. */
static jf_status check_no_floor_division(const jf_snippet *snippet) {
    const jf_tokens *tokens = &snippet->tokens;
    for (const jf_token *token = tokens->first; token < tokens->end; token++) {
        const char *next = token->start + token->length;
        next += strspn(next, " \t");
        const bool ends_value =
            token->kind != JF_TOKEN_SYMBOL || jf_token_is_one_of(token, " ) ] ");
        if (ends_value && strncmp(next, "//", 2) == 0 && reads_as_code(&snippet->scope, next + 2))
            return jf_refuse(&tokens->source_text, (size_t)(next - tokens->source_text.text),
                             "'//' starts a comment in C: for a whole quotient write "
                             "'(i64)x / y' or 'floor(x / y)', or write this comment as /* ... */");
    }
    return JF_OK;
}

jf_status jf_snippet_parse(jf_arena *arena, const jf_source_text *source_text, jf_scope scope,
                           jf_snippet *snippet) {
    *snippet = (jf_snippet){.scope = scope};
    JF_TRY(jf_lex(arena, source_text, &snippet->tokens));
    if (source_text->text == NULL)
        return JF_OK;
    const size_t token_count = (size_t)(snippet->tokens.end - snippet->tokens.first);
    if (token_count == 0)
        return jf_refuse(source_text, 0, "there is nothing here but a comment");
    JF_TRY(jf_check_snippet_dialect(&snippet->tokens));
    JF_TRY(check_no_floor_division(snippet));

    snippet->assignments =
        jf_arena_array(arena, JF_MAX(token_count, scope.target->count), sizeof(jf_assignment));
    if (snippet->assignments == NULL)
        return jf_out_of_memory();
    return parse_form(snippet);
}
