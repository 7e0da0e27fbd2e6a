#include "spec/code/words.h"

#include <stdlib.h>

void jf_words_add(jf_words *words, jf_word word) {
    if (words->count == words->capacity && !words->failed) {
        const size_t capacity = 4 * words->capacity + 32;
        jf_word *items = reallocarray(words->items, capacity, sizeof *items);
        words->failed = items == NULL;
        if (items != NULL)
            *words = (jf_words){items, words->count, capacity, false};
    }
    if (!words->failed)
        words->items[words->count++] = word;
}

void jf_words_free(jf_words *words) {
    free(words->items);
    *words = (jf_words){0};
}

static bool are_one_symbol(const jf_token *first, size_t length) {
    for (size_t k = 0; k < length; k++)
        if (first[k].kind != JF_TOKEN_SYMBOL || first[k].start != first->start + k)
            return false;
    return jf_token_is_one_of(
        &(jf_token){.start = first->start, .length = length},
        " <<= >>= ... ++ -- << >> <= >= == != && || += -= *= /= %= &= |= ^= -> ## ");
}

jf_word jf_take_word(const jf_token **token) {
    const jf_token *first = *token;
    const size_t count = are_one_symbol(first, 3) ? 3 : are_one_symbol(first, 2) ? 2 : 1;
    jf_word word = {.token = *first, .origin = first};
    word.token.length += count - 1;
    *token += count;
    return word;
}

static void put_insertions(jf_text *text, const jf_insertion *insertion) {
    for (; insertion != NULL; insertion = insertion->next)
        jf_text_put(text, insertion->text);
}

void jf_put_word(jf_text *text, const jf_word *word) {
    if (word->is_expanded || word->before != NULL)
        jf_text_put(text, " ");
    put_insertions(text, word->before);
    if (word->replacement != NULL)
        jf_text_put(text, word->replacement);
    else
        jf_text_append(text, word->token.start, word->token.length);
    put_insertions(text, word->after);
    if (word->is_expanded)
        jf_text_put(text, " ");
}

static void put_blanks(jf_text *text, const char *begin, const char *end) {
    for (const char *at = begin; at < end; at++)
        jf_text_put(text, *at == '\n' ? "\n" : " ");
}

jf_status jf_write_translation(jf_arena *arena, const jf_word *words, jf_tokens *code) {
    const size_t count = (size_t)(code->end - code->first);
    size_t *starts = jf_arena_array(arena, count + 1, sizeof *starts);
    if (starts == NULL)
        return jf_out_of_memory();
    jf_text text = {0};
    const char *done = code->source_text.text;
    for (size_t k = 0; k < count; k++) {
        const jf_token *token = code->first + k;
        put_blanks(&text, done, token->start);
        starts[k] = text.length;
        done = done > token->start ? done : token->start;
        for (; words->origin == token; words++) {
            jf_put_word(&text, words);
            done = token->start + (words->is_expanded ? token->length : words->token.length);
        }
    }
    starts[count] = text.length;
    code->translation =
        text.failed ? NULL : jf_arena_string(arena, jf_text_string(&text), text.length);
    code->translated_starts = starts;
    jf_text_free(&text);
    return code->translation != NULL ? JF_OK : jf_out_of_memory();
}
