#include "support/groups.h"

#include <errno.h>

enum {
    WIDEST = 26,
    EMPTY_VALUE = 9,
    INIT_VALUE = 5,
    GUARD_SIZE = 64
};

typedef struct hashes {
    uint32_t values[WIDEST];
    uint32_t kept;
} hashes;

static void combine_hashes(void *left, const void *right) {
    hashes *a = left;
    const hashes *b = right;
    for (size_t k = 0; b->kept > 0 && k < WIDEST; k++)
        a->values[k] = a->kept > 0 ? MIXED(a->values[k], b->values[k]) : b->values[k];
    a->kept += b->kept;
}

jf_reducer *reducer_for_probe(const probe *spec) {
    const char *x = spec->components > 0 ? format_text("x[%zu]", spec->components - 1) : "x";
    const char *g = spec->hides_g ? "0" : "g";
    const char *each = format_text("for (u32 k = 0; k < %zu; k++)", spec->width);
    return reducer_for(
        SPEC(.inputs =
                 format_text("%s x%s%s", jf_type_name(spec->type),
                             spec->components > 0 ? format_text("[%zu]", spec->components) : "",
                             spec->has_y ? ", u8 y" : ""),
             .where = spec->has_where ? format_text("(u32)%s %% 3 != 0", x) : NULL,
             .acc = format_text("u32 v[%zu]", spec->width),
             .map =
                 format_text("%s r.v[k] = (u32)%s * (k + 1) + %s + (u32)(3 * i + 5 * j + 7 * %s);",
                             each, x, spec->has_y ? "y" : "0", g),
             .combine = format_text("%s r.v[k] = %s;", each, MIXED_TEXT(a.v[k], b.v[k])),
             .empty = format_text("%d", EMPTY_VALUE),
             .finish = format_text("r = a; r.v[0] += (u32)(11 * n + 13 * %s);", g)));
}

void pack_inputs(grouped_job *job) {
    int64_t stride = 1;
    for (size_t axis = job->ndim; axis-- > 0; stride *= job->shape[axis])
        job->inputs[0].strides[axis] = job->inputs[1].strides[axis] = stride;
}

void *integers_as(jf_type type, const int64_t *values, int64_t count) {
    const size_t size = jf_type_size(type);
    char *stored = host_memory((size_t)count * size);
    for (int64_t k = 0; k < count; k++)
        memcpy(stored + (size_t)k * size, &values[k], size);
    return stored;
}

jf_groups *groups_for(const void *keys, jf_type type, int64_t count, int64_t group_count) {
    jf_groups *groups = NULL;
    assert_ok(jf_groups_create(context,
                               KEYS(.data = keys, .type = type, .count = count,
                                    .group_count = group_count, .skips_keys = 1),
                               &groups));
    return hold_groups(groups);
}

/* ---- The inputs ---- */

typedef struct source {
    const char *origin;   /* on the host */
    int64_t below, above; /* bytes around it */
    int64_t strides[JF_MAX_DIMS];
    jf_input input;
} source;

void *put_at(site where, void *bytes, size_t size) {
    return where == DEVICE_SITE     ? on_device(bytes, size)
           : where == PINNED_SITE   ? pinned_memory(bytes, size)
           : where == PAGEABLE_SITE ? bytes
                                    : NULL;
}

reach reach_of(const grouped_job *job, const placement *place) {
    reach found = {place->skipped, 1};
    for (size_t axis = 0; axis < job->ndim; axis++) {
        const int64_t far =
            place->strides[axis] * (job->shape[axis] > 0 ? job->shape[axis] - 1 : 0);
        *(far < 0 ? &found.below : &found.above) += llabs(far);
    }
    return found;
}

static void make_source(const grouped_job *job, const placement *place, int64_t size, uint64_t seed,
                        source *made) {
    const int64_t below = reach_of(job, place).below, above = reach_of(job, place).above;
    for (size_t axis = 0; axis < job->ndim; axis++)
        made->strides[axis] = place->strides[axis] * size;
    const size_t total = (size_t)((below + above) * size);
    char *bytes = host_memory(total);
    for (size_t at = 0; at < total; at++)
        bytes[at] = (char)next_random(&seed);
    made->origin = bytes + below * size;
    made->below = below * size;
    made->above = above * size;
    const char *data = put_at(place->where, bytes, total);
    made->input =
        (jf_input){data != NULL ? data + below * size : NULL, made->strides, JF_TYPE_NONE};
}

/* ---- The definition ---- */

typedef struct oracle {
    const probe *spec;
    const grouped_job *job;
    source sources[3]; /* the last is the offsets */
    char *written;
    uint64_t reduced;
    int64_t length, columns, segments;
} oracle;

