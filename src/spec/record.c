#include "spec/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "spec/dialect.h"

size_t jf_member_components(const jf_member *member) {
    return JF_MAX(member->length, 1);
}

static size_t component_size(const jf_member *member) {
    /* An input whose type is still to come takes some room all the same. */
    return member->is_pointer ? sizeof(void *) : JF_MAX(jf_type_size(member->type), 1);
}

jf_type jf_declared_type(const jf_member *member) {
    if (!member->is_complex)
        return member->type;
    return member->type == JF_TYPE_F32 ? JF_TYPE_C64 : JF_TYPE_C128;
}

size_t jf_member_size(const jf_member *member) {
    return component_size(member) * jf_member_components(member);
}

size_t jf_record_components(const jf_record *record) {
    size_t total = 0;
    for (size_t k = 0; k < record->count; k++)
        total += jf_member_components(&record->members[k]);
    return total;
}

bool jf_record_has_untyped(const jf_record *inputs) {
    for (size_t k = 0; k < inputs->count; k++)
        if (inputs->members[k].is_untyped)
            return true;
    return false;
}

const jf_member *jf_record_find_token(const jf_record *record, const jf_token *name) {
    for (size_t k = 0; k < record->count; k++)
        if (jf_token_is(name, record->members[k].name))
            return &record->members[k];
    return NULL;
}

const jf_member *jf_record_find(const jf_record *record, const char *name) {
    return jf_record_find_token(record, &(jf_token){.start = name, .length = strlen(name)});
}

jf_status jf_record_add(jf_arena *arena, jf_record *record, jf_member member) {
    size_t end = 0;
    if (record->count > 0) {
        const jf_member *last = &record->members[record->count - 1];
        end = last->offset + jf_member_size(last);
    }
    /* The array is full whenever its count is a power of two. */
    if (record->count == 0 || jf_is_power_of_two(record->count)) {
        jf_member *members = jf_arena_array(arena, 2 * record->count + 1, sizeof *members);
        if (members == NULL)
            return jf_out_of_memory();
        for (size_t k = 0; k < record->count; k++)
            members[k] = record->members[k];
        record->members = members;
    }
    member.offset = jf_round_up(end, component_size(&member));
    record->members[record->count++] = member;
    record->alignment = JF_MAX(record->alignment, component_size(&member));
    record->size = jf_round_up(member.offset + jf_member_size(&member), record->alignment);
    return JF_OK;
}

jf_status jf_record_scalar(jf_arena *arena, jf_type type, jf_record *record) {
    *record = (jf_record){.is_scalar = true};
    return jf_record_add(arena, record, (jf_member){.name = "value", .type = type});
}

typedef struct parser {
    jf_arena *arena;
    jf_tokens tokens;
    jf_record_use use;
    const jf_variables *variables;
    jf_record *record;
} parser;

/* One declaration, cut into its parts: `const` words... `*` name `[` length `]`. */
typedef struct declaration {
    const jf_token *first_word, *end_of_words;
    const jf_token *star, *name, *bracket; /* each NULL if it is absent */
} declaration;

enum {
    LONGEST_SPELLING = 64
};

static void join_words(const jf_token *first, const jf_token *end, char *spelling) {
    spelling[0] = '\0';
    for (const jf_token *word = first; word < end; word++) {
        const size_t used = strlen(spelling);
        snprintf(spelling + used, LONGEST_SPELLING - used, "%s%.*s", word > first ? " " : "",
                 JF_TOKEN_TEXT(word));
    }
}

static int variable_named(const char *spelling) {
    for (int variable = 0; variable < JF_VARIABLE_COUNT; variable++)
        if (strcmp(spelling, jf_variable_names[variable]) == 0)
            return variable;
    return -1;
}

static bool spells_type(const jf_token *first, const jf_token *end) {
    char spelling[LONGEST_SPELLING];
    join_words(first, end, spelling);
    return jf_type_named(spelling) != JF_TYPE_NONE || variable_named(spelling) >= 0;
}

