#include "spec/inference.h"

#include "spec/code/translate.h"

/* ---- What a `map` names ---- */

static void add_type_named_by(const jf_token *token, const jf_record *inputs,
                              const jf_record *params, jf_type_union *named) {
    if (token->kind != JF_TOKEN_NAME || jf_token_is(token - 1, "."))
        return;
    const jf_member *member = jf_record_find_token(inputs, token);
    if (member == NULL)
        member = jf_record_find_token(params, token);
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

/* JF_TYPE_NONE where a u64 meets a signed integer. */
static jf_type holder_of_names(const jf_tokens *map, const jf_record *inputs,
                               const jf_record *params) {
    jf_type_union named = {0};
    for (const jf_token *token = map->first; token < map->end; token++) {
        /* Of a float's bits, only the width shows. */
        if (jf_token_is_one_of(token, " f32_bits f64_bits ") && jf_token_is(token + 1, "(")) {
            jf_type_union_add(&named, jf_token_is(token, "f32_bits") ? JF_TYPE_U32 : JF_TYPE_U64);
            token = jf_token_after(token + 1) - 1;
        }
        add_type_named_by(token, inputs, params, &named);
    }
    for (const jf_token *token = map->first; token < map->end; token++)
        add_type_meant_by(token, &named);
    return jf_type_union_holder(&named);
}

jf_type jf_type_named_by(const jf_tokens *map, const jf_record *inputs, const jf_record *params) {
    const jf_type holder = holder_of_names(map, inputs, params);
    return holder != JF_TYPE_NONE ? holder : JF_TYPE_I64;
}

/* ---- What it gives ---- */

static jf_type integer_holding(jf_type narrowest, jf_bounds bounds) {
    if (narrowest == JF_TYPE_U64 || jf_bounds_fit(bounds, narrowest))
        return narrowest;
    return !jf_type_is_signed(narrowest) && bounds.low >= 0 ? JF_TYPE_U64 : JF_TYPE_I64;
}

/* An f32 would round a count such as that of `x > 0`, and an f64 an input of 64 bits. */
static jf_type type_holding(jf_type named, const jf_yield *yield, bool is_untyped) {
    if (is_untyped && yield->needs_f64)
        return JF_TYPE_F64;
    if (yield->has_floats || !yield->has_integers)
        return jf_type_is_float(named) || !yield->has_floats ? named : JF_TYPE_F64;
    if (!is_untyped)
        return jf_type_is_float(named) || jf_type_size(named) == sizeof(int64_t) ||
                       yield->long_type == JF_TYPE_NONE
                   ? named
                   : yield->long_type;
    if (yield->long_type == JF_TYPE_I64 && yield->bounds.low < 0 && !jf_type_is_float(named))
        return JF_TYPE_I64;
    if (!jf_type_is_float(named))
        return integer_holding(named, yield->bounds);
    const bool is_more_than_an_index = yield->is_untyped || yield->bounds.high >= INT64_MAX;
    return is_more_than_an_index && !jf_bounds_fit(yield->bounds, JF_TYPE_F64) ? yield->long_type
                                                                               : JF_TYPE_F64;
}

static jf_status type_for_yield(const jf_snippet *map, const jf_yield *yield, jf_type *type) {
    const jf_scope *scope = &map->scope;
    const jf_type named = holder_of_names(&map->tokens, scope->inputs, scope->params);
    if (named == JF_TYPE_NONE && !yield->has_floats)
        return jf_refuse(&map->tokens.source_text, 0,
                         "no type holds both the u64 and the signed integers that this names: "
                         "choose one with 'acc'");
    *type = type_holding(named != JF_TYPE_NONE ? named : JF_TYPE_F64, yield,
                         jf_record_has_untyped(scope->inputs));
    return JF_OK;
}

jf_status jf_infer_values(const jf_program *program, const jf_snippet *map, jf_type *type) {
    jf_yield yield = {0};
    JF_TRY(jf_try_snippet(program, map, &yield));
    return type_for_yield(map, &yield, type);
}

jf_status jf_infer_for_map(const jf_program *program, const jf_snippet *map, jf_type *type) {
    const jf_type first = *type;
    jf_yield yield = {0};
    JF_TRY(jf_try_snippet(program, map, &yield));
    const bool is_untyped = jf_record_has_untyped(map->scope.inputs);
    const bool is_kept =
        jf_type_is_float(first)
            ? !is_untyped || (yield.has_floats && !yield.has_f64 && !yield.has_integers)
            : !yield.has_floats && (!is_untyped || jf_bounds_fit(yield.bounds, first));
    if (is_kept)
        return JF_OK;
    JF_TRY(type_for_yield(map, &yield, type));
    const bool is_exact = yield.has_floats || jf_bounds_fit(yield.bounds, JF_TYPE_F64);
    if (first == JF_TYPE_F64 && is_exact)
        *type = first;
    return JF_OK;
}

jf_status jf_infer_for_combine(const jf_program *program, const jf_snippet *combine,
                               jf_type *type) {
    jf_yield yield = {0};
    JF_TRY(jf_type_is_float(*type) ? JF_OK : jf_try_snippet(program, combine, &yield));
    const bool outgrows = yield.has_arithmetic || !jf_bounds_fit(yield.bounds, *type);
    if (yield.has_floats)
        *type = JF_TYPE_F64;
    else if (combine->scope.is_operand_untyped && outgrows && *type != JF_TYPE_U64)
        *type = JF_TYPE_I64;
    return JF_OK;
}

static jf_type type_of_result(jf_type operand, const jf_yield *yield, bool is_untyped) {
    if (jf_type_is_float(operand) || (!yield->has_floats && !is_untyped))
        return operand;
    if (yield->has_floats)
        return JF_TYPE_F64;
    return yield->bounds.low < 0 && yield->long_type == JF_TYPE_I64
               ? JF_TYPE_I64
               : integer_holding(operand, yield->bounds);
}

/* Statements may say `r = a`, so there a result of several fields must be the operand's own
 * type. */
jf_status jf_infer_out(jf_program *program, const jf_snippet *finish, jf_record *out) {
    const jf_record *operand = finish->scope.operand;
    if (!operand->is_scalar && finish->is_statements)
        return JF_OK;
    jf_yield *yields = jf_arena_array(&program->arena, operand->count, sizeof *yields);
    if (yields == NULL)
        return jf_out_of_memory();
    JF_TRY(jf_try_snippet(program, finish, yields));
    jf_record grown = {.is_scalar = operand->is_scalar};
    bool differs = false;
    for (size_t k = 0; k < operand->count; k++) {
        jf_member field = operand->members[k];
        field.type = type_of_result(field.type, &yields[k], finish->scope.is_operand_untyped);
        differs |= field.type != operand->members[k].type;
        JF_TRY(jf_record_add(&program->arena, &grown, field));
    }
    if (differs && grown.size > JF_MAX_RECORD_SIZE)
        return jf_refuse(&finish->tokens.source_text, 0,
                         "this is past the limit of 1 KiB for a result");
    if (differs)
        *out = grown;
    return JF_OK;
}
