#include "spec/operators.h"

#include <string.h>

#include "base/numbers.h"
#include "spec/builtins.h"
#include "spec/dialect.h"
#include "spec/inference.h"
#include "spec/selection.h"

/* `map` as given; else the first input or, with no inputs, the index. */
static jf_source_text map_or_default(const jf_spec_text *spec_text, const jf_record *inputs) {
    if (spec_text->fields[JF_SPEC_MAP].text != NULL)
        return spec_text->fields[JF_SPEC_MAP];
    return (jf_source_text){.text = inputs->count > 0 ? inputs->members[0].name : "i",
                            .field = "map"};
}

static jf_status parse_map(jf_program *program, const jf_spec_text *spec_text, jf_scope scope,
                           jf_snippet *map) {
    const jf_source_text text = map_or_default(spec_text, scope.inputs);
    scope.divides_truly = scope.inputs->count == 0 || jf_record_has_untyped(scope.inputs);
    JF_TRY(jf_snippet_parse(&program->arena, &text, scope, map));
    map->is_default = spec_text->fields[JF_SPEC_MAP].text == NULL;
    return JF_OK;
}

/* The three snippets that give an accumulator. */
static jf_status parse_fold(jf_program *program, const jf_spec_text *spec_text, jf_operator *op) {
    const jf_scope mapping = {JF_STAGE_MAP, &op->params, &op->inputs, .target = &op->acc};
    const jf_scope combining = {JF_STAGE_COMBINE, &op->params, .operand = &op->acc,
                                .target = &op->acc};
    const jf_scope emptying = {JF_STAGE_EMPTY, &op->params, .target = &op->acc};
    JF_TRY(parse_map(program, spec_text, mapping, &op->map));
    JF_TRY(jf_snippet_parse(&program->arena, &spec_text->fields[JF_SPEC_COMBINE], combining,
                            &op->combine));
    return jf_snippet_parse(&program->arena, &spec_text->fields[JF_SPEC_EMPTY], emptying,
                            &op->empty);
}

/* With no `acc`, it is like the first input: a scalar, or an array of that name. */
static jf_status parse_fold_in(jf_program *program, const jf_spec_text *spec_text, jf_type type,
                               jf_operator *op) {
    const jf_member *first = op->inputs.members;
    op->acc = (jf_record){0};
    JF_TRY(op->inputs.count > 0 && first->length > 0
               ? jf_record_add(&program->arena, &op->acc,
                               (jf_member){first->name, type, .length = first->length,
                                           .is_complex = first->is_complex})
               : jf_record_scalar(&program->arena, type, &op->acc));
    return parse_fold(program, spec_text, op);
}

static jf_status infer_fold(jf_program *program, const jf_spec_text *spec_text, jf_operator *op) {
    jf_type type = op->inputs.count > 0 ? jf_type_seen(op->inputs.members[0].type) : JF_TYPE_I64;
    JF_TRY(parse_fold_in(program, spec_text, type, op));
    if (op->is_builtin)
        return JF_OK;
    JF_TRY(jf_infer_for_map(program, &op->map, &type));
    JF_TRY(parse_fold_in(program, spec_text, type, op));
    op->combine.scope.is_operand_untyped = jf_record_has_untyped(&op->inputs);
    JF_TRY(jf_infer_for_combine(program, &op->combine, &type));
    JF_TRY(parse_fold_in(program, spec_text, type, op));
    if (op->acc.size > JF_MAX_RECORD_SIZE)
        return jf_refuse(&op->combine.tokens.source_text, 0,
                         "in %s this is past the limit of 1 KiB for an accumulator: declare a "
                         "narrower one in 'acc'",
                         jf_type_name(type));
    return JF_OK;
}

/* What every operator has: an accumulator, and the snippets that give one. */
static jf_status resolve_fold(jf_program *program, const jf_spec_text *spec_text, jf_operator *op) {
    const jf_source_text *acc = &spec_text->fields[JF_SPEC_ACC];
    op->out = &op->acc;
    if (acc->text == NULL && program->selected == 0)
        return infer_fold(program, spec_text, op);
    JF_TRY(program->selected > 0 ? jf_lay_out_selection(program, &op->acc)
                                 : jf_record_parse(&program->arena, acc, JF_DECLARES_VALUE,
                                                   &program->variables, &op->acc));
    return parse_fold(program, spec_text, op);
}

