#include "spec/code/translate.h"

#include <string.h>

#include "spec/code/parser.h"

/* Indices and counts stay under this in any job that can end. */
static const jf_bounds COUNTS = {0, (jf_bound)1 << 62};

static jf_token token_for(const char *name) {
    return (jf_token){.kind = JF_TOKEN_NAME, .start = name, .length = strlen(name)};
}

/* ---- The names that a snippet sees ---- */

static const jf_c_type *type_of_member(jf_parser *parser, const jf_member *member) {
    const jf_c_type *number = jf_number_type(member->type);
    if (member->length == 0 && !member->is_pointer)
        return number;
    return jf_make_type(parser, (jf_c_type){member->is_pointer ? JF_FORM_POINTER : JF_FORM_ARRAY,
                                            .inner = number, .length = (int64_t)member->length});
}

static void add_members(jf_parser *parser, jf_symbol **list, const jf_record *record,
                        jf_symbol_kind kind) {
    for (size_t k = 0; record != NULL && k < record->count; k++) {
        const jf_member *member = &record->members[k];
        jf_add_symbol(parser, list,
                      (jf_symbol){.name = token_for(member->name),
                                  .kind = kind,
                                  .type = type_of_member(parser, member),
                                  .typing = member->is_untyped ? JF_UNTYPED : JF_WRITTEN,
                                  .is_pointer_param = member->is_pointer,
                                  .member = kind == JF_SYMBOL_RESULT ? member : NULL});
    }
}

static jf_symbol symbol_of_record(jf_parser *parser, const jf_record *record, bool is_bare) {
    if (is_bare)
        return (jf_symbol){.type = type_of_member(parser, record->members),
                           .member = record->members};
    jf_c_type type = {.form = JF_FORM_STRUCT};
    add_members(parser, &type.members, record, JF_SYMBOL_RESULT);
    return (jf_symbol){.type = jf_make_type(parser, type)};
}

static const jf_word *find_use(const jf_parser *parser, const char *name) {
    for (const jf_word *word = parser->at; word < parser->end; word++)
        if (jf_token_names(word->origin, name) ||
            (jf_word_is(word, name) && (word == parser->at || !jf_word_is(word - 1, "."))))
            return word;
    return NULL;
}

static bool is_own_preamble(const jf_parser *parser, const jf_tokens *preamble) {
    const jf_program *program = parser->program;
    const jf_tokens *own = &program->preamble;
    for (size_t k = 0; k < program->operator_count; k++)
        if (parser->snippet->scope.params == &program->operators[k].params &&
            program->spec_text.fields[JF_SPEC_OP].text != NULL)
            own = &program->operators[k].preamble;
    return own->source_text.text != NULL &&
           strcmp(own->source_text.text, preamble->source_text.text) == 0;
}

/* The spec's own names may stand for i, j and g, which most specs have no use for. Anything else
 * that the snippet names must be the predefined one. `meaning` is NULL for those three. */
static void predefine(jf_parser *parser, const char *name, const char *meaning, jf_symbol symbol) {
    symbol.name = token_for(name);
    const jf_symbol *declared = jf_find_symbol(parser->symbols, &symbol.name, false);
    const jf_tokens *hider =
        declared != NULL ? declared->declarer : jf_macro_definer(parser, &symbol.name);
    const jf_word *use = hider != NULL ? find_use(parser, name) : NULL;
    const bool is_in_preamble = hider != parser->code;
    /* The default map is the first input, whatever its name, and means the index only with none. */
    const bool means_index =
        parser->snippet->is_default && (declared == NULL || declared->kind != JF_SYMBOL_INPUT);
    if (hider == NULL)
        jf_add_symbol(parser, &parser->symbols, symbol);
    else if (use != NULL && (meaning != NULL || means_index ||
                             (is_in_preamble && !is_own_preamble(parser, hider))))
        jf_parser_refuse(parser, use, "%s hides %s '%s': rename it",
                         is_in_preamble ? "a name in a preamble" : "a param",
                         meaning != NULL ? meaning : "the index", name);
}

static void predefine_count(jf_parser *parser, const char *name, const char *meaning,
                            jf_typing typing) {
    predefine(parser, name, meaning,
              (jf_symbol){.type = jf_number_type(JF_TYPE_I64),
                          .typing = typing,
                          .has_bounds = true,
                          .bounds = COUNTS,
                          .is_predefined_count = true});
}

static void predefine_operand(jf_parser *parser, const char *name, jf_symbol_kind kind) {
    const jf_snippet *snippet = parser->snippet;
    const jf_scope *scope = &snippet->scope;
    jf_symbol operand = symbol_of_record(parser, scope->operand,
                                         scope->operand->is_scalar || jf_indexes_operand(snippet));
    operand.kind = kind;
    operand.is_widened = scope->stage == JF_STAGE_FINISH &&
                         parser->program->variables.type[JF_VARIABLE_T] != JF_TYPE_U64;
    operand.typing = scope->is_operand_untyped ? JF_UNTYPED
                     : scope->divides_truly    ? JF_DIVIDES_TRULY
                                               : JF_WRITTEN;
    predefine(parser, name, "the operand", operand);
}

