#include "spec/program.h"

#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "spec/code/translate.h"
#include "spec/dialect.h"
#include "spec/operators.h"
#include "spec/selection.h"
#include "spec/traits.h"

enum {
    MOST_TEXT = 256 << 10,
    LONGEST_SUMMARY = 200,
    CODES_EACH = 6 /* the program and each operator have a preamble and up to five snippets */
};

static const char *const UNNAMED_INPUTS[] = {"x", "y", "z"};

static jf_status check_length(size_t length) {
    if (length > MOST_TEXT)
        return jf_fail(JF_ERROR_SPEC, "the spec holds %zu bytes of text, past the limit of 256 KiB",
                       length);
    return JF_OK;
}

static jf_status check_fields(const jf_spec_text *spec_text) {
    size_t length = 0;
    for (size_t field = 0; field < JF_SPEC_FIELD_COUNT; field++)
        length += spec_text->fields[field].text != NULL ? strlen(spec_text->fields[field].text) : 0;
    JF_TRY(check_length(length));

    const jf_source_text *combine = &spec_text->fields[JF_SPEC_COMBINE];
    const bool has_op = spec_text->fields[JF_SPEC_OP].text != NULL;
    if (has_op && combine->text != NULL)
        return jf_refuse(combine, 0, "a spec has either 'op' or 'combine', not both");
    if (!has_op && combine->text == NULL)
        return jf_fail(JF_ERROR_SPEC,
                       "the spec needs an 'op', such as 'sum', or a 'combine', such as 'a + b'");
    return JF_OK;
}

static jf_status name_inputs_after_types(jf_program *program, const jf_source_text *source_text,
                                         const jf_record *types) {
    if (types->count > JF_COUNT_OF(UNNAMED_INPUTS))
        return jf_refuse(source_text, 0,
                         "only x, y and z come unnamed: name these %zu with 'inputs'",
                         types->count);
    for (size_t k = 0; k < types->count; k++) {
        jf_member input = types->members[k];
        input.name = UNNAMED_INPUTS[k];
        input.length = input.is_complex ? 2 : 0;
        input.is_untyped = true;
        JF_TRY(jf_record_add(&program->arena, &program->inputs, input));
    }
    return JF_OK;
}

/* Complex data may also be declared as an array of its parts, and is then no more than that. */
static jf_status fit_to_data(const jf_source_text *source_text, const jf_member *data,
                             jf_member *input) {
    if (data->is_complex && input->type == JF_TYPE_NONE && input->length == 0) {
        input->length = 2;
        input->is_complex = true;
    }
    if (data->is_complex && (input->length == 0 || input->length % 2 != 0))
        return jf_refuse(source_text, 0,
                         "the data of '%s' is %s, so declare it as that, or its parts as %s[2]",
                         input->name, jf_type_name(jf_declared_type(data)), input->name);
    if (input->type != JF_TYPE_NONE && input->type != data->type)
        return jf_refuse(source_text, 0, "'%s' is declared %s, but its data is %s", input->name,
                         jf_type_name(jf_declared_type(input)),
                         jf_type_name(jf_declared_type(data)));
    return JF_OK;
}

/* Gives each input the type of its data. T is the type of the first that has none of its own. */
static jf_status bind_inputs(jf_program *program, const jf_source_text *source_text,
                             const jf_record *types, jf_type *t) {
    const jf_record declared = program->inputs;
    if (types->count > 0 && types->count != declared.count)
        return jf_refuse(source_text, 0, "the spec has %zu input%s, but the data has %zu",
                         declared.count, declared.count == 1 ? "" : "s", types->count);
    program->inputs = (jf_record){0};
    for (size_t k = 0; k < declared.count; k++) {
        jf_member input = declared.members[k];
        const jf_type data = types->count > 0 ? types->members[k].type : input.type;
        if (data == JF_TYPE_NONE)
            return jf_refuse(source_text, 0, "'%s' has no type yet: give one here, or in 'types'",
                             input.name);
        if (types->count > 0)
            JF_TRY(fit_to_data(source_text, &types->members[k], &input));
        if (input.type == JF_TYPE_NONE && *t == JF_TYPE_NONE)
            *t = data;
        input.type = data;
        if (jf_member_size(&input) > JF_MAX_RECORD_SIZE)
            return jf_refuse(source_text, 0, "'%s' is past the limit of 1 KiB for an element",
                             input.name);
        JF_TRY(jf_record_add(&program->arena, &program->inputs, input));
    }
    return JF_OK;
}

