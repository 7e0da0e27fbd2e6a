#include "spec/operators.h"

#include <string.h>

#include "base/numbers.h"
#include "spec/dialect.h"

/* `map` as given; else the first input or, with no inputs, the index. */
static jf_passage map_or_default(const jf_draft *draft, const jf_record *inputs) {
    if (draft->fields[JF_KEY_MAP].text != NULL)
        return draft->fields[JF_KEY_MAP];
    return (jf_passage){.text = inputs->count > 0 ? inputs->members[0].name : "i", .field = "map"};
}

/* `acc` as given; else the first input's type, or its array. */
static jf_status resolve_acc(jf_program *program, const jf_draft *draft, jf_operator *op) {
    const jf_passage *acc = &draft->fields[JF_KEY_ACC];
    if (acc->text != NULL)
        return jf_record_parse(&program->arena, acc, JF_DECLARES_VALUE, &program->variables,
                               &op->acc);
    jf_member first =
        op->inputs.count > 0 ? op->inputs.members[0] : (jf_member){.type = JF_TYPE_I64};
    first.type = jf_type_seen(first.type);
    return first.length > 0 ? jf_record_add(&program->arena, &op->acc, first)
                            : jf_record_scalar(&program->arena, first.type, &op->acc);
}

static jf_status check_operands_are_seen(const jf_operator *op) {
    const jf_tokens *code = &op->combine.tokens;
    for (const jf_token *token = code->first; token < code->end; token++)
        if ((jf_token_names(token, "a") || jf_token_names(token, "b")) &&
            jf_record_find_token(&op->params, token) != NULL)
            return jf_refuse_token(code, token, "a param hides the operand '%.*s': rename it",
                                   JF_TOKEN_TEXT(token));
    return JF_OK;
}

/* What every operator has: an accumulator, and the three snippets that give one. */
static jf_status resolve_fold(jf_program *program, const jf_draft *draft, jf_operator *op) {
    JF_TRY(resolve_acc(program, draft, op));
    op->out = &op->acc;
    const jf_passage map = map_or_default(draft, &op->inputs);
    const jf_scope mapping = {JF_STAGE_MAP, &op->params, &op->inputs,
                              NULL,         &op->acc,    JF_REFUSES_FLOATS};
    const jf_scope combining = {JF_STAGE_COMBINE, &op->params, NULL,
                                &op->acc,         &op->acc,    JF_REFUSES_FLOATS};
    const jf_scope emptying = {JF_STAGE_EMPTY, &op->params, NULL,
                               NULL,           &op->acc,    JF_REFUSES_FLOATS};
    JF_TRY(jf_snippet_parse(&program->arena, &map, mapping, &op->map));
    JF_TRY(
        jf_snippet_parse(&program->arena, &draft->fields[JF_KEY_COMBINE], combining, &op->combine));
    JF_TRY(check_operands_are_seen(op));
    return jf_snippet_parse(&program->arena, &draft->fields[JF_KEY_EMPTY], emptying, &op->empty);
}

static jf_status make_operators(jf_program *program, size_t count) {
    program->operators = jf_arena_array(&program->arena, count, sizeof(jf_operator));
    return program->operators != NULL ? JF_OK : jf_out_of_memory();
}

jf_status jf_resolve_own_operator(jf_program *program, const jf_draft *draft) {
    JF_TRY(make_operators(program, 1));
    jf_operator *op = &program->operators[program->operator_count++];
    *op = (jf_operator){.name = "combine",
                        .reads_inputs = true,
                        .copies = 1,
                        .inputs = program->inputs,
                        .params = program->params};
    JF_TRY(jf_record_scalar(&program->arena, program->variables.type[JF_VARIABLE_T],
                            &program->values));
    JF_TRY(resolve_fold(program, draft, op));
    program->folded = op->acc;
    return JF_OK;
}

/* ---- The type that named operators fold in ---- */

static void add_type_named_by(const jf_program *program, const jf_token *token,
                              jf_type_union *named) {
    if (token->kind != JF_TOKEN_NAME || jf_token_is(token - 1, "."))
        return;
    const jf_member *member = jf_record_find_token(&program->inputs, token);
    if (member == NULL)
        member = jf_record_find_token(&program->params, token);
    if (member != NULL)
        jf_type_union_add(named, member->type);
    else if (jf_token_is_one_of(token, " i j g "))
        jf_type_union_add(named, JF_TYPE_I64);
}

static bool is_negative_number(const jf_token *token) {
    const jf_token *before = token - 2;
    return token->kind == JF_TOKEN_NUMBER && jf_token_is(token - 1, "-") &&
           (before->kind == JF_TOKEN_END ||
            (before->kind == JF_TOKEN_SYMBOL && !jf_token_is_one_of(before, " ) ] ")));
}

