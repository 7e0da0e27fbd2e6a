/* Code as a compiler sees it: macros expanded, and `<<=` one word rather than three tokens. Text
 * can be put around a word or in its place, and then the words are written out again. */
#ifndef JF_SPEC_CODE_WORDS_H
#define JF_SPEC_CODE_WORDS_H

#include "base/text.h"
#include "spec/lexer.h"

typedef struct jf_insertion {
    struct jf_insertion *next;
    const char *text;
} jf_insertion;

typedef struct jf_word {
    jf_token token;
    const jf_token *origin; /* in the user's text: the word itself, or the macro that gave it */
    bool is_expanded;
    bool is_spent; /* it names a macro, but was met inside that macro, and so stays a name */
    const char *replacement;
    jf_insertion *before, *after, *last_after; /* in the order that they are written */
} jf_word;

/* Starts zeroed. Running out of memory is remembered, as by a jf_text. */
typedef struct jf_words {
    jf_word *items;
    size_t count, capacity;
    bool failed;
} jf_words;

void jf_words_add(jf_words *words, jf_word word);
void jf_words_free(jf_words *words);

/* The word that starts at `*token`, which moves past it. */
jf_word jf_take_word(const jf_token **token);

static inline bool jf_word_is(const jf_word *word, const char *text) {
    return jf_token_is(&word->token, text);
}

static inline bool jf_word_is_one_of(const jf_word *word, const char *words) {
    return jf_token_is_one_of(&word->token, words);
}

/* With what was put around it. */
void jf_put_word(jf_text *text, const jf_word *word);

/* Sets the translation of `code` from its words, which end in an END. Each word stays on the line
 * of its origin, and comments and directives become blank. */
jf_status jf_write_translation(jf_arena *arena, const jf_word *words, jf_tokens *code);

#endif
