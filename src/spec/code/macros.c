/* C's preprocessor, for the directives that a preamble may have. It is ours because what a macro
 * hides must be typed and checked like any other code. */
#include <string.h>

#include "spec/code/parser.h"
#include "spec/dialect.h"

enum {
    MOST_PARAMETERS = 127, /* as many as C promises */
    DEEPEST_IF = 63
};

typedef struct jf_macro {
    struct jf_macro *older;
    const jf_tokens *definer;
    const jf_token *name;
    const jf_token *parameters; /* their opening bracket, or NULL */
    const jf_token *body, *end;
    bool is_undefined; /* by #undef */
    bool is_expanding;
    size_t words_below; /* on the stack, under what it is expanding to */
    struct jf_macro *outer;
} jf_macro;

/* Words to be read, the next on top. What a macro gives is pushed, and so is read again. */
typedef struct stack {
    jf_words words;
    jf_macro *innermost;
} stack;

/* Those of one use of a macro, side by side. */
typedef struct arguments {
    jf_words words;
    uint32_t starts[MOST_PARAMETERS + 2];
    size_t count;
} arguments;

static void expand(jf_parser *parser, const jf_word *words, size_t count, jf_words *expanded);

static jf_macro *find_macro(const jf_parser *parser, const jf_token *name) {
    jf_macro *macro = name->kind == JF_TOKEN_NAME ? parser->macros : NULL;
    while (macro != NULL && !jf_tokens_are_alike(macro->name, name))
        macro = macro->older;
    return macro != NULL && !macro->is_undefined ? macro : NULL;
}

const jf_tokens *jf_macro_definer(const jf_parser *parser, const jf_token *name) {
    const jf_macro *macro = find_macro(parser, name);
    return macro != NULL ? macro->definer : NULL;
}

static void release(jf_parser *parser, jf_words *words) {
    if (words->failed && parser->status == JF_OK)
        jf_parser_fail(parser, jf_out_of_memory());
    jf_words_free(words);
}

/* ---- Arguments ---- */

static void leave_finished_macros(stack *input) {
    while (input->innermost != NULL && input->words.count <= input->innermost->words_below) {
        input->innermost->is_expanding = false;
        input->innermost = input->innermost->outer;
    }
}

static jf_word pop(const jf_parser *parser, stack *input) {
    leave_finished_macros(input);
    jf_word word = input->words.items[--input->words.count];
    const jf_macro *macro = find_macro(parser, &word.token);
    word.is_spent |= macro != NULL && macro->is_expanding;
    return word;
}

static bool takes_any_number(const jf_macro *macro) {
    return jf_token_is(macro->parameters->partner - 1, ".");
}

static size_t count_parameters(const jf_macro *macro) {
    size_t count = macro->parameters + 1 != macro->parameters->partner;
    for (const jf_token *token = macro->parameters; token < macro->parameters->partner; token++)
        count += jf_token_is(token, ",");
    return count;
}

/* SIZE_MAX if the name is no parameter. */
static size_t parameter_number(const jf_macro *macro, const jf_token *name) {
    if (macro->parameters == NULL || name->kind != JF_TOKEN_NAME)
        return SIZE_MAX;
    if (jf_token_is(name, "__VA_ARGS__") && takes_any_number(macro))
        return count_parameters(macro) - 1;
    size_t number = 0;
    for (const jf_token *token = macro->parameters; token < macro->parameters->partner; token++) {
        if (jf_tokens_are_alike(token, name))
            return number;
        number += jf_token_is(token, ",");
    }
    return SIZE_MAX;
}