static jf_status make_operators(jf_program *program, size_t count) {
    program->operators = jf_arena_array(&program->arena, count, sizeof(jf_operator));
    return program->operators != NULL ? JF_OK : jf_out_of_memory();
}

jf_status jf_resolve_own_operator(jf_program *program, const jf_spec_text *spec_text) {
    JF_TRY(make_operators(program, 1));
    jf_operator *op = &program->operators[program->operator_count++];
    *op = (jf_operator){.name = "combine",
                        .reads_inputs = true,
                        .copies = 1,
                        .inputs = program->inputs,
                        .params = program->params};
    JF_TRY(jf_record_scalar(&program->arena, program->variables.type[JF_VARIABLE_T],
                            &program->values));
    JF_TRY(resolve_fold(program, spec_text, op));
    program->folded = op->acc;
    return JF_OK;
}

/* ---- The type that named operators fold in ---- */

static jf_status parse_values_as(jf_program *program, const jf_spec_text *spec_text,
                                 jf_member values) {
    program->variables = jf_variables_for(values.type, spec_text->fields[JF_SPEC_ACC].text == NULL);
    program->values = (jf_record){.is_scalar = values.length == 0};
    JF_TRY(jf_record_add(&program->arena, &program->values, values));
    const jf_scope scope = {JF_STAGE_MAP, &program->params, &program->inputs,
                            .target = &program->values};
    return parse_map(program, spec_text, scope, &program->map);
}

static jf_status read_chosen_type(jf_program *program, const jf_source_text *acc,
                                  jf_member *values) {
    jf_record chosen;
    JF_TRY(jf_record_parse(&program->arena, acc, JF_DECLARES_COMPONENTS, &program->variables,
                           &chosen));
    if (!chosen.is_scalar)
        return jf_refuse(
            acc, 0,
            "with 'op', 'acc' is just the type to fold in, such as 'f64' or 'f64[3]'; fields "
            "need a 'combine'");
    if (values->is_complex && !jf_type_is_float(chosen.members[0].type))
        return jf_refuse(acc, 0, "complex values fold in c64 or c128, not in integers");
    values->type = chosen.members[0].type;
    values->is_complex |= chosen.members[0].is_complex;
    if (chosen.members[0].length > 0)
        values->length = chosen.members[0].length;
    return JF_OK;
}

/* `map` and its helpers may name T, so it is first tried with the type of what it names. */
static jf_status resolve_values(jf_program *program, const jf_spec_text *spec_text) {
    const jf_source_text text = map_or_default(spec_text, &program->inputs);
    const jf_record *inputs = &program->inputs;
    jf_tokens map;
    JF_TRY(jf_lex(&program->arena, &text, &map));
    const jf_member *whole =
        map.first + 1 == map.end ? jf_record_find_token(inputs, map.first) : NULL;
    const size_t components = jf_count_components(&map, inputs);
    jf_member values = {"value",
                        inputs->count > 0 ? jf_type_seen(inputs->members[0].type) : JF_TYPE_I64,
                        components, .is_complex = whole != NULL && whole->is_complex};
    if (spec_text->fields[JF_SPEC_ACC].text != NULL) {
        JF_TRY(read_chosen_type(program, &spec_text->fields[JF_SPEC_ACC], &values));
    } else if (spec_text->fields[JF_SPEC_MAP].text != NULL) {
        values.type = jf_type_named_by(&map, inputs, &program->params);
        JF_TRY(parse_values_as(program, spec_text, values));
        JF_TRY(jf_infer_values(program, &program->map, &values.type));
    }
    return parse_values_as(program, spec_text, values);
}

/* ---- Named operators ---- */

/* One name in `op`, and the spec that it stands for. */
typedef struct mention {
    const jf_tokens *list;
    const jf_token *name;
    const jf_spec_text *spec_text;
} mention;

#define refuse_mention(named, ...) jf_refuse_token((named)->list, (named)->name, __VA_ARGS__)