/* `(i64)x * x` is how one avoids overflow in C, so its value must not be cut back to 32 bits; nor
 * must `x > 5 ? -1 : 1` of an unsigned x lose its sign. No cast turns integers into floats. */
static void add_type_meant_by(const jf_token *token, jf_type_union *named) {
    if (named->float_size > 0) {
        if (jf_token_is_one_of(token, " f64 double "))
            jf_type_union_add(named, JF_TYPE_F64);
    } else if (jf_token_is_one_of(token, " u64 uint64_t ")) {
        if (named->signed_size < sizeof(int64_t) && named->unsigned_size < sizeof(uint64_t))
            *named = (jf_type_union){.unsigned_size = sizeof(uint64_t)};
    } else if (named->unsigned_size < sizeof(uint64_t)) {
        if (jf_token_is_one_of(token, " i64 int64_t long "))
            jf_type_union_add(named, JF_TYPE_I64);
        else if (jf_token_is_one_of(token, " i32 int32_t int ") || is_negative_number(token))
            jf_type_union_add(named, JF_TYPE_I32);
    } else if (is_negative_number(token)) {
        jf_type_union_add(named, JF_TYPE_I32);
    }
}

static jf_status type_holding_map(const jf_program *program, const jf_tokens *map, jf_type *type) {
    jf_type_union named = {0};
    for (const jf_token *token = map->first; token < map->end; token++)
        add_type_named_by(program, token, &named);
    for (const jf_token *token = map->first; token < map->end; token++)
        add_type_meant_by(token, &named);
    *type = jf_type_union_holder(&named);
    if (*type == JF_TYPE_NONE)
        return jf_refuse(&map->passage, 0,
                         "no type holds both the u64 and the signed integers that this names: "
                         "choose one with 'acc'");
    return JF_OK;
}

static jf_status settle_t(jf_program *program, const jf_draft *draft, const jf_tokens *map) {
    const jf_passage *acc = &draft->fields[JF_KEY_ACC];
    jf_type t = JF_TYPE_I64;
    if (acc->text != NULL) {
        jf_record chosen;
        JF_TRY(
            jf_record_parse(&program->arena, acc, JF_DECLARES_VALUE, &program->variables, &chosen));
        if (!chosen.is_scalar)
            return jf_refuse(acc, 0,
                             "with 'op', 'acc' is just the type to fold in, such as 'f64'; fields "
                             "need a 'combine'");
        t = chosen.members[0].type;
    } else if (draft->fields[JF_KEY_MAP].text != NULL) {
        JF_TRY(type_holding_map(program, map, &t));
    } else if (program->inputs.count > 0) {
        t = jf_type_seen(program->inputs.members[0].type);
    }
    program->variables = jf_variables_for(t, acc->text == NULL);
    return JF_OK;
}

static jf_status resolve_values(jf_program *program, const jf_draft *draft) {
    const jf_passage map = map_or_default(draft, &program->inputs);
    jf_tokens tokens;
    JF_TRY(jf_lex(&program->arena, &map, &tokens));
    JF_TRY(settle_t(program, draft, &tokens));

    const jf_member values = {.name = "value",
                              .type = program->variables.type[JF_VARIABLE_T],
                              .length = jf_count_components(&tokens, &program->inputs)};
    program->values.is_scalar = values.length == 0;
    JF_TRY(jf_record_add(&program->arena, &program->values, values));
    const bool is_inferred =
        draft->fields[JF_KEY_MAP].text != NULL && draft->fields[JF_KEY_ACC].text == NULL;
    const jf_scope scope = {JF_STAGE_MAP,     &program->params,
                            &program->inputs, NULL,
                            &program->values, is_inferred ? JF_REFUSES_WIDER : JF_REFUSES_FLOATS};
    return jf_snippet_parse(&program->arena, &map, scope, &program->map);
}

/* ---- Named operators ---- */

/* One name in `op`, and the spec that it stands for. */
typedef struct mention {
    const jf_tokens *list;
    const jf_token *name;
    const jf_draft *draft;
} mention;

#define refuse_mention(named, ...) jf_refuse_token((named)->list, (named)->name, __VA_ARGS__)

