/* jitfold reduce: folds files, or the index alone, and prints the results. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array.h"
#include "commands.h"
#include "grouping.h"
#include "meter.h"
#include "params.h"

/* All that the subcommand holds. Starts zeroed. */
typedef struct reduction {
    array arrays[JF_MAX_INPUTS];
    size_t array_count;
    char types[JF_MAX_INPUTS * 8];
    jf_context *context;
    jf_reducer *reducer;
    jf_input inputs[JF_MAX_INPUTS];
    grouping groups;
    record params, init;
    jf_job job;
} reduction;

static void log_line(void *user, const char *line) {
    (void)user;
    say("%s", line);
}

static outcome check_operands(const options *parsed) {
    if (parsed->operand_count == 0 && parsed->count < 0)
        return misuse("name a .npy file to fold, or '-' for standard input, or give --count N");
    if (parsed->operand_count > 0 && parsed->count >= 0)
        return misuse("--count folds over the index alone, so it takes no file such as '%s'",
                      parsed->operands[0]);
    if (parsed->operand_count > JF_MAX_INPUTS)
        return misuse("%zu files are past the limit of %d inputs", parsed->operand_count,
                      JF_MAX_INPUTS);
    return SUCCEEDED;
}

static outcome open_files(const options *parsed, reduction *work) {
    for (size_t k = 0; k < parsed->operand_count; k++) {
        array *opened = &work->arrays[work->array_count++];
        TRY(array_open(parsed->operands[k], opened));
        const size_t used = strlen(work->types);
        snprintf(work->types + used, sizeof work->types - used, "%s%s", k > 0 ? ", " : "",
                 jf_type_name(opened->type));
    }
    return SUCCEEDED;
}

static outcome bind_inputs(const options *parsed, reduction *work) {
    jf_job *job = &work->job;
    const size_t declared = jf_reducer_field_count(work->reducer, JF_ROLE_INPUTS);
    if (declared != work->array_count)
        return misuse("the spec has inputs, so it needs files rather than --count");
    for (size_t k = 0; k < declared; k++) {
        const jf_field input = field_at(work->reducer, JF_ROLE_INPUTS, k);
        if (input.length > 0)
            TRY(array_take_components(&work->arrays[k], input.name, input.length));
    }
    TRY(arrays_broadcast(work->arrays, declared));

    for (size_t k = 0; k < declared; k++)
        work->inputs[k] =
            (jf_input){work->arrays[k].data, work->arrays[k].strides, work->arrays[k].type};
    job->inputs = work->inputs;
    job->input_count = declared;
    job->ndim = declared > 0 ? work->arrays[0].ndim : 1;
    job->shape = declared > 0 ? work->arrays[0].shape : &parsed->count;
    return SUCCEEDED;
}

static outcome bind_values(const options *parsed, reduction *work) {
    jf_job *job = &work->job;
    TRY(bind_params(work->context, work->reducer, parsed, NULL, &work->params));
    job->params = &work->params;
    job->params_size = jf_reducer_size(work->reducer, JF_ROLE_PARAMS);
    if (parsed->init == NULL)
        return SUCCEEDED;

    /* Where the reducer takes no init, the library says why. */
    const size_t fields = jf_reducer_field_count(work->reducer, JF_ROLE_INIT);
    job->init = &work->init;
    job->init_size = jf_reducer_size(work->reducer, JF_ROLE_INIT);
    return fields == 0 ? SUCCEEDED
                       : parse_fields("--init", parsed->init, work->reducer, JF_ROLE_INIT, 0,
                                      fields, &work->init);
}

static outcome bind_output(reduction *work) {
    const size_t count = (size_t)work->groups.output_count;
    const size_t size = jf_reducer_size(work->reducer, JF_ROLE_RESULT);
    work->job.output = calloc(count > 0 ? count : 1, size);
    if (work->job.output == NULL)
        return fail("there is not enough memory for %zu outputs", count);
    work->job.output_size = count * size;
    return SUCCEEDED;
}

static void print_outputs(const reduction *work) {
    const size_t size = jf_reducer_size(work->reducer, JF_ROLE_RESULT);
    for (size_t at = 0; at < work->job.output_size && !ferror(stdout); at += size)
        print_result(stdout, work->reducer, (const char *)work->job.output + at);
}

static void describe_plan(const jf_plan *plan) {
    if (plan->launches == 0)
        say("plan: %s, %zu thread%s, pieces of %" PRId64, plan->kernel, plan->grid_size,
            plan->grid_size == 1 ? "" : "s", plan->piece_length);
    else
        say("plan: %s, %s, grid %zu, block %zu, pieces of %" PRId64 ", %zu registers, "
            "occupancy %.0f%%",
            plan->kernel, strategy_name(plan->strategy), plan->grid_size, plan->block_size,
            plan->piece_length, plan->registers, 100 * plan->occupancy);
}

/* Prepares first, so that the time is the fold's and not the compiler's. */
static outcome run_verbosely(reduction *work) {
    jf_plan plan = JF_PLAN_INIT;
    TRY(checked(jf_prepare(work->reducer, &work->job, &plan)));
    describe_plan(&plan);
    const double start = seconds_now();
    TRY(checked(jf_run(work->reducer, &work->job)));
    const double seconds = seconds_now() - start;

    double elements = 1;
    double bytes = 0;
    for (size_t axis = 0; axis < work->job.ndim; axis++)
        elements *= (double)work->job.shape[axis];
    for (const array *each = work->arrays; each < work->arrays + work->array_count; each++)
        bytes += (double)(each->file.bytes + each->file.size - each->data);
    say("folded %.0f elements in %.3f ms: %.2f GB/s, reading%s included", elements, 1e3 * seconds,
        bytes / seconds / 1e9, plan.launches > 0 ? " and copying to the GPU" : "");
    return SUCCEEDED;
}

static outcome reduce(options *parsed, reduction *work) {
    TRY(take_operator(parsed));
    TRY(check_operands(parsed));
    TRY(check_grouping_flags(parsed));
    TRY(open_files(parsed, work));
    parsed->spec.types = work->types;
    parsed->context.log = parsed->is_verbose ? log_line : NULL;
    TRY(checked(jf_context_create(&parsed->context, &work->context)));
    TRY(checked(create_reducer(work->context, parsed, &work->reducer)));

    work->job = (jf_job){.struct_size = sizeof work->job,
                         .block_size = parsed->build.block_size,
                         .strategy = parsed->strategy};
    TRY(bind_inputs(parsed, work));
    TRY(bind_values(parsed, work));
    TRY(bind_grouping(work->context, parsed, &work->groups, &work->job));
    TRY(bind_output(work));
    TRY(parsed->is_verbose ? run_verbosely(work) : checked(jf_run(work->reducer, &work->job)));
    print_outputs(work);
    return SUCCEEDED;
}

outcome run_reduce(options *parsed) {
    reduction work = {0};
    const outcome result = reduce(parsed, &work);
    parsed->spec.types = NULL;
    free(work.job.output);
    release_grouping(&work.groups);
    release_params(work.context, work.reducer, &work.params);
    jf_reducer_destroy(work.reducer);
    jf_context_destroy(work.context);
    for (size_t k = 0; k < work.array_count; k++)
        array_close(&work.arrays[k]);
    return result;
}
