/* Assignments, and what a snippet gives to its result. */
#include "base/numbers.h"
#include "spec/code/parser.h"

static bool is_kind(const jf_operand *operand, jf_symbol_kind kind) {
    return operand->root != NULL && operand->root->kind == kind;
}

/* ---- The result ---- */

static void add_to_yield(jf_yield *yield, const jf_operand *value) {
    if (jf_is_float(value)) {
        yield->has_floats = true;
        yield->has_f64 |= value->type->number == JF_TYPE_F64;
        yield->needs_f64 |= value->needs_f64;
        return;
    }
    const jf_type type = value->type->number;
    yield->bounds =
        yield->has_integers ? jf_bounds_of_either(yield->bounds, value->bounds) : value->bounds;
    yield->has_integers = true;
    yield->is_untyped |= value->typing == JF_UNTYPED;
    if (jf_type_size(type) == sizeof(int64_t))
        yield->long_type = yield->long_type == JF_TYPE_I64 ? JF_TYPE_I64 : type;
}

/* Nobody chose that type, so nobody can have meant -1 as all ones. */
static void check_empty_fits(jf_parser *parser, const jf_member *member, const jf_operand *value) {
    const jf_program *program = parser->program;
    if (parser->snippet == &program->empty && jf_record_has_untyped(&program->inputs) &&
        program->spec_text.fields[JF_SPEC_ACC].text == NULL && jf_is_integer(value) &&
        !jf_type_is_float(member->type) && jf_bounds_are_one_value(value->bounds) &&
        !jf_bounds_fit(value->bounds, member->type))
        jf_parser_refuse(parser, value->first,
                         "%s, the type that the data gives, can't hold this: set 'acc' to one "
                         "that does",
                         jf_type_name(member->type));
}

/* A huge u64 must not turn negative, which would mean no group. */
static void give_key(jf_parser *parser, const jf_operand *value) {
    if (jf_is_float(value))
        jf_parser_refuse(parser, value->first,
                         "a key must be an integer%s: use bin_of(x, low, high, count), or cast it, "
                         "as in '(i64)floor(x)'",
                         value->is_fraction
                             ? ", but '/' keeps the fraction of an input that has no "
                               "declared type"
                             : "");
    else if (value->type->number == JF_TYPE_U64)
        jf_wrap(parser, value, "))", "jf_key_of_u64((");
}

void jf_give(jf_parser *parser, const jf_member *member, const jf_operand *value) {
    const jf_scope *scope = &parser->snippet->scope;
    if (value->type->form == JF_FORM_POINTER && member->length == 0)
        jf_check_is_no_array(parser, value);
    if (!jf_is_number(value))
        return;
    check_empty_fits(parser, member, value);
    if (scope->target == &parser->program->group)
        give_key(parser, value);
    else if (parser->yields != NULL)
        add_to_yield(&parser->yields[member - scope->target->members], value);
    else if (jf_is_float(value) && !jf_type_is_float(member->type) && !scope->cuts_floats)
        jf_parser_refuse(parser, value->first,
                         "this is not an integer%s, so it would be cut to fit %s: set '%s' to a "
                         "floating type such as f64, or cast it with (%s)",
                         value->is_fraction ? ", since '/' keeps the fraction of an input that has "
                                              "no declared type"
                                            : "",
                         jf_type_name(member->type),
                         scope->stage == JF_STAGE_FINISH ? "out" : "acc",
                         jf_type_name(member->type));
}

/* ---- The fields of a `combine` in statements ---- */

/* Those that an operand of a, b or r covers: its own, or all. */
static jf_field_use *uses_covered(const jf_parser *parser, const jf_operand *operand,
                                  size_t *count) {
    const jf_record *target = parser->snippet->scope.target;
    *count = operand->member != NULL ? 1 : target->count;
    return parser->field_uses + (operand->member != NULL ? operand->member - target->members : 0);
}

static void note_set(const jf_parser *parser, const jf_operand *target) {
    size_t count = 0;
    for (jf_field_use *use = uses_covered(parser, target, &count); count > 0; count--, use++)
        use->is_set = true;
}

void jf_note_use(jf_parser *parser, const jf_operand *use) {
    if (parser->field_uses == NULL || use->root == NULL || use->root->kind < JF_SYMBOL_LEFT)
        return;
    const jf_word *next = parser->at;
    while (next < parser->end && jf_word_is(next, ")"))
        next++;
    const bool is_result = is_kind(use, JF_SYMBOL_RESULT);
    if (is_result && jf_word_is(next, "="))
        return;
    /* Whatever gets a pointer into r may set it. */
    if (is_result && (parser->wants_address || !jf_is_number(use)))
        note_set(parser, use);
    size_t count = 0;
    for (jf_field_use *field = uses_covered(parser, use, &count); count > 0; count--, field++) {
        field->reads_left |= is_kind(use, JF_SYMBOL_LEFT);
        field->reads_right |= is_kind(use, JF_SYMBOL_RIGHT);
        if (is_result && !field->is_set && field->read_before_set == NULL)
            field->read_before_set = use->first;
    }
}