static jf_status look_up(const jf_spec_file *spec_file, mention *named, bool *is_builtin) {
    const jf_spec_file *builtins = NULL;
    JF_TRY(jf_builtin_spec_file(&builtins));
    const jf_token *name = named->name;
    const jf_spec_text *builtin = jf_spec_file_find(builtins, name->start, name->length);
    builtin = builtin != NULL && jf_is_public_builtin(builtin) ? builtin : NULL;
    const jf_spec_text *own = jf_spec_file_find(spec_file, name->start, name->length);
    /* A spec called `sum` may itself say `op = sum`. */
    *is_builtin = own == NULL || (builtin != NULL && own->fields[JF_SPEC_OP].text != NULL);
    named->spec_text = *is_builtin ? builtin : own;
    if (named->spec_text != NULL)
        return JF_OK;

    jf_suggestion nearest = jf_suggestion_for(name->start, name->length);
    for (size_t k = 0; k < spec_file->count; k++)
        jf_suggestion_offer(&nearest, spec_file->spec_texts[k].name);
    for (size_t k = 0; k < builtins->count; k++)
        if (jf_is_public_builtin(&builtins->spec_texts[k]))
            jf_suggestion_offer(&nearest, builtins->spec_texts[k].name);
    return refuse_mention(named, "unknown operator '%.*s'%s", JF_TOKEN_TEXT(name),
                          nearest.hint[0] != '\0' ? nearest.hint : "; 'jitfold ops' lists them");
}

