#include "backend/cuda/run.h"

#include <inttypes.h>
#include <string.h>

#include "backend/cuda/sort.h"
#include "base/numbers.h"
#include "base/system.h"

static const double LONGEST_SPIN_MILLISECONDS = 0.05;

/* One run of a plan. */
typedef struct call {
    jf_cuda_device *gpu;
    jf_kernel_set *kernels;
    const jf_steps *plan;
    const jf_bindings *bindings;
    void *loaded[JF_MOST_STEPS];
    bool is_capturing;

    char *scratch;
    void *sink;
    jf_fault *fault;
    unsigned *arrival; /* see jf_rows_arguments */
} call;

/* ---- One step ---- */

static void *in_scratch(const call *now, const void *offset) {
    return offset != NULL ? now->scratch + (uintptr_t)offset : NULL;
}

static void bind_sorted(const call *now, jf_kernel_job *job) {
    const int input = now->plan->sorting.moved_input;
    job->cut.offsets = in_scratch(now, job->cut.offsets);
    job->cut.permutation = in_scratch(now, job->cut.permutation);
    if (input >= 0)
        job->inputs[input] = in_scratch(now, job->inputs[input]);
}

/* A scan hears first of bad keys, so that it can leave its output alone. */
static jf_fault *word_for_bad_keys(const call *now) {
    return now->plan->problem.scanning.is_on
               ? &((jf_scan_header *)(now->scratch + now->plan->zeroes_at))->fault
               : now->fault;
}

static void bind_scan(const call *now, jf_scan_arguments *scan) {
    scan->header = in_scratch(now, scan->header);
    scan->totals = in_scratch(now, scan->totals);
    scan->stride_nodes = in_scratch(now, scan->stride_nodes);
    scan->tiles = in_scratch(now, scan->tiles);
}

/* Puts addresses in place of a step's offsets, and of what the planner could not know. */
static void bind(const call *now, const jf_cuda_kernel *kernel, jf_step *step) {
    const jf_bindings *bindings = now->bindings;
    jf_common_arguments *common = &step->arguments.common;
    common->job.sink = common->job.sink != NULL ? in_scratch(now, common->job.sink) : now->sink;
    common->job.has_init = bindings->init != NULL;
    common->runs.accumulators =
        step->reads_scratch ? in_scratch(now, common->runs.accumulators) : bindings->accumulators;
    common->runs.partials = in_scratch(now, common->runs.partials);
    common->tiling.tiles = in_scratch(now, common->tiling.tiles);
    common->tiling.partials = in_scratch(now, common->tiling.partials);
    common->tiling.has_fault = in_scratch(now, common->tiling.has_fault);
    common->tiling.fault =
        step->variant.kind == JF_KERNEL_KEYS ? word_for_bad_keys(now) : now->fault;
    if (now->plan->sorts && step->variant.kind != JF_KERNEL_KEYS)
        bind_sorted(now, &common->job);
    if (step->variant.kind == JF_KERNEL_SCAN)
        bind_scan(now, &step->arguments.of_scan);
    if (jf_catalog[step->variant.kind].family != JF_KERNEL_ROWS)
        return;
    jf_rows_arguments *rows = &step->arguments.of_rows;
    rows->ticket = (unsigned *)now->scratch;
    rows->arrival = rows->job.finishes ? now->arrival : NULL;
    if (!jf_cuda_starts_early(kernel, now->is_capturing))
        rows->prefetching_blocks = 0;
}

static void describe_layout(const jf_layout *layout, jf_kernel_layout *described) {
    *described = (jf_kernel_layout){.ndim = (int)layout->ndim};
    for (size_t axis = 0; axis < layout->ndim; axis++) {
        jf_kernel_axis *to = &described->axes[layout->ndim - 1 - axis];
        to->extent = jf_divisor_of(layout->extents[axis]);
        for (size_t input = 0; input < layout->input_count; input++)
            to->strides[input] = layout->inputs[input].strides[axis];
    }
}

/* Accumulators lie in the order of the outputs, whatever the order of the problem's columns. */
static void describe_columns(const call *now, const jf_problem *problem, const jf_step *step,
                             jf_kernel_layout *columns) {
    const jf_common_arguments *common = &step->arguments.common;
    if (step->variant.kind == JF_KERNEL_TABLES ||
        !(step->reads_scratch || problem->has_accumulators)) {
        describe_layout(&problem->columns, columns);
        return;
    }
    *columns = (jf_kernel_layout){1, {{.extent = jf_divisor_of(common->job.cut.column_count)}}};
    columns->axes[0].strides[now->kernels->program->inputs.count] = 1;
}