static bool collect_arguments(jf_parser *parser, const jf_macro *macro, const jf_word *use,
                              stack *input, arguments *given) {
    const size_t wanted = count_parameters(macro);
    int depth = 1;
    pop(parser, input);
    for (given->count = 1; input->words.count > 0 && given->count <= MOST_PARAMETERS;) {
        const jf_word word = pop(parser, input);
        depth += jf_word_is(&word, "(") - jf_word_is(&word, ")");
        if (depth == 0)
            break;
        if (depth == 1 && jf_word_is(&word, ",") &&
            (given->count < wanted || !takes_any_number(macro)))
            given->starts[given->count++] = (uint32_t)given->words.count;
        else
            jf_words_add(&given->words, word);
    }
    given->starts[given->count] = given->starts[given->count + (given->count <= MOST_PARAMETERS)] =
        (uint32_t)given->words.count;
    const bool matches = given->count == wanted || (wanted == 0 && given->words.count == 0) ||
                         (given->count + 1 == wanted && takes_any_number(macro));
    if ((depth > 0 || !matches) && !given->words.failed && !input->words.failed)
        jf_parser_refuse(parser, use, "the macro '%.*s' takes %zu argument%s",
                         JF_TOKEN_TEXT(macro->name), wanted, wanted == 1 ? "" : "s");
    return depth == 0 && matches && !given->words.failed;
}

/* ---- What a macro gives ---- */

static jf_word made_word(jf_parser *parser, jf_token_kind kind, jf_text *text) {
    char *copy = text->failed ? NULL : jf_parser_allocate(parser, text->length + 1);
    jf_word word = {.token = {.kind = kind, .start = "?", .length = 1}};
    if (copy != NULL)
        word.token = (jf_token){
            .kind = kind, .start = memcpy(copy, text->data, text->length), .length = text->length};
    else if (parser->status == JF_OK)
        jf_parser_fail(parser, jf_out_of_memory());
    parser->expanded_words += text->length;
    jf_text_free(text);
    return word;
}