static void check_macros_hide_nothing(jf_parser *parser, const jf_record *record) {
    for (size_t k = 0; record != NULL && k < record->count; k++) {
        const jf_token name = token_for(record->members[k].name);
        const jf_word *use = find_use(parser, name.start);
        if (use != NULL && use->is_expanded && jf_token_is(use->origin, name.start) &&
            jf_macro_definer(parser, &name) != NULL)
            jf_parser_refuse(parser, use, "a macro hides the input or param '%s': rename it",
                             name.start);
    }
}

/* `r` is untyped too, where its type is inferred from untyped data. */
static jf_typing typing_of_result(const jf_program *program, const jf_scope *scope) {
    if (scope->stage == JF_STAGE_FINISH && scope->divides_truly && !scope->cuts_floats)
        return scope->is_operand_untyped ? JF_UNTYPED : JF_DIVIDES_TRULY;
    const bool is_inferred = scope->stage == JF_STAGE_MAP && scope->target != &program->truth &&
                             scope->target != &program->group &&
                             program->spec_text.fields[JF_SPEC_ACC].text == NULL;
    return is_inferred && jf_record_has_untyped(scope->inputs) ? JF_UNTYPED : JF_WRITTEN;
}

static void declare_names(jf_parser *parser) {
    const jf_scope *scope = &parser->snippet->scope;
    if (parser->macros != NULL) {
        check_macros_hide_nothing(parser, scope->params);
        check_macros_hide_nothing(parser, scope->inputs);
    }
    add_members(parser, &parser->symbols, scope->params, JF_SYMBOL_LOCAL);
    add_members(parser, &parser->symbols, scope->inputs, JF_SYMBOL_INPUT);
    if (scope->stage == JF_STAGE_MAP) {
        predefine_count(parser, "i", NULL, JF_WRITTEN);
        predefine_count(parser, "j", NULL, JF_WRITTEN);
    }
    if (scope->stage == JF_STAGE_MAP || scope->stage == JF_STAGE_FINISH)
        predefine_count(parser, "g", NULL, JF_WRITTEN);
    if (scope->operand != NULL)
        predefine_operand(parser, "a", JF_SYMBOL_LEFT);
    if (scope->stage == JF_STAGE_COMBINE)
        predefine_operand(parser, "b", JF_SYMBOL_RIGHT);
    if (scope->stage == JF_STAGE_FINISH)
        predefine_count(parser, "n", "the count",
                        scope->divides_truly ? JF_DIVIDES_TRULY : JF_WRITTEN);
    if (!parser->snippet->is_statements)
        return;
    jf_symbol result =
        symbol_of_record(parser, scope->target,
                         scope->target->is_scalar || scope->target == &parser->program->values);
    result.kind = JF_SYMBOL_RESULT;
    result.typing = typing_of_result(parser->program, scope);
    predefine(parser, "r", "the result", result);
}

/* ---- Snippets ---- */

static void read_statements(jf_parser *parser) {
    const jf_scope *scope = &parser->snippet->scope;
    const jf_word *first = parser->at;
    if (scope->stage == JF_STAGE_COMBINE)
        parser->field_uses =
            jf_parser_allocate(parser, scope->target->count * sizeof(jf_field_use));
    while (!jf_has_ended(parser))
        jf_read_statement(parser);
    if (parser->field_uses != NULL)
        jf_check_field_uses(parser, first);
    parser->field_uses = NULL;
}

static jf_operand read_item(jf_parser *parser, const jf_assignment *assignment) {
    while (!jf_has_ended(parser) && parser->at->origin < assignment->begin)
        parser->at++;
    jf_operand value = jf_read_assignment(parser);
    if (parser->at->origin < assignment->end)
        jf_parser_give_up(parser);
    if (assignment->is_array && value.type->form == JF_FORM_ARRAY)
        jf_set_type(&value, value.type->inner);
    return value;
}

/* Neighbouring assignments may share one value, as those of `empty = 0` do. */
static void read_values(jf_parser *parser) {
    const jf_snippet *snippet = parser->snippet;
    jf_operand value = {.type = &jf_unknown_type};
    for (size_t k = 0; k < snippet->assignment_count && parser->unread == NULL; k++) {
        jf_assignment *assignment = &snippet->assignments[k];
        if (k == 0 || assignment->begin != assignment[-1].begin)
            value = read_item(parser, assignment);
        if (assignment->member != NULL)
            jf_give(parser, assignment->member, &value);
        if (assignment->member != NULL && jf_is_float(&value) &&
            jf_cuts_floats(assignment->member->type))
            assignment->cut_from = value.type->number;
    }
}