/* Has room for the Conclusion of templates/cuda/job.cuh, whose size depends on the spec. */
typedef struct conclusion {
    jf_output_shape shape;
    char rest[JF_MOST_BYTES_WITH_FIELDS + JF_MAX_RECORD_SIZE];
} conclusion;

static void describe_conclusion(const call *now, conclusion *to) {
    const jf_program *program = now->kernels->program;
    const jf_bindings *bindings = now->bindings;
    const size_t fields_size =
        jf_takes_fields(program)
            ? sizeof(jf_output_shape) + program->result->count * sizeof(jf_kernel_field)
            : 0;
    const size_t init_size = jf_program_takes_init(program) ? program->folded.size : 1;
    memset(to, 0, fields_size + jf_round_up(init_size, sizeof(int64_t)));
    if (bindings->fields != NULL)
        memcpy(to, bindings->fields, fields_size);
    if (bindings->init != NULL)
        memcpy((char *)to + fields_size, bindings->init, program->folded.size);
}

static jf_status launch_sort(const call *now, const jf_cuda_kernel *kernel) {
    const jf_sorting *sorting = &now->plan->sorting;
    const jf_fault key_fault = sorting->makes_keys ? 0 : sorting->keyed.keying.fault;
    const jf_sort_call with = {kernel,
                               in_scratch(now, sorting->room),
                               now->bindings->stream,
                               now->is_capturing,
                               key_fault != 0 ? word_for_bad_keys(now) : NULL,
                               key_fault};
    jf_sort sort = sorting->sort;
    sort.keys = sorting->makes_keys ? in_scratch(now, sort.keys) : sort.keys;
    sort.order = in_scratch(now, sort.order);
    sort.offsets = in_scratch(now, sort.offsets);
    return jf_cuda_enqueue_sort(&sort, &with);
}

/* A kernel takes as many of the five values as it declares. */
static jf_status launch(const call *now, size_t number) {
    const jf_bindings *bindings = now->bindings;
    jf_step step = now->plan->items[number];
    const jf_kernel_entry *entry = &jf_catalog[step.variant.kind];
    bind(now, now->loaded[number], &step);
    if (step.needs_zero_ticket && bindings->workspace != NULL)
        JF_TRY(jf_cuda_check(set_words(now->scratch, 0, 1, bindings->stream),
                             "clearing the workspace"));

    jf_kernel_params room;
    conclusion ending;
    describe_conclusion(now, &ending);
    jf_kernel_layout positions;
    jf_kernel_layout columns;
    const void *values[] = {
        &step.arguments,
        jf_params_for_kernel(now->kernels->program, bindings->params, now->fault, &room), &ending,
        &now->plan->lines, &now->plan->positions};
    const jf_problem *problem =
        step.variant.kind == JF_KERNEL_KEYS ? &now->plan->sorting.keyed : &now->plan->problem;
    if (entry->is_strided || entry->takes_columns) {
        describe_layout(&problem->positions, &positions);
        values[3] = &positions;
    }
    if (entry->takes_columns) {
        describe_columns(now, problem, &step, &columns);
        values[4] = &columns;
    }
    const jf_cuda_launch shape = {
        {(unsigned)step.grid, 1, 1}, {(unsigned)step.block_size, 1, 1}, .stream = bindings->stream};
    return jf_cuda_launch_kernel(now->loaded[number], shape, now->is_capturing, values);
}

/* ---- All the steps ---- */

static jf_status enqueue(call *now, const jf_scratch *scratch, void *sink) {
    const jf_bindings *bindings = now->bindings;
    if (now->fault == NULL &&
        (jf_may_report(&now->plan->problem) || now->kernels->program->may_fault))
        JF_TRY(jf_fault_word(&now->gpu->faults, bindings->stream, now->is_capturing, &now->fault));
    now->scratch = bindings->workspace != NULL ? bindings->workspace
                   : scratch != NULL           ? scratch->memory
                                               : NULL;
    /* Sorted values are loaded in vectors, and the plan has bytes to spare for this. */
    if (now->plan->sorts)
        now->scratch += -(uintptr_t)now->scratch % JF_SCRATCH_ALIGNMENT;
    now->sink = sink;
    if (now->plan->zeroes_size > 0)
        JF_TRY(jf_cuda_check(set_words(now->scratch + now->plan->zeroes_at, 0,
                                       now->plan->zeroes_size / sizeof(uint32_t), bindings->stream),
                             "clearing the scratch"));
    for (size_t number = 0; number < now->plan->count; number++)
        JF_TRY(now->plan->items[number].variant.kind == JF_KERNEL_SORT
                   ? launch_sort(now, now->loaded[number])
                   : launch(now, number));
    return JF_OK;
}