static jf_word quoted(jf_parser *parser, const jf_word *words, size_t count) {
    jf_text text = {0};
    jf_text_put(&text, "\"");
    for (const jf_word *word = words; word < words + count; word++) {
        if (word > words && word[-1].token.start + word[-1].token.length != word->token.start)
            jf_text_put(&text, " ");
        for (const char *at = word->token.start; at < word->token.start + word->token.length; at++)
            jf_text_printf(&text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    }
    jf_text_put(&text, "\"");
    return made_word(parser, JF_TOKEN_QUOTED, &text);
}

/* Makes one word of the one at `place` and the one before it. */
static void paste(jf_parser *parser, jf_words *words, size_t place) {
    jf_word *left = &words->items[place - 1];
    jf_text text = {0};
    jf_text_append(&text, left[0].token.start, left[0].token.length);
    jf_text_append(&text, left[1].token.start, left[1].token.length);
    *left = made_word(parser, left->token.kind, &text);
    memmove(left + 1, left + 2, (--words->count - place) * sizeof *left);
}

static bool starts_paste(const jf_token *token, const jf_token *end) {
    return token + 1 < end && jf_token_is(token, "#") && token->start[1] == '#';
}

/* Adds what the body's next word stands for. Beside a ## an argument is not expanded. */
static void substitute(jf_parser *parser, const jf_macro *macro, const arguments *given,
                       const jf_token **at, bool is_pasted, jf_words *body) {
    const bool quotes = jf_token_is(*at, "#") && parameter_number(macro, *at + 1) != SIZE_MAX;
    *at += quotes;
    const jf_word word = jf_take_word(at);
    const size_t number = parameter_number(macro, &word.token);
    if (number == SIZE_MAX) {
        jf_words_add(body, word);
        return;
    }
    const size_t count =
        given->words.items != NULL ? given->starts[number + 1] - given->starts[number] : 0;
    const jf_word *argument =
        given->words.items != NULL ? given->words.items + given->starts[number] : &word;
    if (quotes)
        jf_words_add(body, quoted(parser, argument, count));
    else if (!is_pasted && !starts_paste(*at, macro->end))
        expand(parser, argument, count, body);
    else
        for (size_t k = 0; k < count; k++)
            jf_words_add(body, argument[k]);
}

static void fill_body(jf_parser *parser, const jf_macro *macro, const arguments *given,
                      jf_words *body) {
    size_t pasted_from = 0; /* an argument may be empty, and then there is nothing to paste to */
    for (const jf_token *at = macro->body;
         at < macro->end && body->count <= JF_MOST_WORDS && parser->status == JF_OK;) {
        const bool is_pasted = starts_paste(at, macro->end - 1);
        const size_t place = body->count;
        at += is_pasted ? 2 : 0;
        substitute(parser, macro, given, &at, is_pasted, body);
        if (!is_pasted)
            pasted_from = place;
        else if (place > pasted_from && body->count > place)
            paste(parser, body, place);
    }
}

static void push_expansion(jf_parser *parser, jf_macro *macro, const jf_word *use, stack *input) {
    arguments given = {0};
    jf_words body = {0};
    if (macro->parameters == NULL || collect_arguments(parser, macro, use, input, &given))
        fill_body(parser, macro, &given, &body);
    parser->expanded_words += body.count + 1;
    if (parser->expanded_words > JF_MOST_WORDS)
        jf_parser_refuse(parser, use, "the macros expand past the limit of %d tokens for a compile",
                         JF_MOST_WORDS);
    macro->is_expanding = true;
    macro->words_below = input->words.count;
    macro->outer = input->innermost;
    input->innermost = macro;
    for (size_t k = body.count; k-- > 0;) {
        body.items[k].origin = use->origin;
        body.items[k].is_expanded = true;
        jf_words_add(&input->words, body.items[k]);
    }
    release(parser, &given.words);
    release(parser, &body);
}

static void expand(jf_parser *parser, const jf_word *words, size_t count, jf_words *expanded) {
    stack input = {0};
    if (count > 0 && ++parser->depth > MOST_PARAMETERS)
        jf_parser_refuse(parser, words, "macros nest more than %d deep", MOST_PARAMETERS);
    for (size_t k = count; k-- > 0;)
        jf_words_add(&input.words, words[k]);
    while (input.words.count > 0 && !input.words.failed && parser->status == JF_OK) {
        const jf_word word = pop(parser, &input);
        jf_macro *macro = word.is_spent ? NULL : find_macro(parser, &word.token);
        const bool is_called =
            input.words.count > 0 && jf_word_is(&input.words.items[input.words.count - 1], "(");
        if (macro != NULL && (macro->parameters == NULL || is_called))
            push_expansion(parser, macro, &word, &input);
        else
            jf_words_add(expanded, word);
    }
    parser->depth -= count > 0;
    input.words.count = 0;
    leave_finished_macros(&input);
    release(parser, &input.words);
}

/* ---- Directives ---- */

static void refuse_directive(jf_parser *parser, const jf_token *at, const char *message) {
    jf_parser_refuse(parser, &(jf_word){.origin = at}, "%s", message);
}

static void define(jf_parser *parser, const jf_token *name, const jf_token *end,
                   bool is_undefined) {
    jf_macro *macro = jf_parser_allocate(parser, sizeof *macro);
    if (name == end || name->kind != JF_TOKEN_NAME)
        refuse_directive(parser, name - 1, "a name must follow");
    if (macro == NULL || parser->status != JF_OK)
        return;
    *macro = (jf_macro){parser->macros,   parser->code, name,
                        .body = name + 1, .end = end,   .is_undefined = is_undefined};
    if (name + 1 < end && name->start[name->length] == '(') {
        macro->parameters = name + 1;
        macro->body = macro->parameters->partner + 1;
        if (macro->body > end || count_parameters(macro) > MOST_PARAMETERS)
            refuse_directive(parser, name + 1, "expected up to 127 parameters, on this line");
    }
    parser->macros = macro;
}

/* 1 or 0, for `defined NAME` or `defined(NAME)`. */
static jf_word take_defined(const jf_parser *parser, const jf_token **at, const jf_token *end) {
    const jf_token *first = *at;
    const bool has_brackets = first + 3 < end && jf_token_is(first + 1, "(");
    *at += has_brackets ? 4 : 2;
    const bool is_defined = find_macro(parser, first + 1 + has_brackets) != NULL;
    return (jf_word){{JF_TOKEN_NUMBER, .start = is_defined ? "1" : "0", .length = 1},
                     .origin = first};
}

static bool evaluate(jf_parser *parser, const jf_token *first, const jf_token *end) {
    jf_words written = {0};
    jf_words words = {0};
    for (const jf_token *at = first; at < end;)
        jf_words_add(&written, jf_token_is(at, "defined") ? take_defined(parser, &at, end)
                                                          : jf_take_word(&at));
    expand(parser, written.items, written.count, &words);
    jf_words_add(&words, (jf_word){.token.start = "", .origin = first - 1});
    release(parser, &written);
    jf_bounds value = {0, 0};
    if (!words.failed && parser->status == JF_OK) {
        parser->at = words.items;
        parser->end = &words.items[words.count - 1];
        parser->is_in_condition = true;
        value = jf_read_constant(parser).bounds;
        const bool is_read = jf_has_ended(parser) && parser->unread == NULL;
        parser->is_in_condition = false;
        parser->unread = NULL;
        parser->at = parser->end = NULL;
        if (!is_read || !jf_bounds_are_one_value(value))
            refuse_directive(parser, first - 1, "expected a constant integer after this");
    }
    release(parser, &words);
    return value.low != 0;
}

/* The #ifs that are open, with a bit for each, the innermost lowest. */
typedef struct conditions {
    int count;
    uint64_t skipping, settled; /* the second once a branch has been taken, or none can be */
} conditions;

static bool holds(jf_parser *parser, const jf_token *name, const jf_token *end) {
    for (const jf_token *token = name; token < end; token++)
        if (strncmp(token->start, "__", 2) == 0)
            refuse_directive(parser, token,
                             "a compiler's own macro can't be tested, since the code must be the "
                             "same on the CPU and on a GPU");
    if (jf_token_is_one_of(name, " ifdef ifndef "))
        return (find_macro(parser, name + 1) != NULL) == jf_token_is(name, "ifdef");
    return jf_token_is(name, "else") || evaluate(parser, name + 1, end);
}

static void follow_condition(jf_parser *parser, const jf_token *name, const jf_token *end,
                             conditions *open) {
    const bool opens = jf_token_is_one_of(name, " if ifdef ifndef ");
    if (open->count == (opens ? DEEPEST_IF : 0)) {
        refuse_directive(parser, name,
                         opens ? "this nests more than 63 deep" : "this has no '#if'");
        return;
    }
    if (jf_token_is(name, "endif")) {
        *open = (conditions){open->count - 1, open->skipping >> 1, open->settled >> 1};
        return;
    }
    if (opens)
        *open = (conditions){open->count + 1, open->skipping << 1,
                             open->settled << 1 | (open->skipping != 0)};
    const bool is_taken = (open->settled & 1) == 0 && holds(parser, name, end);
    open->skipping = (open->skipping & ~(uint64_t)1) | !is_taken;
    open->settled |= is_taken;
}

/* Returns its end. */
static const jf_token *obey_directive(jf_parser *parser, const jf_token *hash, conditions *open) {
    const jf_token *name = hash + 1;
    const jf_token *end = name + 1;
    while (end->in_directive && !jf_starts_directive(end))
        end++;
    if (!jf_token_is_one_of(name, " define undef error "))
        follow_condition(parser, name, end, open);
    else if (open->skipping == 0 && !jf_token_is(name, "error"))
        define(parser, name + 1, end, jf_token_is(name, "undef"));
    else if (open->skipping == 0)
        refuse_directive(parser, hash, "the preamble stops here");
    return end;
}

void jf_expand_code(jf_parser *parser, jf_words *words) {
    const jf_tokens *code = parser->code;
    conditions open = {0};
    for (const jf_token *at = code->first; at < code->end && parser->status == JF_OK;) {
        if (jf_starts_directive(at)) {
            at = obey_directive(parser, at, &open);
            continue;
        }
        jf_words written = {0};
        while (at < code->end && !jf_starts_directive(at))
            jf_words_add(&written, jf_take_word(&at));
        expand(parser, written.items, open.skipping == 0 && !written.failed ? written.count : 0,
               words);
        release(parser, &written);
    }
    jf_words_add(words, (jf_word){.token = *code->end, .origin = code->end});
    if (words->failed)
        release(parser, words);
}
