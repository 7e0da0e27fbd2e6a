/* The powers of two here are those of templates/ops/builtins.jf. */
#include "partial/migrate.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* One operator's accumulator, whose old fields are in place. */
typedef struct fields {
    const jf_member *members;
    char *bytes;
    bool is_f32;
} fields;

static double get(fields acc, size_t field) {
    float narrow = 0;
    double wide = 0;
    memcpy(acc.is_f32 ? (void *)&narrow : &wide, acc.bytes + acc.members[field].offset,
           jf_member_size(&acc.members[field]));
    return acc.is_f32 ? narrow : wide;
}

/* Gives a field the value of another times 2^exponent. */
static void set_scaled(fields acc, size_t field, size_t from, int exponent) {
    const double wide = ldexp(get(acc, from), exponent);
    const float narrow = (float)wide;
    memcpy(acc.bytes + acc.members[field].offset, acc.is_f32 ? (const void *)&narrow : &wide,
           jf_member_size(&acc.members[field]));
}

static void extend_mean(fields acc) {
    set_scaled(acc, 1, 0, -64);
}

static void extend_product(fields acc) {
    const int step = acc.is_f32 ? 62 : 510;
    const int32_t steps = isfinite(get(acc, 0)) && get(acc, 0) != 0 ? ilogb(get(acc, 0)) / step : 0;
    set_scaled(acc, 0, 0, -steps * step);
    memcpy(acc.bytes + acc.members[1].offset, &steps, sizeof steps);
}

static void extend_moments(fields acc) {
    enum {
        PIVOT,
        MEAN = 2,
        SQUARES,
        SMALL,
        LARGE
    };
    set_scaled(acc, PIVOT, PIVOT, -2);
    set_scaled(acc, MEAN, MEAN, -2);
    set_scaled(acc, SMALL, SQUARES, 2 * ((acc.is_f32 ? 90 : 600) - 2));
    set_scaled(acc, LARGE, SQUARES, 2 * ((acc.is_f32 ? -93 : -541) - 2));
}

static const struct change {
    const char *names;
    size_t old_fields;
    void (*extend)(fields acc);
} changes[] = {{" mean ", 1, extend_mean},
               {" prod ", 1, extend_product},
               {" var std sample_var sample_std ", 4, extend_moments}};

/* NULL if the operator's accumulator is as it was. */
static const struct change *change_of(const jf_program *program, const jf_operator *op) {
    const jf_token name = {.start = op->name, .length = strlen(op->name)};
    if (!op->is_builtin || !jf_type_is_float(program->variables.type[JF_VARIABLE_T]))
        return NULL;
    for (size_t k = 0; k < JF_COUNT_OF(changes); k++)
        if (jf_token_is_one_of(&name, changes[k].names))
            return &changes[k];
    return NULL;
}

jf_status jf_program_of_version_1(const jf_program *program, jf_program *old) {
    *old = *program;
    old->arena = (jf_arena){0};
    old->operators = jf_arena_array(&old->arena, program->operator_count, sizeof(jf_operator));
    if (old->operators == NULL)
        return jf_out_of_memory();
    for (size_t k = 0; k < program->operator_count; k++) {
        jf_operator *op = &old->operators[k];
        *op = program->operators[k];
        op->owner = k;
        const struct change *change = change_of(program, op);
        if (change == NULL)
            continue;
        op->acc.count = change->old_fields;
        op->acc.size = op->acc.count * jf_member_size(op->acc.members);
        op->acc.is_scalar = op->acc.count == 1;
    }
    jf_program_lay_out(old);
    return JF_OK;
}

void jf_migrate_accumulator(const jf_program *old, const char *from, const jf_program *program,
                            char *to) {
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    for (size_t k = 0; k < program->operator_count; k++) {
        const jf_operator *was = &old->operators[k];
        const jf_operator *op = &program->operators[k];
        const struct change *change = change_of(program, op);
        for (size_t copy = 0; op->owner == k && copy < op->copies; copy++) {
            char *acc = to + op->offset + copy * op->acc.size;
            memcpy(acc, from + was->offset + copy * was->acc.size, was->acc.size);
            if (change != NULL)
                change->extend(
                    (fields){op->acc.members, acc, op->acc.members->type == JF_TYPE_F32});
        }
    }
    memcpy(to + program->kept_offset, from + old->kept_offset, jf_type_size(program->kept_type));
    fesetenv(&callers);
}