void jf_check_field_uses(jf_parser *parser, const jf_word *first) {
    const jf_record *target = parser->snippet->scope.target;
    for (size_t k = 0; k < target->count; k++) {
        const jf_field_use *use = &parser->field_uses[k];
        const char *dot = target->is_scalar ? "" : ".";
        const char *name = target->is_scalar ? "" : target->members[k].name;
        if (!use->is_set)
            jf_parser_refuse(parser, first,
                             "these statements never set 'r%s%s', so every join would make it 0: "
                             "set it, or start with 'r = a;'",
                             dot, name);
        else if (use->read_before_set != NULL && !(use->reads_left && use->reads_right))
            jf_parser_refuse(parser, use->read_before_set,
                             "'r%s%s' starts as 0, and '%c%s%s' is never read, so it would be "
                             "lost: start with 'r = %c;'",
                             dot, name, use->reads_left ? 'b' : 'a', dot, name,
                             use->reads_left ? 'b' : 'a');
    }
}

/* ---- Assigning ---- */

static void check_target(jf_parser *parser, const jf_word *operation, const jf_operand *target) {
    if (parser->snippet != NULL && !parser->snippet->is_statements)
        jf_parser_refuse(
            parser, operation,
            "'%.*s' assigns: write '==' or '!=' to compare, or statements that set 'r'",
            JF_TOKEN_TEXT(&operation->token));
    if (is_kind(target, JF_SYMBOL_STATIC))
        jf_parser_refuse(parser, target->first,
                         "'%.*s' is shared by all the threads, so it can't be changed",
                         JF_TOKEN_TEXT(&target->root->name));
}

static void store(jf_parser *parser, const jf_operand *target, const jf_operand *value) {
    if (is_kind(target, JF_SYMBOL_RESULT) && target->member != NULL)
        jf_give(parser, target->member, value);
    if (!is_kind(target, JF_SYMBOL_RESULT) && target->typing == JF_UNTYPED &&
        jf_is_integer(target) && jf_is_number(value) && parser->yields == NULL &&
        (jf_is_float(value) || !jf_bounds_fit(value->bounds, target->type->number)))
        jf_parser_refuse(parser, target->first,
                         "this has the type of the data, which may not hold the new value: copy "
                         "it to a variable of your own, or declare its type");
    jf_convert(parser, value, target->type);
}

/* Works out `target op value` for `target op= value`. The word `left` stands for the target's
 * second use, so that it can take edits of its own. */
static jf_operand apply_compound(jf_parser *parser, jf_word *binary, jf_word *left,
                                 jf_operand target, jf_operand value) {
    target.first = target.last = left;
    value.operation = NULL;
    return jf_apply_binary(parser, binary, target, value);
}

/* A helper can change only what it is given the address of. */
static bool changes_something(const jf_operand *operand) {
    for (const jf_word *word = operand->first; operand->has_effect && word <= operand->last; word++)
        if (jf_word_is_one_of(word, " ++ -- = += -= *= /= %= &= |= ^= <<= >>= ") ||
            (jf_word_is(word, "&") && word > operand->first &&
             jf_word_is_one_of(word - 1, " ( , ")))
            return true;
    return false;
}

/* Writes `target = (target) op (value)`, with whatever that operation and its conversion need. */
static void spell_out(jf_parser *parser, jf_word *operation, jf_word *binary,
                      const jf_operand *target, const jf_operand *value) {
    if (changes_something(target))
        jf_parser_refuse(parser, operation,
                         "this must read its target again, which has a side effect: make that a "
                         "statement of its own");
    jf_word left = {.origin = target->first->origin,
                    .replacement = jf_copy_operand(parser, target)};
    jf_wrap(parser, value, ")", "%s", "(");
    const jf_operand result = apply_compound(parser, binary, &left, *target, *value);
    store(parser, target, &result);

    jf_text text = {0};
    jf_text_put(&text, "= ");
    jf_put_word(&text, &left);
    jf_put_word(&text, binary);
    operation->replacement =
        text.failed ? NULL : jf_arena_string(&parser->arena, text.data, text.length);
    jf_text_free(&text);
    if (operation->replacement == NULL && parser->status == JF_OK)
        jf_parser_fail(parser, jf_out_of_memory());
}

/* An integer's + - * & | and ^ wrap to the same bits at any width, so they are left as they are. */
static void update(jf_parser *parser, jf_word *operation, const jf_operand *target,
                   const jf_operand *value) {
    jf_word binary = {.token = operation->token, .origin = operation->origin};
    jf_word left = {.origin = target->first->origin};
    binary.token.length--;
    const bool may_differ = jf_word_is_one_of(&binary, " / % << >> ");
    const size_t edits = parser->edits;
    parser->constant_depth++;
    const jf_operand result = apply_compound(parser, &binary, &left, *target, *value);
    parser->constant_depth--;
    const bool is_true_division =
        jf_word_is(&binary, "/") && JF_MAX(target->typing, value->typing) != JF_WRITTEN;
    if (jf_is_integer(target) && parser->constant_depth == 0 &&
        (jf_is_float(&result) || is_true_division || (may_differ && parser->edits > edits)))
        spell_out(parser, operation, &binary, target, value);
    else
        store(parser, target, &result);
}

jf_operand jf_apply_assignment(jf_parser *parser, jf_word *operation, jf_operand target,
                               const jf_operand *value) {
    jf_operand one = {.first = operation, .last = operation};
    jf_set_type(&one, jf_number_type(JF_TYPE_I32));
    one.bounds = jf_bounds_at(1);
    check_target(parser, operation, &target);
    if (jf_word_is(operation, "=") && value != NULL)
        store(parser, &target, value);
    else
        update(parser, operation, &target, value != NULL ? value : &one);
    if (parser->field_uses != NULL && is_kind(&target, JF_SYMBOL_RESULT))
        note_set(parser, &target);

    jf_operand result = {
        .first = target.first, .last = (value != NULL ? value : &target)->last, .has_effect = true};
    jf_set_type(&result, target.type);
    return result;
}
