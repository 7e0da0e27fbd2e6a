/* jf_reducer_check: looks for accumulators on which the operator breaks a law.
 *
 * The accumulators are folds of neighbouring runs of random elements, never random bytes, since an
 * operator need only be lawful on those that can arise. */
#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "api/check/samples.h"
#include "api/request.h"
#include "backend/cpu/module.h"
#include "base/numbers.h"

enum {
    TRIALS = 300, /* for each law and flavour */
    LONGEST_RUN = 3,
    /* Floats may differ by this many roundings of the largest one in sight. */
    ROUNDINGS_ALLOWED = 256,
    /* A lawful operator can still amplify a rounding now and then, by dividing by nearly zero or
     * by comparing nearly equal sums. So where floats are involved, it takes this many failures. */
    FAILURES_WITH_FLOATS = TRIALS / 30,
    MOST_LEAVES_SHOWN = 12
};

typedef struct accumulator {
    max_align_t bytes[JF_MAX_ACC_SIZE / sizeof(max_align_t) + 1];
} accumulator;

/* Three operands, and the two sides of a law. */
enum {
    A,
    B,
    C,
    LEFT,
    RIGHT,
    SLOT_COUNT
};

typedef struct trial {
    const jf_program *program;
    const jf_cpu_module *module;
    jf_kernel_params given;
    jf_kernel_params room;
    const void *params;
    jf_fault fault;
    jf_fault last_fault;
    bool has_evidence; /* some trial has run without a fault */
    jf_sampler sampler;
    accumulator slots[SLOT_COUNT];
    max_align_t elements[JF_MAX_INPUTS][LONGEST_RUN * JF_MAX_RECORD_SIZE / sizeof(max_align_t)];
} trial;

/* ---- The laws ---- */

static void join(trial *now, int into, const accumulator *left, const accumulator *right) {
    accumulator both = *left;
    now->module->join(now->params, &both, right, 1);
    now->slots[into] = both;
}

static void associate(trial *now) {
    const accumulator *slots = now->slots;
    join(now, LEFT, &slots[A], &slots[B]);
    join(now, LEFT, &slots[LEFT], &slots[C]);
    join(now, RIGHT, &slots[B], &slots[C]);
    join(now, RIGHT, &slots[A], &slots[RIGHT]);
}

static void commute(trial *now) {
    join(now, LEFT, &now->slots[A], &now->slots[B]);
    join(now, RIGHT, &now->slots[B], &now->slots[A]);
}

static void prefix_empty(trial *now) {
    now->module->identity(now->params, &now->slots[LEFT]);
    join(now, LEFT, &now->slots[LEFT], &now->slots[A]);
    now->slots[RIGHT] = now->slots[A];
}

static void append_empty(trial *now) {
    now->module->identity(now->params, &now->slots[LEFT]);
    join(now, LEFT, &now->slots[A], &now->slots[LEFT]);
    now->slots[RIGHT] = now->slots[A];
}

static const struct law {
    void (*apply)(trial *now);
    bool is_for_any_order;
    const char *verdict;
    const char *labels[SLOT_COUNT]; /* NULL where a slot plays no part */
} laws[] = {
    {associate,
     false,
     "combine is not associative",
     {"a", "b", "c", "combine(combine(a, b), c)", "combine(a, combine(b, c))"}},
    {commute,
     true,
     "the order is not 'fixed', but combine does not commute",
     {"a", "b", NULL, "combine(a, b)", "combine(b, a)"}},
    {prefix_empty,
     true,
     "the order is not 'fixed', but empty is not the identity",
     {"a", NULL, NULL, "combine(empty, a)", NULL}},
    {append_empty,
     true,
     "the order is not 'fixed', but empty is not the identity",
     {"a", NULL, NULL, "combine(a, empty)", NULL}},
};

/* ---- Comparing and showing accumulators ---- */

static uint64_t bits_at(const accumulator *acc, const jf_leaf *leaf) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)acc + leaf->offset, jf_type_size(leaf->type));
    return bits;
}

static double float_at(const accumulator *acc, const jf_leaf *leaf) {
    const union {
        uint64_t bits;
        float f32;
        double f64;
    } value = {bits_at(acc, leaf)};
    return leaf->type == JF_TYPE_F32 ? value.f32 : value.f64;
}