/* A short fold's result arrives microseconds before the driver would say that its launch has ended.
 * By then every input has been read. */
static jf_status await_results(const call *now) {
    const double deadline = jf_milliseconds() + LONGEST_SPIN_MILLISECONDS;
    while (now->arrival != NULL && jf_milliseconds() < deadline)
        if (__atomic_load_n(now->arrival, __ATOMIC_ACQUIRE) != 0)
            return JF_OK;
    return jf_cuda_check(wait_stream(now->bindings->stream), "waiting for the result");
}

/* What a kernel writes for a caller that waits. That is quicker than a copy after it. */
typedef struct pinned_results {
    char results[JF_LARGEST_HOST_SINK];
    jf_fault fault;
    unsigned arrival;
} pinned_results;

/* Only the driver's wait will do where another block's report may still be on its way, or where the
 * host can't touch managed memory until the driver has seen the launch end. */
static bool can_signal_arrival(const call *now) {
    const jf_steps *plan = now->plan;
    return now->bindings->sink_is_on_host && plan->summary.output_count == 1 &&
           jf_catalog[plan->items[plan->count - 1].variant.kind].family == JF_KERNEL_ROWS &&
           !now->kernels->program->may_fault && now->gpu->shares_managed_memory;
}

static jf_status enqueue_and_wait(call *now, jf_scratch *scratch) {
    const jf_bindings *bindings = now->bindings;
    const jf_program *program = now->kernels->program;
    if (scratch->pinned_result == NULL)
        JF_TRY(jf_cuda_check(alloc_pinned(&scratch->pinned_result, sizeof(pinned_results)),
                             "allocating pinned memory"));
    pinned_results *pinned = scratch->pinned_result;
    pinned->fault = pinned->arrival = 0;
    now->fault = &pinned->fault;
    now->arrival = can_signal_arrival(now) ? &pinned->arrival : NULL;
    JF_TRY(enqueue(now, scratch, bindings->sink_is_on_host ? pinned->results : bindings->sink));
    JF_TRY(await_results(now));
    JF_TRY(jf_report_fault(program, pinned->fault));
    if (bindings->sink_is_on_host)
        memcpy(bindings->sink, pinned->results,
               (size_t)now->plan->summary.output_count * program->result->size);
    return JF_OK;
}

jf_status jf_cuda_run(jf_device *device, jf_kernel_set *kernels, const jf_steps *plan,
                      const jf_bindings *bindings) {
    jf_cuda_device *gpu = (jf_cuda_device *)device;
    call now = {gpu, kernels, plan, bindings, .fault = bindings->fault};
    for (size_t number = 0; number < plan->count; number++)
        JF_TRY(jf_get_kernel(kernels, plan->items[number].variant, &now.loaded[number]));
    JF_TRY(jf_cuda_inspect_stream(gpu, bindings->stream, &now.is_capturing));
    if (bindings->workspace != NULL && bindings->workspace_size < plan->summary.workspace_size)
        return jf_refuse_argument("the workspace has %zu bytes, but this job needs %zu",
                                  bindings->workspace_size, plan->summary.workspace_size);
    const size_t size = bindings->workspace == NULL ? plan->summary.workspace_size : 0;
    if (now.is_capturing)
        kernels->is_in_graph = true;
    if (size == 0 && !bindings->waits)
        return enqueue(&now, NULL, bindings->sink);
    if (now.is_capturing)
        return jf_refuse_argument("a job on a stream that is being captured needs %s",
                                  bindings->waits
                                      ? "its output in device memory"
                                      : "a workspace, of the size that jf_prepare gives");

    jf_scratch *scratch = NULL;
    const jf_status acquired = jf_scratch_acquire(&gpu->scratch, bindings->stream, size, &scratch);
    if (acquired == JF_ERROR_MEMORY && jf_has_keys(&plan->problem))
        return jf_fail(acquired, "the table of %" PRId64 " groups does not fit: %s",
                       plan->summary.output_count, jf_last_error());
    JF_TRY(acquired);
    const jf_status status =
        bindings->waits ? enqueue_and_wait(&now, scratch) : enqueue(&now, scratch, bindings->sink);
    jf_scratch_release(&gpu->scratch, scratch, bindings->stream,
                       status == JF_OK && bindings->waits);
    return status;
}
