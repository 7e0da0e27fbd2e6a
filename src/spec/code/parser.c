#include "spec/code/parser.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A level takes a kilobyte or two of the caller's stack. */
enum {
    DEEPEST_NESTING = 256
};

const jf_c_type jf_unknown_type = {.form = JF_FORM_UNKNOWN};

const jf_c_type *jf_number_type(jf_type type) {
#define NUMBER(name) [JF_TYPE_##name] = {.form = JF_FORM_NUMBER, .number = JF_TYPE_##name}
    static const jf_c_type numbers[] = {NUMBER(BOOL), NUMBER(I8),  NUMBER(I16), NUMBER(I32),
                                        NUMBER(I64),  NUMBER(U8),  NUMBER(U16), NUMBER(U32),
                                        NUMBER(U64),  NUMBER(F32), NUMBER(F64)};
    return &numbers[jf_type_seen(type)];
}

const jf_c_type *jf_make_type(jf_parser *parser, jf_c_type type) {
    jf_c_type *made = jf_parser_allocate(parser, sizeof *made);
    if (made == NULL)
        return &jf_unknown_type;
    *made = type;
    return made;
}

void jf_set_type(jf_operand *operand, const jf_c_type *type) {
    operand->type = type;
    operand->bounds = jf_bounds_of(jf_is_number(operand) ? type->number : JF_TYPE_I64);
    operand->is_truth = jf_is_number(operand) && type->number == JF_TYPE_BOOL;
}

/* ---- Failing ---- */

void jf_parser_fail(jf_parser *parser, jf_status status) {
    if (parser->status == JF_OK)
        parser->status = status;
    parser->at = parser->end;
}

void *jf_parser_allocate(jf_parser *parser, size_t size) {
    void *memory = jf_arena_array(&parser->arena, 1, size);
    if (memory == NULL && parser->status == JF_OK)
        jf_parser_fail(parser, jf_out_of_memory());
    return memory;
}

/* After a syntax error the operands are not what the user wrote, so nothing more is refused. */
void jf_parser_refuse(jf_parser *parser, const jf_word *at, const char *format, ...) {
    if (parser->status != JF_OK || parser->unread != NULL)
        return;
    char message[JF_MESSAGE_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    jf_parser_fail(parser, jf_refuse_token(parser->code, at->origin, "%s", message));
}

void jf_parser_give_up(jf_parser *parser) {
    if (parser->unread == NULL)
        parser->unread = parser->at->origin;
    parser->at = parser->end;
}

bool jf_enter_nesting(jf_parser *parser) {
    if (parser->depth < DEEPEST_NESTING) {
        parser->depth++;
        return true;
    }
    jf_parser_refuse(parser, parser->at, "this nests more than %d deep", DEEPEST_NESTING);
    return false;
}

void jf_count_inlined(jf_parser *parser, const jf_word *at, size_t words) {
    parser->inlined_words += words;
    if (parser->inlined_words > JF_MOST_WORDS)
        jf_parser_refuse(parser, at,
                         "with its macros expanded and its calls inlined, this is past the limit "
                         "of %d tokens for a compile",
                         JF_MOST_WORDS);
}

/* ---- Words and names ---- */

jf_word *jf_next_word(jf_parser *parser) {
    return jf_has_ended(parser) ? parser->at : parser->at++;
}

bool jf_accept(jf_parser *parser, const char *text) {
    const bool is_there = !jf_has_ended(parser) && jf_word_is(parser->at, text);
    parser->at += is_there;
    return is_there;
}

jf_word *jf_expect(jf_parser *parser, const char *text) {
    if (jf_has_ended(parser) || !jf_word_is(parser->at, text))
        jf_parser_give_up(parser);
    return jf_next_word(parser);
}

jf_symbol *jf_add_symbol(jf_parser *parser, jf_symbol **list, jf_symbol symbol) {
    jf_symbol *added = jf_parser_allocate(parser, sizeof *added);
    if (added == NULL)
        return NULL;
    *added = symbol;
    added->older = *list;
    added->declarer = parser->code;
    return *list = added;
}

jf_symbol *jf_find_symbol(jf_symbol *list, const jf_token *name, bool is_tag) {
    while (list != NULL &&
           !(jf_tokens_are_alike(&list->name, name) && (list->kind == JF_SYMBOL_TAG) == is_tag))
        list = list->older;
    return list;
}

const jf_c_type *jf_member_type(const jf_c_type *owner, size_t number) {
    size_t count = 0;
    for (const jf_symbol *member = owner->members; member; member = member->older)
        count++;
    const jf_symbol *member = owner->members;
    for (; count > number + 1; count--)
        member = member->older;
    return number < count ? member->type : &jf_unknown_type;
}

/* ---- Edits ---- */

static jf_insertion *make_insertion(jf_parser *parser, const char *text, jf_insertion *next) {
    jf_insertion *made = jf_parser_allocate(parser, sizeof *made + strlen(text) + 1);
    if (made != NULL)
        *made = (jf_insertion){next, memcpy(made + 1, text, strlen(text) + 1)};
    return made;
}

static void insert_before(jf_parser *parser, jf_word *word, const char *text) {
    word->before = make_insertion(parser, text, word->before);
}

void jf_insert_after(jf_parser *parser, jf_word *word, const char *text) {
    jf_insertion **last = word->last_after != NULL ? &word->last_after->next : &word->after;
    word->last_after = *last = make_insertion(parser, text, NULL);
}

bool jf_wrap(jf_parser *parser, const jf_operand *operand, const char *closing, const char *opening,
             ...) {
    parser->edits++;
    if (parser->constant_depth > 0 || parser->unread != NULL)
        return false;
    char text[128];
    va_list arguments;
    va_start(arguments, opening);
    vsnprintf(text, sizeof text, opening, arguments);
    va_end(arguments);
    insert_before(parser, operand->first, text);
    jf_insert_after(parser, operand->last, closing);
    return true;
}

const char *jf_copy_operand(jf_parser *parser, const jf_operand *operand) {
    jf_text text = {0};
    for (const jf_word *word = operand->first; word <= operand->last; word++) {
        jf_put_word(&text, word);
        jf_text_put(&text, word < operand->last ? " " : "");
    }
    jf_count_inlined(parser, operand->first, text.length / 4);
    const char *copy =
        text.failed ? NULL : jf_arena_string(&parser->arena, jf_text_string(&text), text.length);
    jf_text_free(&text);
    if (copy == NULL && parser->status == JF_OK)
        jf_parser_fail(parser, jf_out_of_memory());
    return copy != NULL ? copy : "";
}

unsigned long long jf_check_at(jf_parser *parser, jf_fault_kind kind, const jf_word *word) {
    parser->may_fault |= parser->constant_depth == 0;
    return jf_fault_in_code(kind, parser->code_number, jf_token_offset(parser->code, word->origin));
}