static jf_status cut_declaration(const parser *state, const jf_token *at, const jf_token *end,
                                 declaration *parts) {
    at += jf_token_is(at, "const");
    *parts = (declaration){.first_word = at};
    while (at->kind == JF_TOKEN_NAME)
        at++;
    parts->end_of_words = at;
    const size_t words = (size_t)(at - parts->first_word);
    if (words == 0)
        return jf_refuse_token(&state->tokens, at, "expected a declaration, such as 'f32 x'");

    const bool may_be_bare_name = state->use == JF_DECLARES_INPUTS;
    if (jf_token_is(at, "*") && at[1].kind == JF_TOKEN_NAME) {
        parts->star = at;
        parts->name = at + 1;
        at += 2;
    } else if ((words > 1 || may_be_bare_name) && !spells_type(parts->first_word, at)) {
        parts->name = --parts->end_of_words;
    }
    if (jf_token_is(at, "[")) {
        parts->bracket = at;
        at = jf_token_after(at);
    }
    if (at != end)
        return jf_refuse_token(&state->tokens, at, "expected ',' or the end, not '%.*s'",
                               JF_TOKEN_TEXT(at));
    return JF_OK;
}

static jf_status resolve_variable(const parser *state, const jf_token *word, int variable,
                                  jf_type *type) {
    if (state->variables == NULL && state->use == JF_DECLARES_INPUTS && variable == JF_VARIABLE_T)
        return JF_OK;
    if (state->variables == NULL)
        return jf_refuse_token(&state->tokens, word, "'%.*s' has no meaning here",
                               JF_TOKEN_TEXT(word));
    *type = state->variables->type[variable];
    if (*type == JF_TYPE_NONE)
        return jf_refuse_token(&state->tokens, word, "this is for integers only, but T is %s",
                               jf_type_name(state->variables->type[JF_VARIABLE_T]));
    return JF_OK;
}

static jf_status resolve_type(const parser *state, const declaration *parts, jf_type *type) {
    const jf_token *word = parts->first_word;
    char spelling[LONGEST_SPELLING];
    join_words(word, parts->end_of_words, spelling);
    *type = jf_type_named(spelling);
    if (spelling[0] == '\0')
        return JF_OK;
    if (variable_named(spelling) >= 0)
        return resolve_variable(state, word, variable_named(spelling), type);
    if (*type == JF_TYPE_NONE) {
        jf_suggestion nearest = jf_suggestion_for(spelling, strlen(spelling));
        jf_type_suggest(&nearest);
        return jf_refuse_token(
            &state->tokens, word, "unknown type '%s'%s", spelling,
            nearest.hint[0] != '\0'
                ? nearest.hint
                : "; the types are bool, i8 to i64, u8 to u64, f16, bf16, f32, "
                  "f64, f8e4m3, f8e5m2, c64 and c128, and each name needs its own");
    }
    const bool is_data = state->use == JF_DECLARES_INPUTS || state->use == JF_DECLARES_TYPES;
    if (!is_data && jf_type_seen(*type) != *type)
        return jf_refuse_token(&state->tokens, word, "only inputs can be %s: use f32 here",
                               jf_type_name(*type));
    return JF_OK;
}

static jf_status read_length(const parser *state, const jf_token *bracket, size_t *length) {
    const jf_token *number = bracket + 1;
    char *end = NULL;
    const unsigned long long value =
        number->kind == JF_TOKEN_NUMBER ? strtoull(number->start, &end, 0) : 0;
    if (value == 0 || end != number->start + number->length || number + 1 != bracket->partner)
        return jf_refuse_token(&state->tokens, number,
                               "an array's length must be a whole number from 1 up");
    /* Anything longer is refused for its size, and must not overflow on the way there. */
    *length = (size_t)JF_MIN(value, JF_MAX_RECORD_SIZE + 1);
    return JF_OK;
}

static jf_status read_name(const parser *state, const jf_token *name, const char **copy) {
    JF_TRY(jf_check_new_name(&state->tokens, name));
    *copy = jf_arena_string(state->arena, name->start, name->length);
    if (*copy == NULL)
        return jf_out_of_memory();
    const bool is_our_type = jf_type_named(*copy) != JF_TYPE_NONE &&
                             strcmp(*copy, jf_type_name(jf_type_named(*copy))) == 0;
    if (is_our_type || jf_token_is_one_of(name, " char short int long unsigned float double "))
        return jf_refuse_token(&state->tokens, name, "'%s' is a type, so it can't be a name",
                               *copy);
    if (jf_record_find(state->record, *copy) != NULL)
        return jf_refuse_token(&state->tokens, name, "'%s' is declared twice", *copy);
    return JF_OK;
}