/* The low 32 bits of an input's last component, at an index along the reduced axes of a column. */
static uint32_t value_at(const oracle *truth, size_t input, int64_t index, int64_t column) {
    const source *from = &truth->sources[input];
    const size_t size = input == 0 ? jf_type_size(truth->spec->type) : 1;
    const char *at = from->origin;
    for (size_t axis = truth->job->ndim; axis-- > 0;) {
        int64_t *rest = (truth->reduced >> axis & 1) != 0 ? &index : &column;
        at += *rest % truth->job->shape[axis] * from->strides[axis];
        *rest /= truth->job->shape[axis];
    }
    uint64_t value = 0;
    memcpy(&value,
           at +
               (input == 0 && truth->spec->components > 0 ? truth->spec->components - 1 : 0) * size,
           size);
    return (uint32_t)value;
}

static hashes defined_output(const oracle *truth, const int64_t *indices, int64_t count,
                             int64_t g) {
    const int64_t column = g % truth->columns;
    const int64_t seen_g = truth->spec->hides_g ? 0 : g;
    hashes *accs = calloc((size_t)count + 1, sizeof *accs);
    assert_non_null(accs);
    for (int64_t j = 0; j < count; j++) {
        const uint32_t x = value_at(truth, 0, indices[j], column);
        const uint32_t y = truth->spec->has_y ? value_at(truth, 1, indices[j], column) : 0;
        accs[j].kept = !truth->spec->has_where || x % 3 != 0;
        for (uint32_t k = 0; k < WIDEST; k++)
            accs[j].values[k] = x * (k + 1) + y + (uint32_t)(3 * indices[j] + 5 * j + 7 * seen_g);
    }
    hashes folded = {0};
    if (count > 0)
        defined_fold(accs, sizeof *accs, count, combine_hashes, &folded);
    free(accs);

    hashes result = {.kept = truth->spec->has_init};
    for (size_t k = 0; k < WIDEST; k++)
        result.values[k] = truth->spec->has_init ? INIT_VALUE : EMPTY_VALUE;
    combine_hashes(&result, &folded);
    result.values[0] += 11 * folded.kept + 13 * (uint32_t)seen_g;
    return result;
}

/* For keys, `next` links each row to the next of its key, from a head for each key after the rows.
 */
static int64_t list_members(const oracle *truth, int64_t segment, const int64_t *next,
                            int64_t *indices) {
    const grouped_job *job = truth->job;
    int64_t count = 0;
    if (job->grouping == JF_GROUPING_GROUPS) {
        for (int64_t row = next[truth->length + segment]; row >= 0; row = next[row])
            indices[count++] = row;
        return count;
    }
    const int64_t every = job->grouping == JF_GROUPING_EVERY ? job->every : truth->length;
    const bool has_offsets = job->grouping == JF_GROUPING_OFFSETS;
    const int64_t start = has_offsets ? job->numbers[segment] : segment * every;
    const int64_t end = has_offsets ? job->numbers[segment + 1] : start + every;
    for (int64_t row = start; row < end && row < truth->length; row++)
        indices[count++] = row;
    return count;
}

static int64_t *link_keys(const oracle *truth) {
    const size_t size = (size_t)(truth->length + truth->segments) * sizeof(int64_t);
    int64_t *next = memset(host_memory(size), 0xff, size);
    for (int64_t row = truth->length; truth->job->grouping == JF_GROUPING_GROUPS && row-- > 0;) {
        const int64_t key = truth->job->numbers[row];
        if (key < 0 || key >= truth->segments)
            continue;
        next[row] = next[truth->length + key];
        next[truth->length + key] = row;
    }
    return next;
}

static void compare_outputs(const oracle *truth, const uint32_t *got, const char *kernel,
                            uint64_t seed) {
    const size_t width = truth->spec->width;
    const int64_t *next = link_keys(truth);
    int64_t *indices = host_memory((size_t)truth->length * sizeof *indices);
    for (int64_t segment = 0; segment < truth->segments; segment++) {
        const int64_t count = list_members(truth, segment, next, indices);
        for (int64_t g = segment * truth->columns; g < (segment + 1) * truth->columns; g++) {
            const hashes wanted = defined_output(truth, indices, count, g);
            if (memcmp(wanted.values, got + (size_t)g * width, width * sizeof *got) != 0)
                fail_msg(
                    "output %lld, of %lld elements, is wrong: grouping %d, %lld segments of %lld "
                    "rows, %lld columns, kernel %s, seed %llu",
                    (long long)g, (long long)count, truth->job->grouping,
                    (long long)truth->segments, (long long)truth->length, (long long)truth->columns,
                    kernel, (unsigned long long)seed);
        }
    }
}

/* ---- The job ---- */

