#include "spec/lexer.h"

#include <string.h>

#include "base/numbers.h"

/* Compilers recurse on brackets, and some crash rather than refuse. */
enum {
    DEEPEST_NESTING = 100
};

static const char OPENING[] = "([{";
static const char CLOSING[] = ")]}";

typedef struct lexer {
    const jf_source_text *source_text;
    const char *at;
    bool at_line_start;
    bool in_directive;
} lexer;

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static bool is_letter(char character) {
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           character == '_';
}

static size_t offset_of(const lexer *state) {
    return (size_t)(state->at - state->source_text->text);
}

/* The length of a backslash and the line break that it hides, or 0. */
static size_t splice_length(const char *at) {
    if (at[0] != '\\')
        return 0;
    return at[1] == '\n' ? 2 : at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

static void skip_line_comment(lexer *state) {
    while (*state->at != '\0' && *state->at != '\n')
        state->at += JF_MAX(splice_length(state->at), 1);
}

static jf_status skip_blanks(lexer *state) {
    for (;;) {
        const char *at = state->at;
        if (*at == '\n') {
            state->at_line_start = true;
            state->in_directive = false;
            state->at++;
        } else if (*at != '\0' && strchr(" \t\r\f\v", *at) != NULL) {
            state->at++;
        } else if (splice_length(at) > 0) {
            state->at += splice_length(at);
        } else if (at[0] == '/' && at[1] == '/') {
            skip_line_comment(state);
        } else if (at[0] == '/' && at[1] == '*') {
            const char *close = strstr(at + 2, "*/");
            if (close == NULL)
                return jf_refuse(state->source_text, offset_of(state),
                                 "this comment is never closed");
            state->at = close + 2;
        } else {
            return JF_OK;
        }
    }
}

size_t jf_word_length(const char *start) {
    size_t length = 0;
    while (is_letter(start[length]) || is_digit(start[length]))
        length++;
    return length;
}

static size_t number_length(const char *start) {
    size_t length = 1;
    while (is_letter(start[length]) || is_digit(start[length]) || start[length] == '.' ||
           ((start[length] == '+' || start[length] == '-') &&
            strchr("eEpP", start[length - 1]) != NULL))
        length++;
    return length;
}

/* 0 if the line ends before the closing quote. */
static size_t quoted_length(const char *start) {
    size_t length = 1;
    for (; start[length] != start[0]; length++) {
        length += start[length] == '\\';
        if (start[length] == '\0' || start[length] == '\n')
            return 0;
    }
    return length + 1;
}

static jf_status read_token(lexer *state, jf_token *token) {
    JF_TRY(skip_blanks(state));
    const char *at = state->at;
    state->in_directive |= state->at_line_start && *at == '#';
    state->at_line_start = false;
    *token = (jf_token){JF_TOKEN_SYMBOL, state->in_directive, at, 1, NULL};

    if (*at == '\0') {
        *token = (jf_token){.kind = JF_TOKEN_END, .start = at};
    } else if (is_letter(*at)) {
        token->kind = JF_TOKEN_NAME;
        token->length = jf_word_length(at);
    } else if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        token->kind = JF_TOKEN_NUMBER;
        token->length = number_length(at);
    } else if (*at == '"' || *at == '\'') {
        token->kind = JF_TOKEN_QUOTED;
        token->length = quoted_length(at);
        if (token->length == 0)
            return jf_refuse(state->source_text, offset_of(state), "this quote is never closed");
    } else if (*at < ' ' || *at > '~' || strchr("@`$\\", *at) != NULL) {
        return jf_refuse(state->source_text, offset_of(state),
                         "this character (byte 0x%02x) has no meaning in C", (unsigned char)*at);
    }
    state->at += token->length;
    return JF_OK;
}