/* How many of x, y and z a spec with no `inputs` uses. With no `map` it folds x. */
static jf_status count_unnamed_inputs(jf_program *program, const jf_spec_text *spec_text,
                                      size_t *count) {
    *count = spec_text->fields[JF_SPEC_MAP].text == NULL;
    for (size_t field = JF_SPEC_WHERE; field <= JF_SPEC_MAP; field++) {
        jf_tokens tokens;
        JF_TRY(jf_lex(&program->arena, &spec_text->fields[field], &tokens));
        for (size_t k = 0; k < JF_COUNT_OF(UNNAMED_INPUTS); k++)
            if (jf_tokens_name(&tokens, UNNAMED_INPUTS[k]))
                *count = JF_MAX(*count, k + 1);
    }
    return JF_OK;
}

/* Stands in for `types`, once `inputs` has been read. */
static jf_status spread_default_type(jf_program *program, const jf_spec_text *spec_text,
                                     jf_record *types) {
    const jf_source_text *source_text = &spec_text->fields[JF_SPEC_DEFAULT_TYPE];
    const jf_record *inputs = &program->inputs;
    jf_record given;
    size_t count = inputs->count;
    JF_TRY(jf_record_parse(&program->arena, source_text, JF_DECLARES_TYPES, NULL, &given));
    if (given.count > 1)
        return jf_refuse(source_text, 0, "this is one type, not a list");
    if (count == 0)
        JF_TRY(count_unnamed_inputs(program, spec_text, &count));
    for (size_t k = 0; k < count; k++) {
        const bool has_own = k < inputs->count && inputs->members[k].type != JF_TYPE_NONE;
        JF_TRY(
            jf_record_add(&program->arena, types, has_own ? inputs->members[k] : given.members[0]));
    }
    return JF_OK;
}

static jf_status resolve_inputs(jf_program *program, const jf_spec_text *spec_text) {
    const jf_source_text *inputs = &spec_text->fields[JF_SPEC_INPUTS];
    const jf_source_text *types_given = &spec_text->fields[JF_SPEC_TYPES];
    jf_record types;
    jf_type t = JF_TYPE_NONE;
    JF_TRY(jf_record_parse(&program->arena, types_given, JF_DECLARES_TYPES, NULL, &types));
    JF_TRY(jf_record_parse(&program->arena, inputs, JF_DECLARES_INPUTS, NULL, &program->inputs));
    if (types.count == 0 && spec_text->fields[JF_SPEC_DEFAULT_TYPE].text != NULL)
        JF_TRY(spread_default_type(program, spec_text, &types));
    JF_TRY(inputs->text != NULL ? bind_inputs(program, inputs, &types, &t)
                                : name_inputs_after_types(program, types_given, &types));
    if (t == JF_TYPE_NONE)
        t = program->inputs.count > 0 ? program->inputs.members[0].type : JF_TYPE_I64;
    program->variables = jf_variables_for(jf_type_seen(t), true);
    return JF_OK;
}

static jf_status resolve_params(jf_program *program, const jf_source_text *params) {
    JF_TRY(jf_record_parse(&program->arena, params, JF_DECLARES_PARAMS, &program->variables,
                           &program->params));
    for (size_t k = 0; k < program->params.count; k++)
        if (jf_record_find(&program->inputs, program->params.members[k].name) != NULL)
            return jf_refuse(params, 0, "'%s' is both a param and an input",
                             program->params.members[k].name);
    return JF_OK;
}

static bool has_identity(const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (!jf_snippet_is_given(&program->operators[k].empty))
            return false;
    return true;
}

static jf_status make_exact(jf_program *program, const jf_tokens *order) {
    for (jf_operator *op = program->operators; op < program->operators + program->operator_count;
         op++) {
        op->is_said_exact = !op->is_builtin;
        if (jf_law_of(program, op) == JF_LAW_ORDERED)
            return jf_refuse_token(
                order, order->first,
                "the order can change the bits of '%s' of %s, so it is not exact", op->name,
                jf_type_name(program->values.members[0].type));
    }
    return JF_OK;
}

