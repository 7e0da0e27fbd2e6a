/* jitfold reduce and jitfold scan: each goes through files, or the index alone, and writes the
 * results. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "feeding.h"
#include "params.h"

enum {
    /* For all the devices together; see jf_options. */
    PIECE_BYTES = 32 << 20
};

/* Past this, a fold of the index alone is long enough to show its progress. */
static const int64_t LONG_COUNT = INT64_C(1) << 33;

static void log_line(void *user, const char *line) {
    (void)user;
    say("%s", line);
}

static outcome check_operands(const options *parsed) {
    if (parsed->operand_count == 0 && parsed->count < 0)
        return misuse("name a file to fold, or '-' for standard input, or give --count N");
    if (parsed->operand_count > 0 && parsed->count >= 0)
        return misuse("--count folds over the index alone, so it takes no file such as '%s'",
                      parsed->operands[0]);
    if (parsed->count > INT64_C(1) << 62) /* the library would see it only chunk by chunk */
        return misuse("--count %" PRId64 " is past the limit of 2^62 elements", parsed->count);
    if (parsed->operand_count > JF_MAX_INPUTS)
        return misuse("%zu files are past the limit of %d inputs", parsed->operand_count,
                      JF_MAX_INPUTS);
    size_t pipes = 0;
    for (size_t k = 0; k < parsed->operand_count; k++)
        pipes += strcmp(parsed->operands[k], "-") == 0;
    return pipes > 1 ? misuse("standard input can be read only once") : SUCCEEDED;
}

static outcome open_devices(options *parsed, reduction *work) {
    const char *list = device_list(parsed);
    size_t count = 1;
    for (const char *at = list; *at != '\0'; at++)
        count += *at == ',';
    if (count > MOST_DEVICES)
        return misuse("%zu devices are past the limit of %d", count, MOST_DEVICES);
    if (count > 1 && parsed->scans)
        return misuse("a scan goes through its input in order, so it runs on one device");
    if (count > 1 && parsed->strategy == JF_STRATEGY_ATOMIC)
        return misuse("--strategy atomic is for one device, but there are several");
    for (size_t k = 0; count > 1 && k < parsed->params.count; k++)
        if (strcmp(strchr(parsed->params.values[k], '='), "=-") == 0)
            return misuse("each device reads a param's file, so it can't be standard input");

    jf_options own = parsed->context;
    device_item name;
    own.log = parsed->is_verbose ? log_line : NULL;
    own.piece_size = PIECE_BYTES / count;
    work->sharers = count;
    for (; work->device_count < count; work->device_count++) {
        if (count > 1) {
            TRY(take_device(&list, name));
            own.device = name;
        }
        TRY(checked(jf_context_create(&own, &work->devices[work->device_count].context)));
    }
    return SUCCEEDED;
}

static outcome create_reducers(const options *parsed, reduction *work) {
    for (device *each = work->devices; each < work->devices + work->device_count; each++) {
        const jf_status status = create_reducer(each->context, parsed, &each->reducer);
        if (status != JF_OK && parsed->spec.inputs == work->files.names &&
            strncmp(jf_last_error(), "inputs:", strlen("inputs:")) == 0)
            return fail(
                "%s\nA column whose name can't be an input's goes between backticks, as in `long`",
                jf_last_error());
        TRY(checked(status));
        TRY(bind_params(each->context, each->reducer, parsed, NULL, &each->params));
    }
    return SUCCEEDED;
}

/* Leaving an empty row out moves those below it, which only some jobs can tell. */
static outcome check_empty_rows(const options *parsed, const reduction *work) {
    const bool places_matter =
        parsed->scans || parsed->operand_count > 1 || parsed->every > 0 ||
        parsed->offsets != NULL || parsed->keys != NULL ||
        (parsed->axes != NULL && strcmp(parsed->axes, "0") != 0) ||
        (jf_reducer_traits(work->devices[0].reducer) & JF_TRAIT_SEES_PLACE) != 0;
    for (const table *each = work->files.tables;
         places_matter && each < work->files.tables + work->files.table_count; each++)
        if (each->doubtful_line > 0)
            return fail("%s:%" PRId64 ": this empty row may be one of missing values, or a gap: "
                        "give --empty-rows keep or --empty-rows skip",
                        each->source.name, each->doubtful_line);
    return SUCCEEDED;
}

static void describe_job(const options *parsed, reduction *work) {
    const inputs *files = &work->files;
    for (size_t k = 0; k < files->count; k++)
        work->views[k] = (jf_input){NULL, files->arrays[k].strides, files->arrays[k].type};
    work->job = (jf_job){.struct_size = sizeof work->job,
                         .ndim = files->count > 0 ? files->arrays[0].ndim : 1,
                         .shape = files->count > 0 ? files->arrays[0].shape : &parsed->count,
                         .inputs = work->views,
                         .input_count = files->count,
                         .params = &work->devices[0].params,
                         .params_size = jf_reducer_size(work->devices[0].reducer, JF_ROLE_PARAMS),
                         .block_size = parsed->build.block_size,
                         .strategy = parsed->strategy,
                         .reverses = parsed->is_reversed};
    if (parsed->scans)
        work->job.scan = parsed->is_exclusive ? JF_SCAN_EXCLUSIVE : JF_SCAN_INCLUSIVE;
}