/* One tolerance serves all of an operator's floats, since one may hold another's rounding error.
 * It is 0 if the operator has none. */
static double tolerance_for(const trial *now, size_t operator_index) {
    double epsilon = 0;
    double largest = DBL_MIN;
    jf_leaf leaf;
    for (size_t number = 0; jf_program_leaf(now->program, number, &leaf); number++) {
        if (leaf.operator_index != operator_index || !jf_type_is_float(leaf.type))
            continue;
        epsilon = fmax(epsilon, leaf.type == JF_TYPE_F32 ? FLT_EPSILON : DBL_EPSILON);
        for (int slot = 0; slot < SLOT_COUNT; slot++)
            if (isfinite(float_at(&now->slots[slot], &leaf)))
                largest = fmax(largest, fabs(float_at(&now->slots[slot], &leaf)));
    }
    return ROUNDINGS_ALLOWED * epsilon * largest;
}

/* Such a built-in may hold one result in several forms, as `prod` does with its steps. */
static bool is_private(const jf_program *program, const jf_leaf *leaf) {
    const jf_operator *op = &program->operators[leaf->operator_index];
    return leaf->member != NULL && op->is_builtin && op->out != &op->acc;
}

/* How many failures the two sides' difference counts for. NaN counts for none: it comes of
 * overflow or of 0 / 0, where floating-point arithmetic has no laws. */
static int weigh_difference(const trial *now) {
    const accumulator *left = &now->slots[LEFT];
    const accumulator *right = &now->slots[RIGHT];
    size_t measured = SIZE_MAX;
    double tolerance = 0;
    jf_leaf leaf;
    for (size_t number = 0; jf_program_leaf(now->program, number, &leaf); number++) {
        if (bits_at(left, &leaf) == bits_at(right, &leaf) || is_private(now->program, &leaf))
            continue;
        if (measured != leaf.operator_index)
            tolerance = tolerance_for(now, leaf.operator_index);
        measured = leaf.operator_index;
        const bool is_nan = jf_type_is_float(leaf.type) && isnan(float_at(left, &leaf)) &&
                            isnan(float_at(right, &leaf));
        if (now->program->operators[leaf.operator_index].is_said_exact && !is_nan)
            return FAILURES_WITH_FLOATS;
        if (!jf_type_is_float(leaf.type) ||
            fabs(float_at(left, &leaf) - float_at(right, &leaf)) > tolerance)
            return tolerance > 0 ? 1 : FAILURES_WITH_FLOATS;
    }
    return 0;
}

static void put_leaf(jf_text *text, const trial *now, const accumulator *acc, const jf_leaf *leaf) {
    const jf_operator *op = &now->program->operators[leaf->operator_index];
    const uint64_t sign = (uint64_t)1 << (8 * jf_type_size(leaf->type) - 1);
    if (leaf->component == 0 && (!op->acc.is_scalar || now->program->operator_count > 1))
        jf_text_printf(text, " %s:", op->acc.is_scalar ? op->name : leaf->member->name);
    const int plain = leaf->type == JF_TYPE_F32 ? FLT_DIG + 1 : DBL_DIG;
    const int all = leaf->type == JF_TYPE_F32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    if (jf_type_is_float(leaf->type))
        jf_text_printf(text, " %.*g", op->is_said_exact ? all : plain, float_at(acc, leaf));
    else if (jf_type_is_signed(leaf->type))
        jf_text_printf(text, " %" PRId64, (int64_t)((bits_at(acc, leaf) ^ sign) - sign));
    else
        jf_text_printf(text, " %" PRIu64, bits_at(acc, leaf));
}

/* Of a long accumulator it shows the start, and then only where the two sides differ. */
static void put_accumulator(jf_text *text, const trial *now, const accumulator *acc) {
    size_t shown = 0;
    jf_leaf leaf;
    for (size_t number = 0; jf_program_leaf(now->program, number, &leaf) && leaf.member != NULL;
         number++) {
        const bool differs =
            bits_at(&now->slots[LEFT], &leaf) != bits_at(&now->slots[RIGHT], &leaf);
        if (number == MOST_LEAVES_SHOWN)
            jf_text_put(text, " ...");
        if (number >= MOST_LEAVES_SHOWN && (!differs || shown++ >= MOST_LEAVES_SHOWN / 2))
            continue;
        if (number >= MOST_LEAVES_SHOWN && leaf.component > 0)
            jf_text_printf(text, " %s[%zu]:", leaf.member->name, leaf.component);
        put_leaf(text, now, acc, &leaf);
    }
}