static void measure(oracle *truth) {
    const grouped_job *job = truth->job;
    truth->reduced = job->grouping == JF_GROUPING_AXES ? job->axes : 1;
    truth->length = truth->columns = 1;
    for (size_t axis = 0; axis < job->ndim; axis++)
        *((truth->reduced >> axis & 1) != 0 ? &truth->length : &truth->columns) *= job->shape[axis];
    truth->segments = job->grouping == JF_GROUPING_AXES ? 1
                      : job->grouping == JF_GROUPING_EVERY
                          ? (truth->length + job->every - 1) / job->every
                          : job->count;
}

static int read_source(void *user, size_t input, int64_t offset, size_t size, void *to) {
    const source *from = &((const oracle *)user)->sources[input == JF_OFFSETS_INPUT ? 2 : input];
    if (offset < -from->below || offset + (int64_t)size > from->above)
        return ERANGE;
    memcpy(to, from->origin + offset, size);
    return 0;
}

static int write_results(void *user, const void *results, size_t count) {
    oracle *truth = user;
    truth->written =
        mempcpy(truth->written, results, count * truth->spec->width * sizeof(uint32_t));
    return 0;
}

static void set_grouping(oracle *truth, jf_job *job) {
    const grouped_job *from = truth->job;
    job->grouping = from->grouping;
    job->axes = from->axes;
    job->every = from->every;
    if (from->grouping != JF_GROUPING_OFFSETS && from->grouping != JF_GROUPING_GROUPS)
        return;
    const int64_t count = from->grouping == JF_GROUPING_OFFSETS ? from->count + 1 : from->shape[0];
    const size_t size = (size_t)count * jf_type_size(from->number_type);
    char *stored = integers_as(from->number_type, from->numbers, count);
    const void *numbers = put_at(from->numbers_site, stored, size);
    truth->sources[2] = (source){stored, .above = (int64_t)size};
    if (from->grouping == JF_GROUPING_GROUPS) {
        job->groups =
            groups_for(numbers != NULL ? numbers : stored, from->number_type, count, from->count);
        return;
    }
    job->offsets = numbers;
    job->offset_type = from->number_type;
    job->segment_count = from->count;
}

const char *check_grouped(jf_reducer *reducer, const probe *spec, const grouped_job *job,
                          uint64_t seed) {
    oracle truth = {.spec = spec, .job = job};
    const size_t x_size = jf_type_size(spec->type) * (spec->components > 0 ? spec->components : 1);
    measure(&truth);
    make_source(job, &job->inputs[0], (int64_t)x_size, seed, &truth.sources[0]);
    make_source(job, &job->inputs[1], 1, ~seed, &truth.sources[1]);
    uint32_t init[WIDEST];
    for (size_t k = 0; k < WIDEST; k++)
        init[k] = INIT_VALUE;

    const size_t size = (size_t)(truth.segments * truth.columns) * spec->width * sizeof *init;
    char *got = memset(host_memory(size + GUARD_SIZE), 0xab, size + GUARD_SIZE);
    const jf_input inputs[] = {truth.sources[0].input, truth.sources[1].input};
    jf_job run =
        JOB(.ndim = job->ndim, .shape = job->shape, .inputs = inputs,
            .input_count = 1U + spec->has_y, .init = spec->has_init ? init : NULL,
            .init_size = spec->has_init * spec->width * sizeof *init,
            .output = put_at(job->output_site, got, size + GUARD_SIZE), .read = read_source,
            .write = job->output_site == CALLBACK_SITE ? write_results : NULL, .user = &truth,
            .output_size = size, .block_size = spec->block_size);
    jf_plan plan = JF_PLAN_INIT;
    truth.written = got;
    set_grouping(&truth, &run);
    assert_ok(jf_prepare(reducer, &run, &plan));
    if (job->brings_workspace) {
        run.workspace_size = plan.workspace_size;
        run.workspace =
            on_device(memset(host_memory(plan.workspace_size), 0xcd, plan.workspace_size),
                      plan.workspace_size);
    }
    const jf_stats prepared = stats_of(context);
    assert_ok(jf_run(reducer, &run));
    assert_int_equal(stats_of(context).misses + stats_of(context).disk_hits,
                     prepared.misses + prepared.disk_hits);
    assert_ok(jf_wait(context, NULL));
    assert_ok(jf_copy(context, got, run.output,
                      run.output == NULL || run.output == got ? 0 : size + GUARD_SIZE));
    for (size_t at = size; at < size + GUARD_SIZE; at++)
        assert_int_equal((unsigned char)got[at], 0xab);
    compare_outputs(&truth, (const uint32_t *)got, plan.kernel, seed);
    return plan.kernel;
}