static void read_snippet(jf_parser *parser) {
    jf_symbol *outside = parser->symbols;
    declare_names(parser);
    parser->inlined_words = 0;
    parser->returned_type = NULL;
    jf_count_inlined(parser, parser->at, (size_t)(parser->end - parser->at));
    (parser->snippet->is_statements ? read_statements : read_values)(parser);
    parser->symbols = outside;
}

static void read_preamble(jf_parser *parser) {
    while (!jf_has_ended(parser))
        if (!jf_accept(parser, ";"))
            jf_read_declaration(parser, JF_AT_FILE_SCOPE);
}

/* Reads a preamble, or the snippet if there is one. With an arena, it keeps the translation. */
static void read_code(jf_parser *parser, const jf_tokens *code, const jf_snippet *snippet,
                      jf_arena *arena, jf_tokens *translated) {
    if (code->source_text.text == NULL || parser->status != JF_OK)
        return;
    jf_words words = {0};
    parser->code = code;
    parser->code_number = arena != NULL ? jf_program_code_number(parser->program, code) : 0;
    parser->snippet = snippet;
    parser->at = parser->end = NULL;
    parser->unread = NULL;
    jf_expand_code(parser, &words);
    if (parser->status == JF_OK) {
        parser->at = words.items;
        parser->end = &words.items[words.count - 1];
        parser->has_jumps = find_use(parser, "goto") != NULL || find_use(parser, "switch") != NULL;
        (snippet != NULL ? read_snippet : read_preamble)(parser);
    }
    if (parser->status == JF_OK && arena != NULL) {
        translated->unread = parser->unread;
        parser->status = jf_write_translation(arena, words.items, translated);
    }
    jf_words_free(&words);
}

/* The user's snippets see all the user's preambles, in order. */
static bool is_users_preamble(const jf_program *program, const jf_tokens *preamble) {
    return jf_program_uses_preamble(program, jf_program_code_number(program, preamble));
}

jf_status jf_try_snippet(const jf_program *program, const jf_snippet *snippet, jf_yield *yields) {
    jf_parser parser = {.program = program};
    read_code(&parser, &program->preamble, NULL, NULL, NULL);
    for (size_t k = 0; k < program->operator_count; k++)
        if (is_users_preamble(program, &program->operators[k].preamble))
            read_code(&parser, &program->operators[k].preamble, NULL, NULL, NULL);
    parser.yields = yields;
    read_code(&parser, &snippet->tokens, snippet, NULL, NULL);
    jf_arena_free(&parser.arena);
    return parser.status;
}

static void translate_snippets(jf_parser *parser, jf_program *program, jf_snippet *const own[4]) {
    for (size_t k = 0; k < 4; k++)
        read_code(parser, &own[k]->tokens, own[k], &program->arena, &own[k]->tokens);
}

static void translate_operator(jf_parser *parser, jf_program *program, jf_operator *op) {
    translate_snippets(parser, program,
                       (jf_snippet *const[]){&op->map, &op->combine, &op->empty, &op->finish});
}

static jf_status finish_translating(jf_parser *parser, jf_program *program) {
    program->may_fault |= parser->may_fault;
    program->sees_g |= parser->sees_g;
    program->departs_from_c |= parser->departs_from_c;
    jf_arena_free(&parser->arena);
    return parser->status;
}

/* A built-in sees none of the user's names, and its own preamble has only macros. */
static jf_status translate_builtin(jf_program *program, jf_operator *op) {
    jf_parser parser = {.program = program};
    read_code(&parser, &op->preamble, NULL, NULL, NULL);
    translate_operator(&parser, program, op);
    return finish_translating(&parser, program);
}

jf_status jf_translate_program(jf_program *program) {
    jf_operator *const end = program->operators + program->operator_count;
    for (jf_operator *op = program->operators; op < end; op++)
        if (op->is_builtin)
            JF_TRY(translate_builtin(program, op));

    jf_parser parser = {.program = program};
    read_code(&parser, &program->preamble, NULL, &program->arena, &program->preamble);
    for (jf_operator *op = program->operators; op < end; op++)
        if (is_users_preamble(program, &op->preamble))
            read_code(&parser, &op->preamble, NULL, &program->arena, &op->preamble);
    for (jf_operator *op = program->operators; op < end; op++)
        if (!op->is_builtin)
            translate_operator(&parser, program, op);
    translate_snippets(
        &parser, program,
        (jf_snippet *const[]){&program->where, &program->map, &program->empty, &program->finish});
    read_code(&parser, &program->key.tokens, &program->key, &program->arena, &program->key.tokens);
    return finish_translating(&parser, program);
}