/* Reads up to and including the END token, into `tokens` unless that is NULL. */
static jf_status read_tokens(const jf_source_text *source_text, jf_token *tokens, size_t *count) {
    lexer state = {source_text, source_text->text, true, false};
    for (*count = 0;; ++*count) {
        jf_token token;
        JF_TRY(read_token(&state, &token));
        if (tokens != NULL)
            tokens[*count] = token;
        if (token.kind == JF_TOKEN_END)
            return JF_OK;
    }
}

static const char *bracket_in(const char *brackets, const jf_token *token) {
    return token->kind == JF_TOKEN_SYMBOL ? strchr(brackets, token->start[0]) : NULL;
}

static jf_status pair_brackets(const jf_tokens *tokens, jf_token *first) {
    jf_token *open[DEEPEST_NESTING];
    size_t depth = 0;
    for (jf_token *token = first; token < tokens->end; token++) {
        const char *closing = bracket_in(CLOSING, token);
        if (bracket_in(OPENING, token) != NULL) {
            if (depth == DEEPEST_NESTING)
                return jf_refuse_token(tokens, token, "brackets nest more than %d deep",
                                       DEEPEST_NESTING);
            open[depth++] = token;
        } else if (closing != NULL) {
            const char wanted = OPENING[closing - CLOSING];
            if (depth == 0 || open[depth - 1]->start[0] != wanted)
                return jf_refuse_token(tokens, token, "this '%c' has no '%c' to close", *closing,
                                       wanted);
            token->partner = open[--depth];
            open[depth]->partner = token;
        }
    }
    if (depth > 0)
        return jf_refuse_token(tokens, open[depth - 1], "this '%c' is never closed",
                               open[depth - 1]->start[0]);
    return JF_OK;
}

jf_status jf_lex(jf_arena *arena, const jf_source_text *source_text, jf_tokens *tokens) {
    static const jf_token none[2] = {{.start = ""}, {.start = ""}};
    *tokens = (jf_tokens){.source_text = *source_text, .first = &none[1], .end = &none[1]};
    if (source_text->text == NULL)
        return JF_OK;

    size_t count = 0;
    JF_TRY(read_tokens(source_text, NULL, &count));
    jf_token *all = jf_arena_array(arena, count + 2, sizeof *all);
    if (all == NULL)
        return jf_out_of_memory();
    all[0].start = source_text->text;
    JF_TRY(read_tokens(source_text, all + 1, &count));
    tokens->first = all + 1;
    tokens->end = all + 1 + count;
    return pair_brackets(tokens, all + 1);
}

bool jf_token_is(const jf_token *token, const char *text) {
    return strlen(text) == token->length && memcmp(token->start, text, token->length) == 0;
}

bool jf_tokens_are_alike(const jf_token *one, const jf_token *other) {
    return one->length == other->length && memcmp(one->start, other->start, one->length) == 0;
}

bool jf_token_is_one_of(const jf_token *token, const char *words) {
    for (const char *word = words + 1; *word != '\0'; word = strchr(word, ' ') + 1)
        if (token->length > 0 && strncmp(word, token->start, token->length) == 0 &&
            word[token->length] == ' ')
            return true;
    return false;
}

bool jf_token_names(const jf_token *token, const char *name) {
    return jf_token_is(token, name) && !jf_token_is(token - 1, ".");
}

bool jf_tokens_name(const jf_tokens *tokens, const char *name) {
    for (const jf_token *token = tokens->first; token < tokens->end; token++)
        if (jf_token_names(token, name))
            return true;
    return false;
}

const jf_token *jf_token_after(const jf_token *token) {
    return (token->partner != NULL && token->partner > token ? token->partner : token) + 1;
}

const jf_token *jf_token_find(const jf_token *from, const jf_token *end, const char *symbol) {
    while (from < end && !jf_token_is(from, symbol))
        from = jf_token_after(from);
    return from;
}

size_t jf_token_offset(const jf_tokens *tokens, const jf_token *token) {
    return (size_t)(token->start - tokens->source_text.text);
}