static jf_status resolve_order(jf_program *program, const jf_source_text *order) {
    jf_tokens tokens;
    JF_TRY(jf_lex(&program->arena, order, &tokens));
    if (order->text == NULL)
        return JF_OK;
    if (!jf_token_is_one_of(tokens.first, " fixed any exact ") || tokens.first + 1 != tokens.end)
        return jf_refuse_token(&tokens, tokens.first, "the order is 'fixed', 'any' or 'exact'");
    program->is_any_order = !jf_token_is(tokens.first, "fixed");
    if (program->is_any_order && !has_identity(program))
        return jf_refuse_token(&tokens, tokens.first,
                               "'%.*s' needs an operator that commutes, with its identity in "
                               "'empty'",
                               JF_TOKEN_TEXT(tokens.first));
    return jf_token_is(tokens.first, "exact") ? make_exact(program, &tokens) : JF_OK;
}

/* Whether `/` keeps the fraction, where a snippet's operands allow that. */
static bool divides_truly(const jf_program *program) {
    return program->inputs.count == 0 || jf_record_has_untyped(&program->inputs);
}

static jf_status resolve_where(jf_program *program, const jf_source_text *where) {
    JF_TRY(jf_record_scalar(&program->arena, JF_TYPE_BOOL, &program->truth));
    const jf_scope scope = {JF_STAGE_MAP,        &program->params,
                            &program->inputs,    .target = &program->truth,
                            .cuts_floats = true, .divides_truly = divides_truly(program)};
    return jf_snippet_parse(&program->arena, where, scope, &program->where);
}

/* An element that `where` refuses gets no key, and so has neither a group nor a place in one. A
 * name that follows another is being declared, and is the user's own from there on. */
static jf_status check_where_lacks(const jf_program *program, const char *name) {
    const jf_tokens *code = &program->where.tokens;
    if (jf_record_find(&program->inputs, name) != NULL ||
        jf_record_find(&program->params, name) != NULL || jf_tokens_name(&program->preamble, name))
        return JF_OK;
    const jf_token *token = code->first;
    while (token < code->end && !jf_token_is(token, name))
        token++;
    if (token == code->end || (token > code->first && token[-1].kind == JF_TOKEN_NAME))
        return JF_OK;
    return jf_refuse_token(code, token,
                           "'where' comes before 'key', so there is no '%s' yet; to drop an "
                           "element, 'key' can give -1",
                           name);
}

static jf_status resolve_key(jf_program *program, const jf_source_text *key) {
    JF_TRY(jf_record_scalar(&program->arena, JF_TYPE_I64, &program->group));
    const jf_scope scope = {JF_STAGE_MAP, &program->params, &program->inputs,
                            .target = &program->group, .divides_truly = divides_truly(program)};
    JF_TRY(jf_snippet_parse(&program->arena, key, scope, &program->key));
    if (!jf_snippet_is_given(&program->key))
        return JF_OK;
    JF_TRY(check_where_lacks(program, "j"));
    return check_where_lacks(program, "g");
}

bool jf_program_has_holes(const jf_program *program) {
    return jf_snippet_is_given(&program->where) && !jf_snippet_is_given(&program->key);
}

/* A preamble's macro may name it on behalf of a `finish`. */
bool jf_program_may_read_n(const jf_program *program) {
    const jf_snippet *snippet = NULL;
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, &snippet)) != NULL; number++)
        if ((snippet == NULL || snippet->scope.stage == JF_STAGE_FINISH) &&
            jf_tokens_name(code, "n"))
            return true;
    return false;
}

void jf_program_lay_out(jf_program *program) {
    size_t size = 0;
    size_t alignment = 1;
    for (size_t k = 0; k < program->operator_count; k++) {
        jf_operator *op = &program->operators[k];
        op->offset = op->owner == k ? jf_round_up(size, op->acc.alignment)
                                    : program->operators[op->owner].offset;
        size = JF_MAX(size, op->offset + op->copies * op->acc.size);
        alignment = JF_MAX(alignment, op->acc.alignment);
    }
    const size_t kept_size = jf_type_size(program->kept_type);
    program->kept_offset = jf_round_up(size, JF_MAX(kept_size, 1));
    program->acc_size = jf_round_up(program->kept_offset + kept_size, JF_MAX(alignment, kept_size));
}