static outcome bind_init(const options *parsed, reduction *work) {
    const jf_reducer *reducer = work->devices[0].reducer;
    const size_t fields = jf_reducer_field_count(reducer, JF_ROLE_INIT);
    if (parsed->init == NULL)
        return SUCCEEDED;
    if (fields == 0)
        return fail("this reducer takes no init, since an operator of its 'op' keeps a private "
                    "accumulator");
    work->job.init = &work->init;
    work->job.init_size = jf_reducer_size(reducer, JF_ROLE_INIT);
    return parse_fields("--init", parsed->init, reducer, JF_ROLE_INIT, 0, fields, &work->init);
}

/* Prepares first, so that the time is the fold's and not the compiler's. Where some kernel can't be
 * had, the fold itself may not need it. */
static outcome fold_verbosely(reduction *work, outcome (*fold)(reduction *)) {
    jf_job packed = work->job;
    packed.inputs = packed.keys = NULL;
    for (size_t k = 0; k < work->device_count && !work->groups.is_sorted_in_blocks; k++) {
        const jf_status status = jf_prepare(work->devices[k].reducer, &packed, NULL);
        TRY(status == JF_ERROR_NO_COMPILER ? SUCCEEDED : checked(status));
    }
    const double start = seconds_now();
    TRY(fold(work));
    const double seconds = seconds_now() - start;

    double bytes = 0;
    for (size_t k = 0; k < work->files.table_count; k++) {
        const array *whole = &work->files.tables[k].arrays[0];
        bytes += (double)array_count(whole) * (double)whole->record_size;
    }
    for (size_t k = 0; work->sharers > 1 && k < work->sharers; k++) {
        jf_device_info info = JF_DEVICE_INFO_INIT;
        TRY(checked(jf_context_device(work->devices[k].context, &info)));
        say("%s folded %" PRId64 " elements", info.id, work->folded[k]);
    }
    say("%s %s in %.3f ms: %.2f GB/s, reading and writing included",
        work->job.scan != JF_SCAN_NONE ? "scanned" : "folded", describe_size((uint64_t)bytes).text,
        1e3 * seconds, bytes / seconds / 1e9);
    return SUCCEEDED;
}

/* A scan's JSON and .npy outputs need the input's shape before the first result. */
static bool may_go_in_chunks(const options *parsed) {
    if (parsed->scans && (parsed->is_reversed || parsed->wants_json || parsed->output != NULL))
        return false;
    return !has_grouping(parsed) && parsed->strategy != JF_STRATEGY_ATOMIC;
}

static outcome reduce(options *parsed, reduction *work) {
    TRY(take_operator(parsed));
    TRY(check_operands(parsed));
    TRY(check_grouping_flags(parsed));
    TRY(open_devices(parsed, work));
    parsed->files.needs_shape =
        has_grouping(parsed) || (parsed->scans && (parsed->wants_json || parsed->output != NULL));
    TRY(open_inputs(work->devices[0].context, parsed, &work->files));
    TRY(create_reducers(parsed, work));
    TRY(check_empty_rows(parsed, work));

    const bool may_chunk = may_go_in_chunks(parsed);
    TRY(bind_inputs(work->devices[0].reducer, may_chunk, &work->files));
    const bool chunks = has_pipes(&work->files) || (may_chunk && parsed->count > LONG_COUNT);
    if (chunks)
        flatten_inputs(&work->files);
    describe_job(parsed, work);
    TRY(bind_init(parsed, work));
    TRY(bind_grouping(work->devices[0].context, parsed, work->files.tables, &work->groups,
                      &work->job));
    TRY(output_open(parsed, work->devices[0].reducer,
                    parsed->scans ? NULL : work->files.tables->labels, work->groups.ndim,
                    work->groups.shape, &work->results));
    outcome (*fold)(reduction *) = chunks                             ? fold_in_chunks
                                   : work->groups.is_sorted_in_blocks ? fold_in_blocks
                                                                      : fold_at_once;
    return parsed->is_verbose ? fold_verbosely(work, fold) : fold(work);
}

outcome run_reduce(options *parsed) {
    reduction work = {.lock = PTHREAD_MUTEX_INITIALIZER};
    const outcome result = output_close(&work.results, reduce(parsed, &work));
    parsed->spec = (jf_spec)JF_SPEC_INIT;
    release_grouping(&work.groups);
    close_inputs(&work.files);
    for (device *each = work.devices; each < work.devices + work.device_count; each++) {
        release_params(each->context, each->reducer, &each->params);
        jf_reducer_destroy(each->reducer);
        jf_context_destroy(each->context);
    }
    return result;
}

outcome run_scan(options *parsed) {
    parsed->scans = true;
    return run_reduce(parsed);
}