static jf_status look_up(const jf_book *book, mention *named, bool *is_builtin) {
    const jf_book *builtins = NULL;
    JF_TRY(jf_builtin_book(&builtins));
    const jf_token *name = named->name;
    const jf_draft *builtin = jf_book_find(builtins, name->start, name->length);
    const jf_draft *own = jf_book_find(book, name->start, name->length);
    /* A spec called `sum` may itself say `op = sum`. */
    *is_builtin = own == NULL || (builtin != NULL && own->fields[JF_KEY_OP].text != NULL);
    named->draft = *is_builtin ? builtin : own;
    if (named->draft != NULL)
        return JF_OK;

    jf_suggestion nearest = jf_suggestion_for(name->start, name->length);
    for (size_t k = 0; k < book->count; k++)
        jf_suggestion_offer(&nearest, book->drafts[k].name);
    for (size_t k = 0; k < builtins->count; k++)
        jf_suggestion_offer(&nearest, builtins->drafts[k].name);
    return refuse_mention(named, "unknown operator '%.*s'%s", JF_TOKEN_TEXT(name),
                          nearest.hint[0] != '\0' ? nearest.hint : "; 'jitfold ops' lists them");
}

static jf_status check_conversion(const mention *named, jf_type given, const jf_member *input) {
    if (!jf_type_holds(input->type, given))
        return refuse_mention(named, "'%s' takes %s %s, but would be given %s", named->draft->name,
                              jf_type_name(input->type), input->name, jf_type_name(given));
    return JF_OK;
}

/* An operator of several inputs, or of an array, takes the program's inputs by position. */
static jf_status match_inputs(const jf_program *program, const mention *named, bool has_map,
                              const jf_operator *op) {
    if (has_map)
        return refuse_mention(named, "'%s' reads the inputs itself, so it can't follow a 'map'",
                              op->name);
    for (size_t k = 0; k < op->inputs.count; k++) {
        const jf_member *input = &op->inputs.members[k];
        if (k >= program->inputs.count || program->inputs.members[k].length != input->length)
            return refuse_mention(named, "no input matches '%s' of '%s', in position %zu",
                                  input->name, op->name, k + 1);
        JF_TRY(check_conversion(named, program->inputs.members[k].type, input));
    }
    return JF_OK;
}

static jf_status resolve_inputs(jf_program *program, const mention *named, bool has_map,
                                jf_operator *op) {
    const jf_type t = program->variables.type[JF_VARIABLE_T];
    jf_passage inputs = named->draft->fields[JF_KEY_INPUTS];
    if (inputs.text == NULL)
        inputs = (jf_passage){.text = "T x", .field = "inputs"};
    const jf_status status = jf_record_parse(&program->arena, &inputs, JF_DECLARES_INPUTS,
                                             &program->variables, &op->inputs);
    if (status == JF_ERROR_SPEC && op->is_builtin)
        return refuse_mention(named, "'%s' is for integers, not %s", op->name, jf_type_name(t));
    JF_TRY(status);
    for (size_t k = 0; k < op->inputs.count; k++) {
        jf_type *type = &op->inputs.members[k].type;
        *type = *type == JF_TYPE_NONE ? t : jf_type_seen(*type);
    }

    op->reads_inputs = op->inputs.count > 1 || op->inputs.members[0].length > 0;
    op->copies = op->reads_inputs ? 1 : jf_record_components(&program->values);
    return op->reads_inputs ? match_inputs(program, named, has_map, op)
                            : check_conversion(named, t, &op->inputs.members[0]);
}

/* An operator's params join the program's, and those of one name are one param. */
static jf_status resolve_params(jf_program *program, const mention *named, jf_operator *op) {
    JF_TRY(jf_record_parse(&program->arena, &named->draft->fields[JF_KEY_PARAMS],
                           JF_DECLARES_PARAMS, &program->variables, &op->params));
    for (size_t k = 0; k < op->params.count; k++) {
        const jf_member *param = &op->params.members[k];
        const jf_member *known = jf_record_find(&program->params, param->name);
        if (known == NULL)
            JF_TRY(jf_record_add(&program->arena, &program->params, *param));
        else if (known->type != param->type || known->length != param->length ||
                 known->is_pointer != param->is_pointer)
            return refuse_mention(named, "the param '%s' of '%s' already has another type",
                                  param->name, op->name);
    }
    if (program->params.size > JF_MAX_RECORD_SIZE)
        return refuse_mention(named, "this is past the limit of 1 KiB for params");
    return JF_OK;
}

static jf_status resolve_named(jf_program *program, const mention *named, bool has_map,
                               jf_operator *op) {
    const jf_passage *fields = named->draft->fields;
    op->name = named->draft->name;
    if (fields[JF_KEY_COMBINE].text == NULL || fields[JF_KEY_WHERE].text != NULL)
        return refuse_mention(
            named, "'%s' can't be an operator: one has a 'combine' and no 'where'", op->name);
    JF_TRY(resolve_inputs(program, named, has_map, op));
    JF_TRY(resolve_params(program, named, op));
    JF_TRY(jf_lex(&program->arena, &fields[JF_KEY_PREAMBLE], &op->preamble));
    JF_TRY(jf_check_preamble_dialect(&op->preamble));
    JF_TRY(resolve_fold(program, named->draft, op));
    const jf_scope scope = {JF_STAGE_FINISH, &op->params, NULL, &op->acc, NULL, JF_REFUSES_FLOATS};
    return jf_resolve_finish(program, named->draft, scope, &op->declared_out, &op->out,
                             &op->finish);
}