static jf_status lay_out_accumulator(jf_program *program) {
    if (jf_program_has_holes(program))
        program->kept_type = jf_program_may_read_n(program) ? JF_TYPE_I64 : JF_TYPE_U32;
    jf_program_lay_out(program);
    if (program->kept_offset > JF_MAX_ACC_SIZE && program->selected == 0)
        return jf_fail(JF_ERROR_SPEC,
                       "the operators need %zu bytes together, past the limit of 2 KiB for their "
                       "accumulators",
                       program->kept_offset);
    return JF_OK;
}

static jf_status summarise(jf_program *program, const jf_spec_text *spec_text) {
    jf_text line = {0};
    if (spec_text->name != NULL)
        jf_text_printf(&line, "[%s] ", spec_text->name);
    jf_text_put(&line, "(");
    for (size_t k = 0; k < program->inputs.count; k++)
        jf_text_printf(&line, "%s%s %s", k > 0 ? ", " : "",
                       jf_type_name(jf_declared_type(&program->inputs.members[k])),
                       program->inputs.members[k].name);
    jf_text_put(&line, ")");
    for (size_t field = JF_SPEC_WHERE; field <= JF_SPEC_COMBINE; field++)
        if (spec_text->fields[field].text != NULL)
            jf_text_printf(&line, " %s = %s;", jf_spec_field_names[field],
                           spec_text->fields[field].text);

    char *summary = jf_arena_array(&program->arena, LONGEST_SUMMARY + 1, 1);
    const bool failed = summary == NULL || line.failed;
    for (size_t at = 0, length = 0; !failed && at + 1 < line.length && length < LONGEST_SUMMARY;
         at++) {
        const bool is_visible = line.data[at] > ' ' && line.data[at] <= '~';
        if (is_visible || (length > 0 && summary[length - 1] != ' '))
            summary[length++] = (char)(is_visible ? line.data[at] : ' ');
    }
    jf_text_free(&line);
    program->summary = summary;
    return failed ? jf_out_of_memory() : JF_OK;
}

static bool is_read(const jf_program *program, size_t input) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (program->operators[k].reads_inputs && jf_snippet_is_given(&program->map) &&
            input < program->operators[k].inputs.count)
            return true;
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++)
        if (jf_tokens_name(code, program->inputs.members[input].name))
            return true;
    return false;
}

/* Whoever gives `sum` a second array expects it to count. */
static jf_status check_unnamed_are_read(const jf_program *program, const jf_spec_text *spec_text) {
    if (spec_text->fields[JF_SPEC_INPUTS].text != NULL ||
        spec_text->fields[JF_SPEC_TYPES].text == NULL)
        return JF_OK;
    for (size_t input = 1; input < program->inputs.count; input++)
        if (!is_read(program, input))
            return jf_fail(JF_ERROR_SPEC,
                           "there are %zu inputs, but nothing reads '%s': name it in 'map' or "
                           "'where', as in 'x + y'",
                           program->inputs.count, program->inputs.members[input].name);
    return JF_OK;
}

/* Again, now that the operators of a file have brought their own text. */
static jf_status check_all_code(const jf_program *program) {
    size_t length = 0;
    const jf_tokens *code = NULL;
    for (size_t number = 0; (code = jf_program_code(program, number, NULL)) != NULL; number++)
        length += code->source_text.text != NULL ? strlen(code->source_text.text) : 0;
    return check_length(length);
}