static bool has_exact_operator(const jf_program *program) {
    for (size_t k = 0; k < program->operator_count; k++)
        if (program->operators[k].is_said_exact)
            return true;
    return false;
}

static void set_counter_example(const trial *now, const struct law *law) {
    jf_text text = {0};
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (law->labels[slot] == NULL)
            continue;
        jf_text_printf(&text, "\n    %s =", law->labels[slot]);
        put_accumulator(&text, now, &now->slots[slot]);
    }
    jf_set_error("%s%s, in %s:%s", law->verdict,
                 has_exact_operator(now->program) ? " in every bit" : "", now->program->summary,
                 jf_text_string(&text));
    jf_text_free(&text);
}

/* ---- The search ---- */

static void draw_operands(trial *now, jf_flavour flavour, int64_t longest_run) {
    const jf_record *inputs = &now->program->inputs;
    int64_t position = jf_sample_below(&now->sampler, flavour == JF_DIGITS ? 10 : 1000);
    for (int slot = A; slot <= C; slot++) {
        const int64_t length = 1 + jf_sample_below(&now->sampler, longest_run);
        const void *elements[JF_MAX_INPUTS];
        for (size_t input = 0; input < inputs->count; input++) {
            const jf_member *member = &inputs->members[input];
            jf_sample(&now->sampler, flavour, member->type,
                      (size_t)length * jf_member_components(member), now->elements[input]);
            elements[input] = now->elements[input];
        }
        now->module->fold(now->params, elements, &(jf_cpu_indices){position, position, 0}, NULL,
                          length, &now->slots[slot]);
        position += length;
    }
}

static bool holds(trial *now, const struct law *law, jf_flavour flavour) {
    int failures = 0;
    for (int round = 0; round < TRIALS && failures < FAILURES_WITH_FLOATS; round++) {
        draw_operands(now, flavour, round < TRIALS / 3 ? 1 : LONGEST_RUN);
        law->apply(now);
        /* An element that a job would refuse, such as a divisor of zero, shows nothing. */
        now->last_fault = jf_take_fault(&now->fault);
        now->has_evidence |= now->last_fault == 0;
        failures += now->last_fault == 0 ? weigh_difference(now) : 0;
    }
    return failures < FAILURES_WITH_FLOATS;
}

static jf_status search(jf_reducer *reducer, const void *params, size_t params_size, trial *now) {
    void *module = NULL;
    JF_TRY(jf_read_params(reducer, params, params_size, now->given.bytes));
    JF_TRY(jf_get_kernel(&reducer->kernels, (jf_variant){JF_KERNEL_TILES, 0}, &module));
    if (reducer->program.selected > 0) /* it is jitfold's own, and too large for a slot */
        return JF_OK;
    now->program = &reducer->program;
    now->module = module;
    now->params = jf_params_for_kernel(now->program, &now->given, &now->fault, &now->room);
    now->sampler = jf_sampler_for(now->program);
    const jf_flavour end = has_exact_operator(now->program) ? JF_FLAVOUR_COUNT : JF_ZEROS;
    for (const struct law *law = laws; law < laws + JF_COUNT_OF(laws); law++) {
        if (law->is_for_any_order && !now->program->is_any_order)
            continue;
        for (jf_flavour flavour = JF_DIGITS; flavour < end; flavour++) {
            if (!holds(now, law, flavour)) {
                set_counter_example(now, law);
                return JF_ERROR_LAW;
            }
        }
    }
    return now->has_evidence ? JF_OK : jf_report_fault(now->program, now->last_fault);
}

jf_status jf_reducer_check(jf_reducer *reducer, const void *params, size_t params_size) {
    JF_REQUIRE(reducer);
    const jf_device *device = reducer->context->device;
    if (!device->is_host)
        return jf_refuse_argument("laws are checked on the CPU, but this reducer is on %s",
                                  device->info.id);
    trial *now = calloc(1, sizeof *now);
    if (now == NULL)
        return jf_out_of_memory();
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const jf_status status = search(reducer, params, params_size, now);
    fesetenv(&callers);
    free(now);
    return status;
}