static jf_status check_parts(const parser *state, const declaration *parts, bool is_alone) {
    const jf_tokens *tokens = &state->tokens;
    if (parts->star != NULL && (state->use != JF_DECLARES_PARAMS || parts->bracket != NULL))
        return jf_refuse_token(tokens, parts->star,
                               "only a param can be a pointer, and not an array of them");
    if (state->use == JF_DECLARES_TYPES) {
        if (parts->name != NULL || parts->bracket != NULL)
            return jf_refuse_token(tokens, parts->end_of_words, "expected only a type here");
        return JF_OK;
    }
    const bool may_be_bare_type =
        is_alone && (state->use == JF_DECLARES_COMPONENTS ||
                     (state->use == JF_DECLARES_VALUE && parts->bracket == NULL));
    if (parts->name == NULL && !may_be_bare_type)
        return jf_refuse_token(tokens, parts->end_of_words, "a name must follow this type");
    return JF_OK;
}

static jf_status check_limits(const parser *state, const jf_token *at) {
    const jf_record *record = state->record;
    const bool is_data = state->use == JF_DECLARES_INPUTS || state->use == JF_DECLARES_TYPES;
    if (is_data && record->count > JF_MAX_INPUTS)
        return jf_refuse_token(&state->tokens, at, "this is past the limit of %d inputs",
                               JF_MAX_INPUTS);
    const size_t size =
        is_data ? jf_member_size(&record->members[record->count - 1]) : record->size;
    if (size > JF_MAX_RECORD_SIZE)
        return jf_refuse_token(&state->tokens, at, "this is past the limit of 1 KiB for %s",
                               is_data                            ? "an element"
                               : state->use == JF_DECLARES_PARAMS ? "params"
                                                                  : "an accumulator or a result");
    return JF_OK;
}

static jf_status parse_declaration(const parser *state, const jf_token *at, const jf_token *end) {
    declaration parts;
    JF_TRY(cut_declaration(state, at, end, &parts));
    jf_member member = {.name = "value",
                        .is_pointer = parts.star != NULL,
                        .is_untyped = parts.first_word == parts.end_of_words};
    JF_TRY(resolve_type(state, &parts, &member.type));
    JF_TRY(check_parts(state, &parts, at == state->tokens.first && end == state->tokens.end));
    if (parts.name != NULL)
        JF_TRY(read_name(state, parts.name, &member.name));
    if (parts.bracket != NULL)
        JF_TRY(read_length(state, parts.bracket, &member.length));
    if (jf_type_of_parts(member.type) != member.type) {
        if (member.is_pointer)
            return jf_refuse_token(&state->tokens, parts.star,
                                   "a pointer is to the parts: use %s here",
                                   jf_type_name(jf_type_of_parts(member.type)));
        member.type = jf_type_of_parts(member.type);
        member.length = 2 * jf_member_components(&member);
        member.is_complex = true;
    }
    state->record->is_scalar = state->use != JF_DECLARES_TYPES && parts.name == NULL &&
                               (!member.is_complex || state->use == JF_DECLARES_COMPONENTS);
    JF_TRY(jf_record_add(state->arena, state->record, member));
    return check_limits(state, at);
}

jf_status jf_record_parse(jf_arena *arena, const jf_source_text *source_text, jf_record_use use,
                          const jf_variables *variables, jf_record *record) {
    *record = (jf_record){0};
    parser state = {.arena = arena, .use = use, .variables = variables, .record = record};
    JF_TRY(jf_lex(arena, source_text, &state.tokens));
    if (source_text->text == NULL)
        return JF_OK;
    for (const jf_token *at = state.tokens.first;;) {
        const jf_token *end = jf_token_find(at, state.tokens.end, ",");
        JF_TRY(parse_declaration(&state, at, end));
        if (end == state.tokens.end)
            return JF_OK;
        at = end + 1;
    }
}