jf_status jf_program_resolve(jf_program *program, const jf_spec_text *spec_text,
                             const jf_spec_file *spec_file) {
    const jf_source_text *fields = spec_text->fields;
    program->spec_text = *spec_text;
    JF_TRY(check_fields(spec_text));
    JF_TRY(resolve_inputs(program, spec_text));
    JF_TRY(resolve_params(program, &fields[JF_SPEC_PARAMS]));
    JF_TRY(jf_lex(&program->arena, &fields[JF_SPEC_PREAMBLE], &program->preamble));
    JF_TRY(jf_check_preamble_dialect(&program->preamble));
    JF_TRY(fields[JF_SPEC_OP].text != NULL
               ? jf_resolve_named_operators(program, spec_text, spec_file)
               : jf_resolve_own_operator(program, spec_text));
    JF_TRY(resolve_where(program, &fields[JF_SPEC_WHERE]));
    JF_TRY(resolve_key(program, &fields[JF_SPEC_KEY]));
    const jf_scope scope = {JF_STAGE_FINISH, &program->params, .operand = &program->folded,
                            .divides_truly = divides_truly(program),
                            .is_operand_untyped = jf_record_has_untyped(&program->inputs) &&
                                                  fields[JF_SPEC_ACC].text == NULL};
    JF_TRY(jf_resolve_finish(program, spec_text, scope, &program->declared_out, &program->result,
                             &program->finish));
    JF_TRY(jf_check_selection(program));
    JF_TRY(resolve_order(program, &fields[JF_SPEC_ORDER]));
    JF_TRY(check_unnamed_are_read(program, spec_text));
    JF_TRY(check_all_code(program));
    JF_TRY(jf_translate_program(program));
    JF_TRY(lay_out_accumulator(program));
    return summarise(program, spec_text);
}

bool jf_program_takes_init(const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (jf_snippet_is_given(&program->operators[k].finish) && !program->operators[k].maps_init)
            return false;
    return program->selected == 0;
}

bool jf_program_has_empty(const jf_program *program) {
    return jf_snippet_is_given(&program->empty) || has_identity(program);
}

const jf_tokens *jf_program_code(const jf_program *program, size_t number,
                                 const jf_snippet **snippet) {
    static const jf_snippet absent;
    const size_t owner = number / CODES_EACH;
    if (owner > program->operator_count)
        return NULL;
    const jf_operator *op = owner > 0 ? &program->operators[owner - 1] : NULL;
    const jf_snippet *found = NULL;
    if (op == NULL)
        found =
            (const jf_snippet *[]){
                NULL,         &program->where, &program->map, &program->empty, &program->finish,
                &program->key}[number % CODES_EACH];
    else
        found = (const jf_snippet *[]){NULL,       &op->map,    &op->combine,
                                       &op->empty, &op->finish, &absent}[number % CODES_EACH];
    if (snippet != NULL)
        *snippet = found;
    return found != NULL ? &found->tokens : op != NULL ? &op->preamble : &program->preamble;
}

size_t jf_program_code_number(const jf_program *program, const jf_tokens *code) {
    size_t number = 0;
    while (jf_program_code(program, number, NULL) != code)
        number++;
    return number;
}

static const char *text_of_users_preamble(const jf_program *program, size_t number) {
    const bool is_builtin =
        number >= CODES_EACH && program->operators[number / CODES_EACH - 1].is_builtin;
    return number % CODES_EACH == 0 && !is_builtin
               ? jf_program_code(program, number, NULL)->source_text.text
               : NULL;
}

bool jf_program_uses_preamble(const jf_program *program, size_t number) {
    const char *text = text_of_users_preamble(program, number);
    for (size_t earlier = 0; text != NULL && earlier < number; earlier += CODES_EACH) {
        const char *other = text_of_users_preamble(program, earlier);
        if (other != NULL && strcmp(other, text) == 0)
            return false;
    }
    return text != NULL;
}

static jf_leaf leaf_of_operator(const jf_operator *op, size_t number) {
    const size_t per_copy = jf_record_components(&op->acc);
    jf_leaf leaf = {
        .copy = number / per_copy, .component = number % per_copy, .member = op->acc.members};
    for (; leaf.component >= jf_member_components(leaf.member); leaf.member++)
        leaf.component -= jf_member_components(leaf.member);
    leaf.type = leaf.member->type;
    leaf.offset = op->offset + leaf.copy * op->acc.size + leaf.member->offset +
                  leaf.component * jf_type_size(leaf.type);
    return leaf;
}

bool jf_program_leaf(const jf_program *program, size_t number, jf_leaf *leaf) {
    for (size_t k = 0; k < program->operator_count; k++) {
        const jf_operator *op = &program->operators[k];
        const size_t count = op->owner == k ? op->copies * jf_record_components(&op->acc) : 0;
        if (number < count) {
            *leaf = leaf_of_operator(op, number);
            leaf->operator_index = k;
            return true;
        }
        number -= count;
    }
    *leaf = (jf_leaf){.type = program->kept_type, .offset = program->kept_offset};
    return number == 0 && program->kept_type != JF_TYPE_NONE;
}