static jf_status check_conversion(const mention *named, jf_type given, const jf_member *input) {
    if (!jf_type_holds(input->type, given))
        return refuse_mention(named, "'%s' takes %s %s, but would be given %s",
                              named->spec_text->name, jf_type_name(input->type), input->name,
                              jf_type_name(given));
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

/* A type that the user wrote for the whole spec holds for the operators that it names. */
static bool is_t_untyped(const jf_program *program) {
    return jf_record_has_untyped(&program->inputs) &&
           program->spec_text.fields[JF_SPEC_ACC].text == NULL;
}

/* An operator of one number would fold the parts of complex values apart, which is right only for
 * the built-ins that are linear. */
static jf_status check_suits_complex(const jf_program *program, const mention *named,
                                     const jf_operator *op) {
    const bool is_linear =
        op->is_builtin &&
        jf_token_is_one_of(named->name, " sum compensated_sum exact_sum mean first last ");
    if (!program->values.members[0].is_complex || op->takes_complex || op->reads_inputs ||
        is_linear)
        return JF_OK;
    return refuse_mention(
        named,
        "'%s' is for real numbers, and these are complex: give a real 'map', "
        "such as 'hypot(x[0], x[1])', or to fold the parts apart declare 'x[2]' in 'inputs'",
        op->name);
}

static jf_status resolve_inputs(jf_program *program, const mention *named, bool has_map,
                                jf_operator *op) {
    const jf_type t = program->variables.type[JF_VARIABLE_T];
    jf_source_text inputs = named->spec_text->fields[JF_SPEC_INPUTS];
    if (inputs.text == NULL)
        inputs = (jf_source_text){.text = "x", .field = "inputs"};
    const jf_status status = jf_record_parse(&program->arena, &inputs, JF_DECLARES_INPUTS,
                                             &program->variables, &op->inputs);
    if (status == JF_ERROR_SPEC && op->is_builtin)
        return refuse_mention(named, "'%s' is for integers, not %s", op->name,
                              jf_type_name(jf_declared_type(program->values.members)));
    JF_TRY(status);
    for (size_t k = 0; k < op->inputs.count; k++) {
        jf_member *input = &op->inputs.members[k];
        input->type = input->type == JF_TYPE_NONE ? t : jf_type_seen(input->type);
        input->is_untyped &= !op->is_builtin && is_t_untyped(program);
    }

    op->takes_complex = op->is_builtin && op->inputs.members[0].length > 0;
    op->reads_inputs =
        !op->takes_complex && (op->inputs.count > 1 || op->inputs.members[0].length > 0);
    op->copies = op->reads_inputs ? 1 : jf_record_components(&program->values) >> op->takes_complex;
    JF_TRY(check_suits_complex(program, named, op));
    return op->reads_inputs ? match_inputs(program, named, has_map, op)
                            : check_conversion(named, t, &op->inputs.members[0]);
}

/* An operator's params join the program's, and those of one name are one param. */
static jf_status resolve_params(jf_program *program, const mention *named, jf_operator *op) {
    JF_TRY(jf_record_parse(&program->arena, &named->spec_text->fields[JF_SPEC_PARAMS],
                           JF_DECLARES_PARAMS, &program->variables, &op->params));
    for (size_t k = 0; k < op->params.count; k++) {
        const jf_member *param = &op->params.members[k];
        const jf_member *known = jf_record_find(&program->params, param->name);
        if (jf_record_find(&op->inputs, param->name) != NULL)
            return refuse_mention(named, "'%s' is both a param and an input of '%s'", param->name,
                                  op->name);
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

static jf_status read_preamble(jf_program *program, const jf_spec_text *spec_text,
                               jf_operator *op) {
    JF_TRY(jf_lex(&program->arena, &spec_text->fields[JF_SPEC_PREAMBLE], &op->preamble));
    return jf_check_preamble_dialect(&op->preamble);
}

static jf_status read_order(jf_program *program, const mention *named, jf_operator *op) {
    const jf_source_text *text = &named->spec_text->fields[JF_SPEC_ORDER];
    jf_tokens order;
    JF_TRY(jf_lex(&program->arena, text, &order));
    op->is_said_exact = text->text != NULL && jf_token_is(order.first, "exact");
    if (op->is_said_exact && !jf_snippet_is_given(&op->empty))
        return refuse_mention(named, "'%s' is exact, so it needs its identity in 'empty'",
                              op->name);
    return JF_OK;
}

static jf_status resolve_named(jf_program *program, const mention *named, bool has_map,
                               jf_operator *op) {
    const jf_source_text *fields = named->spec_text->fields;
    if (fields[JF_SPEC_COMBINE].text == NULL || fields[JF_SPEC_WHERE].text != NULL ||
        fields[JF_SPEC_KEY].text != NULL)
        return refuse_mention(
            named, "'%s' can't be an operator: one has a 'combine' and no 'where' or 'key'",
            op->name);
    JF_TRY(resolve_inputs(program, named, has_map, op));
    JF_TRY(resolve_params(program, named, op));
    JF_TRY(resolve_fold(program, named->spec_text, op));
    JF_TRY(read_order(program, named, op));
    const bool is_untyped = jf_record_has_untyped(&op->inputs);
    const jf_scope scope = {JF_STAGE_FINISH, &op->params, .operand = &op->acc,
                            .divides_truly = is_untyped,
                            .is_operand_untyped = is_untyped && fields[JF_SPEC_ACC].text == NULL};
    return jf_resolve_finish(program, named->spec_text, scope, &op->declared_out, &op->out,
                             &op->finish);
}

/* Built-ins that are made from one spec share its accumulator. */
static jf_status resolve_builtin(jf_program *program, mention named, bool has_map,
                                 jf_operator *op) {
    const bool is_own_result = named.spec_text->fields[JF_SPEC_FINISH].text == NULL;
    jf_spec_text whole;
    JF_TRY(jf_complete_builtin(named.spec_text, program->values.members, &whole));
    named.spec_text = &whole;
    JF_TRY(read_preamble(program, &whole, op));
    JF_TRY(resolve_named(program, &named, has_map, op));
    op->maps_init = is_own_result && jf_snippet_is_given(&op->finish);
    for (const jf_operator *earlier = op; earlier-- > program->operators;)
        if (earlier->combine.tokens.source_text.text == op->combine.tokens.source_text.text &&
            earlier->map.tokens.source_text.text == op->map.tokens.source_text.text)
            op->owner = earlier->owner;
    return JF_OK;
}

/* A lone operator's fields keep their names. Among several, a result is called after its
 * operator, and a field `operator_field`. By component, each becomes an array. */
static jf_status add_results(jf_program *program, const mention *named, const jf_operator *op,
                             bool is_alone) {
    const jf_member *values = program->values.members;
    const bool by_component =
        op->takes_complex ? op->copies > 1 : !op->reads_inputs && !program->values.is_scalar;
    program->folded.is_scalar = is_alone && op->out->is_scalar && !by_component;
    for (size_t k = 0; k < op->out->count; k++) {
        jf_member result = op->out->members[k];
        if (op->out->is_scalar || op->takes_complex)
            result.name = op->name;
        else if (!is_alone)
            result.name = jf_arena_printf(&program->arena, "%s_%s", op->name, result.name);
        if (result.name == NULL)
            return jf_out_of_memory();
        if (jf_record_find(&program->folded, result.name) != NULL)
            return refuse_mention(named, "there is already a result called '%s'", result.name);
        if (by_component)
            result.length = op->copies * jf_member_components(&result);
        result.is_complex |=
            op->is_builtin && values->is_complex && result.length == values->length;
        JF_TRY(jf_record_add(&program->arena, &program->folded, result));
    }
    if (program->folded.size > JF_MAX_RECORD_SIZE && program->selected == 0)
        return refuse_mention(named, "this is past the limit of 1 KiB for a result");
    return JF_OK;
}

/* Past the name, and any brackets after it. */
static const jf_token *end_of_mention(const jf_token *name) {
    return jf_token_is(name + 1, "(") ? jf_token_after(name + 1) : name + 1;
}

static jf_status count_names(const jf_tokens *list, size_t *count) {
    for (const jf_token *name = list->first;; name = end_of_mention(name) + 1) {
        if (name->kind != JF_TOKEN_NAME)
            return jf_refuse_token(list, name,
                                   "expected the name of an operator, such as 'sum'; an expression "
                                   "belongs in 'combine'");
        if (++*count > JF_MAX_OPERATORS)
            return jf_refuse_token(list, name, "this is past the limit of %d operators",
                                   JF_MAX_OPERATORS);
        if (end_of_mention(name) == list->end)
            return JF_OK;
        if (!jf_token_is(end_of_mention(name), ","))
            return jf_refuse_token(list, end_of_mention(name),
                                   "expected ',' between operators; an expression belongs in "
                                   "'combine'");
    }
}

jf_status jf_resolve_named_operators(jf_program *program, const jf_spec_text *spec_text,
                                     const jf_spec_file *spec_file) {
    jf_tokens list;
    size_t count = 0;
    JF_TRY(jf_lex(&program->arena, &spec_text->fields[JF_SPEC_OP], &list));
    JF_TRY(count_names(&list, &count));
    JF_TRY(make_operators(program, count));

    /* `map` may call the helpers of a file's operators. */
    mention named[JF_MAX_OPERATORS];
    for (size_t k = 0; k < count; k++) {
        jf_operator *op = &program->operators[program->operator_count++];
        named[k] =
            (mention){&list, k > 0 ? end_of_mention(named[k - 1].name) + 1 : list.first, NULL};
        JF_TRY(look_up(spec_file, &named[k], &op->is_builtin));
        JF_TRY(jf_read_selection(&list, named[k].name, op->is_builtin, count, &program->selected));
        JF_TRY(op->is_builtin ? JF_OK : read_preamble(program, named[k].spec_text, op));
        op->name = named[k].spec_text->name;
        op->owner = k;
    }
    JF_TRY(resolve_values(program, spec_text));

    const bool has_map = spec_text->fields[JF_SPEC_MAP].text != NULL;
    for (size_t k = 0; k < count; k++) {
        jf_operator *op = &program->operators[k];
        JF_TRY(op->is_builtin ? resolve_builtin(program, named[k], has_map, op)
                              : resolve_named(program, &named[k], has_map, op));
        JF_TRY(add_results(program, &named[k], op, count == 1));
    }
    const jf_scope scope = {JF_STAGE_EMPTY, &program->params, .target = &program->folded};
    return jf_snippet_parse(&program->arena, &spec_text->fields[JF_SPEC_EMPTY], scope,
                            &program->empty);
}

jf_status jf_resolve_finish(jf_program *program, const jf_spec_text *spec_text, jf_scope scope,
                            jf_record *declared_out, const jf_record **out, jf_snippet *finish) {
    const jf_source_text *declaration = &spec_text->fields[JF_SPEC_OUT];
    jf_source_text text = spec_text->fields[JF_SPEC_FINISH];
    *out = scope.target = scope.operand;
    if (declaration->text != NULL) {
        JF_TRY(jf_record_parse(&program->arena, declaration, JF_DECLARES_VALUE, &program->variables,
                               declared_out));
        scope.cuts_floats = text.text != NULL;
    } else if (text.text != NULL) {
        JF_TRY(jf_snippet_parse(&program->arena, &text, scope, finish));
        JF_TRY(jf_infer_out(program, finish, declared_out));
    }
    if (declaration->text != NULL && text.text == NULL) {
        if (!declared_out->is_scalar || !scope.operand->is_scalar)
            return jf_refuse(declaration, 0, "this needs a 'finish' that fills it");
        text = (jf_source_text){.text = "a", .field = "finish"};
    }
    if (declared_out->count > 0)
        *out = scope.target = declared_out;
    return jf_snippet_parse(&program->arena, &text, scope, finish);
}
