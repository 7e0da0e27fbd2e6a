/* Just enough of C's lexical rules to find a source text's shape. The compilers do the rest. */
#ifndef JF_SPEC_LEXER_H
#define JF_SPEC_LEXER_H

#include <stdbool.h>

#include "base/arena.h"
#include "spec/source_text.h"

typedef enum jf_token_kind {
    JF_TOKEN_END,
    JF_TOKEN_NAME,
    JF_TOKEN_NUMBER,
    JF_TOKEN_QUOTED,
    JF_TOKEN_SYMBOL /* one character: `==` is two */
} jf_token_kind;

typedef struct jf_token {
    jf_token_kind kind;
    bool in_directive; /* on a line that starts with # */
    const char *start;
    size_t length;
    const struct jf_token *partner; /* of a bracket */
} jf_token;

/* A source text's tokens. One END token lies before `first` and another at `end`, so that looking
 * at any token's neighbour is safe. Brackets are known to balance. */
typedef struct jf_tokens {
    jf_source_text source_text;
    const jf_token *first, *end;

    /* Of code: the C that the compilers get, and where in it each token and the END start. See
     * spec/code/translate.h. `unread` is where the translator met a syntax error, or NULL. */
    const char *translation;
    const size_t *translated_starts;
    const jf_token *unread;
} jf_tokens;

/* An absent source text has no tokens. */
jf_status jf_lex(jf_arena *arena, const jf_source_text *source_text, jf_tokens *tokens);

/* How many letters, digits and underscores a text starts with. */
size_t jf_word_length(const char *start);

bool jf_token_is(const jf_token *token, const char *text);
bool jf_tokens_are_alike(const jf_token *one, const jf_token *other);

/* `words` is a list with a space before and after each: " if else ". */
bool jf_token_is_one_of(const jf_token *token, const char *words);

/* Whether it is that name, and not a field called so. */
bool jf_token_names(const jf_token *token, const char *name);
bool jf_tokens_name(const jf_tokens *tokens, const char *name);

/* The next token at the same depth: an opening bracket is skipped with all that it holds. */
const jf_token *jf_token_after(const jf_token *token);

/* The first `symbol` at the depth of `from`, or `end`. */
const jf_token *jf_token_find(const jf_token *from, const jf_token *end, const char *symbol);

/* For printf's "%.*s". A long token is cut short. */
#define JF_TOKEN_TEXT(token) (int)((token)->length < 64 ? (token)->length : 64), (token)->start

size_t jf_token_offset(const jf_tokens *tokens, const jf_token *token);

#define jf_refuse_token(tokens, token, ...)                                                        \
    jf_refuse(&(tokens)->source_text, jf_token_offset(tokens, token), __VA_ARGS__)

#endif
