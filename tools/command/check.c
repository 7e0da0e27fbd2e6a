/* jitfold check: compiles specs for the CPU and a GPU, and tests their operators' laws. */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "params.h"

/* For numeric params that are not given: neither 0 nor 1, under which many mistakes vanish. */
static const char FALLBACK_PARAM[] = "3";

typedef struct checker {
    options *parsed;
    jf_context *context;
    size_t specs;
    outcome worst;
} checker;

static void print_subject(const options *parsed, const jf_reducer *reducer) {
    const char *name = parsed->spec_name != NULL ? parsed->spec_name
                       : parsed->spec.op != NULL ? parsed->spec.op
                                                 : "combine";
    printf("%s (", name);
    for (size_t k = 0; k < jf_reducer_field_count(reducer, JF_ROLE_INPUTS); k++)
        printf("%s%s", k > 0 ? ", " : "",
               jf_type_name(declared_field_at(reducer, JF_ROLE_INPUTS, k).type));
    printf("): ");
}

static outcome check_reducer(const checker *state, jf_reducer *reducer, record *params) {
    const options *parsed = state->parsed;
    jf_build gpu = parsed->build;
    if (gpu.target == NULL)
        gpu.target = "sm_90";
    TRY(bind_params(state->context, reducer, parsed, FALLBACK_PARAM, params));
    TRY(checked(jf_reducer_check(reducer, params, jf_reducer_size(reducer, JF_ROLE_PARAMS))));
    const jf_status status = jf_reducer_compile(reducer, &gpu);
    if (status != JF_ERROR_NO_COMPILER || parsed->build.target != NULL)
        TRY(checked(status));

    print_subject(parsed, reducer);
    printf("no counter-example found; compiles for cpu");
    if (status == JF_OK && strcmp(gpu.target, "cpu") == 0)
        printf("\n");
    else if (status == JF_OK)
        printf(" and %s\n", gpu.target);
    else
        printf("; skipped the GPU, for want of NVRTC\n");
    return SUCCEEDED;
}

static outcome check_typed(const checker *state) {
    jf_reducer *reducer = NULL;
    record params = {0};
    outcome result = checked(create_reducer(state->context, state->parsed, &reducer));
    if (result == SUCCEEDED)
        result = check_reducer(state, reducer, &params);
    release_params(state->context, reducer, &params);
    jf_reducer_destroy(reducer);
    fflush(stdout);
    return result;
}

/* One bad spec or type does not keep the rest from being checked. */
static void check_spec(void *opaque, const char *name, const char *summary) {
    (void)summary;
    checker *state = opaque;
    state->specs++;
    state->parsed->spec_name = name;
    types_item item;
    for (const char *rest = state->parsed->types; next_types(&rest, item, &state->parsed->spec);) {
        const outcome result = check_typed(state);
        state->worst = result > state->worst ? result : state->worst;
    }
}

outcome run_check(options *parsed) {
    TRY(take_operator(parsed));
    TRY(refuse_operands(parsed));
    checker state = {.parsed = parsed};
    parsed->context.device = "cpu";
    TRY(checked(jf_context_create(&parsed->context, &state.context)));

    outcome listed = SUCCEEDED;
    if (parsed->spec_file != NULL && parsed->spec_name == NULL)
        listed = checked(jf_list_specs(parsed->spec_file, check_spec, &state));
    /* This also has the library report a file that holds no spec. */
    if (listed == SUCCEEDED && state.specs == 0)
        check_spec(&state, parsed->spec_name, "");
    jf_context_destroy(state.context);
    return listed != SUCCEEDED ? listed : state.worst;
}