/* A lone operator's fields keep their names. Among several, a result is called after its
 * operator, and a field `operator_field`. By component, each becomes an array. */
static jf_status add_results(jf_program *program, const mention *named, const jf_operator *op,
                             bool is_alone) {
    const bool by_component = !op->reads_inputs && !program->values.is_scalar;
    program->folded.is_scalar = is_alone && op->out->is_scalar && !by_component;
    for (size_t k = 0; k < op->out->count; k++) {
        jf_member result = op->out->members[k];
        if (op->out->is_scalar)
            result.name = op->name;
        else if (!is_alone)
            result.name = jf_arena_printf(&program->arena, "%s_%s", op->name, result.name);
        if (result.name == NULL)
            return jf_out_of_memory();
        if (jf_record_find(&program->folded, result.name) != NULL)
            return refuse_mention(named, "there is already a result called '%s'", result.name);
        if (by_component)
            result.length = op->copies * jf_member_components(&result);
        JF_TRY(jf_record_add(&program->arena, &program->folded, result));
    }
    if (program->folded.size > JF_MAX_RECORD_SIZE)
        return refuse_mention(named, "this is past the limit of 1 KiB for a result");
    return JF_OK;
}

static jf_status count_names(const jf_tokens *list, size_t *count) {
    for (const jf_token *name = list->first;; name += 2) {
        if (name->kind != JF_TOKEN_NAME)
            return jf_refuse_token(list, name,
                                   "expected the name of an operator, such as 'sum'; an expression "
                                   "belongs in 'combine'");
        if (++*count > JF_MAX_OPERATORS)
            return jf_refuse_token(list, name, "this is past the limit of %d operators",
                                   JF_MAX_OPERATORS);
        if (name + 1 == list->end)
            return JF_OK;
        if (!jf_token_is(name + 1, ","))
            return jf_refuse_token(list, name + 1,
                                   "expected ',' between operators; an expression belongs in "
                                   "'combine'");
    }
}

jf_status jf_resolve_named_operators(jf_program *program, const jf_draft *draft,
                                     const jf_book *book) {
    jf_tokens list;
    size_t count = 0;
    JF_TRY(jf_lex(&program->arena, &draft->fields[JF_KEY_OP], &list));
    JF_TRY(count_names(&list, &count));
    JF_TRY(make_operators(program, count));
    JF_TRY(resolve_values(program, draft));

    for (size_t k = 0; k < count; k++) {
        jf_operator *op = &program->operators[program->operator_count++];
        mention named = {&list, list.first + 2 * k, NULL};
        JF_TRY(look_up(book, &named, &op->is_builtin));
        JF_TRY(resolve_named(program, &named, draft->fields[JF_KEY_MAP].text != NULL, op));
        JF_TRY(add_results(program, &named, op, count == 1));
    }
    const jf_scope scope = {JF_STAGE_EMPTY, &program->params, NULL,
                            NULL,           &program->folded, JF_REFUSES_FLOATS};
    return jf_snippet_parse(&program->arena, &draft->fields[JF_KEY_EMPTY], scope, &program->empty);
}

jf_status jf_resolve_finish(jf_program *program, const jf_draft *draft, jf_scope scope,
                            jf_record *declared_out, const jf_record **out, jf_snippet *finish) {
    const jf_passage *declaration = &draft->fields[JF_KEY_OUT];
    jf_passage text = draft->fields[JF_KEY_FINISH];
    *out = scope.operand;
    if (declaration->text != NULL) {
        JF_TRY(jf_record_parse(&program->arena, declaration, JF_DECLARES_VALUE, &program->variables,
                               declared_out));
        *out = declared_out;
        scope.strictness = JF_TAKES_ANY_NUMBER;
    }
    if (declaration->text != NULL && text.text == NULL) {
        if (!declared_out->is_scalar || !scope.operand->is_scalar)
            return jf_refuse(declaration, 0, "this needs a 'finish' that fills it");
        text = (jf_passage){.text = "a", .field = "finish"};
        scope.strictness = JF_REFUSES_FLOATS;
    }
    scope.target = *out;
    return jf_snippet_parse(&program->arena, &text, scope, finish);
}
