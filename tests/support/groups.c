#include "support/groups.h"

#include <errno.h>

#include "support/numbers.h"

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

const char *key_for_probe(const probe *spec) {
    return spec->key_range == 0
               ? NULL
               : format_text("((i64)y * 257 * (i %% 7 > 1) + j %% 3 + g) %% %lld - 1",
                             (long long)spec->key_range + 2);
}

jf_reducer *reducer_for_probe(const probe *spec) {
    const char *x = spec->components > 0 ? format_text("x[%zu]", spec->components - 1) : "x";
    const char *g = spec->hides_g ? "0" : "g";
    const char *each = format_text("for (u32 k = 0; k < %zu; k++)", spec->width);
    const char *words = format_text("u32 v[%zu]", spec->width);
    return reducer_for(
        SPEC(.inputs =
                 format_text("%s x%s%s", jf_type_name(spec->type),
                             spec->components > 0 ? format_text("[%zu]", spec->components) : "",
                             spec->has_y ? ", u8 y" : ""),
             .where = spec->has_where ? format_text("(u32)%s %% 3 != 0", x) : NULL,
             .key = key_for_probe(spec),
             .acc = format_text("%s%s", words, spec->is_padded ? ", u8 spare[300]" : ""),
             .map = format_text(
                 "%s r.v[k] = (u32)%s * (k + 1) + %s + (u32)(3 * %s + 5 * j + 7 * %s);", each, x,
                 spec->has_y && spec->key_range == 0 ? "y" : "0", spec->hides_i ? "0" : "i", g),
             .combine = format_text("%s %s r.v[k] = %s;", spec->is_padded ? "r = a;" : "", each,
                                    MIXED_TEXT(a.v[k], b.v[k])),
             .empty = format_text("%d", EMPTY_VALUE),
             .finish =
                 format_text("%s r.v[k] = a.v[k]; r.v[0] += (u32)(11 * n + 13 * %s);", each, g),
             .out = words));
}

void pack_inputs(grouped_job *job) {
    int64_t stride = 1;
    for (size_t axis = job->ndim; axis-- > 0; stride *= job->shape[axis])
        job->inputs[0].strides[axis] = job->inputs[1].strides[axis] = job->inputs[2].strides[axis] =
            stride;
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
    char *origin;         /* on the host */
    int64_t below, above; /* bytes around it */
    int64_t strides[JF_MAX_DIMS];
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
}

static char *bytes_of(const source *made) {
    return made->origin - made->below;
}

static jf_input put_source(const source *made, site where, jf_type type) {
    const char *data = put_at(where, bytes_of(made), (size_t)(made->below + made->above));
    return (jf_input){data != NULL ? data + made->below : NULL, made->strides, type};
}

static void make_keys(const grouped_job *job, uint64_t seed, source *made) {
    const size_t size = jf_type_size(job->number_type);
    make_source(job, &job->inputs[2], (int64_t)size, seed, made);
    for (char *at = bytes_of(made); at < made->origin + made->above; at += size) {
        const uint64_t bits = next_random(&seed);
        const int64_t key = (int)(bits % 100) < job->skew
                                ? job->group_count / 2
                                : (int64_t)((bits >> 8) % (uint64_t)(job->group_count + 2)) - 1;
        memcpy(at, &key, size);
    }
}

/* ---- The definition ---- */

typedef struct oracle {
    const probe *spec;
    const grouped_job *job;
    source sources[3]; /* the last is the offsets or the keys */
    char *written;
    size_t result_size;
    uint64_t reduced;
    int64_t length, columns, segments;
} oracle;

/* The bits of an input's last component, at an index along the reduced axes of a column. */
static uint64_t value_at(const oracle *truth, size_t input, int64_t index, int64_t column) {
    const source *from = &truth->sources[input];
    const size_t size =
        input == 1 ? 1 : jf_type_size(input == 0 ? truth->spec->type : truth->job->number_type);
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
    return value;
}

/* The caller frees them. */
static hashes *map_members(const probe *spec, const member *members, int64_t count, int64_t g) {
    const int64_t seen_g = spec->hides_g ? 0 : g;
    hashes *accs = calloc((size_t)count + 1, sizeof *accs);
    assert_non_null(accs);
    for (int64_t j = 0; j < count; j++) {
        const uint32_t x = (uint32_t)members[j].x, y = spec->key_range == 0 ? members[j].y : 0;
        const int64_t i = spec->hides_i ? 0 : members[j].i;
        accs[j].kept = !spec->has_where || x % 3 != 0;
        for (uint32_t k = 0; k < WIDEST; k++)
            accs[j].values[k] = x * (k + 1) + y + (uint32_t)(3 * i + 5 * j + 7 * seen_g);
    }
    return accs;
}

static void finish_hashes(const probe *spec, const hashes *folded, int64_t g, void *result) {
    hashes whole = {.kept = spec->has_init};
    for (size_t k = 0; k < WIDEST; k++)
        whole.values[k] = spec->has_init ? INIT_VALUE : EMPTY_VALUE;
    combine_hashes(&whole, folded);
    whole.values[0] += 11 * folded->kept + (spec->hides_g ? 0 : 13 * (uint32_t)g);
    memcpy(result, whole.values, spec->width * sizeof *whole.values);
}

static void expect_hashes(const probe *spec, const member *members, int64_t count, int64_t g,
                          void *result) {
    hashes *accs = map_members(spec, members, count, g);
    hashes folded = {0};
    if (count > 0)
        defined_fold(accs, sizeof *accs, count, combine_hashes, &folded);
    free(accs);
    finish_hashes(spec, &folded, g, result);
}

static member member_at(const oracle *truth, int64_t index, int64_t column) {
    return (member){value_at(truth, 0, index, column),
                    truth->spec->has_y ? (uint32_t)value_at(truth, 1, index, column) : 0, index};
}

static int64_t key_at(const oracle *truth, int64_t index, int64_t column) {
    const grouped_job *job = truth->job;
    const member own = member_at(truth, index, column);
    if (job->grouping == JF_GROUPING_GROUPS)
        return job->numbers[index];
    if (truth->spec->key_range != 0)
        return truth->spec->has_where && (uint32_t)own.x % 3 == 0
                   ? -1
                   : (own.y * 257 * (index % 7 > 1) + index % 3 + column) %
                             (truth->spec->key_range + 2) -
                         1;
    const uint64_t key = value_at(truth, 2, index, column);
    const bool is_signed = job->number_type >= JF_TYPE_I8 && job->number_type <= JF_TYPE_I64;
    if (is_signed && key >> (8 * jf_type_size(job->number_type) - 1) != 0)
        return -1;
    return job->number_type == JF_TYPE_BOOL ? key != 0 : (int64_t)key;
}

static bool has_keys(const grouped_job *job) {
    return job->grouping == JF_GROUPING_GROUPS || job->group_count != 0;
}

/* Links each position to the next of its key, from a head for each key after the positions. */
static void link_keys(const oracle *truth, int64_t column, int64_t *next) {
    memset(next + truth->length, 0xff, (size_t)truth->segments * sizeof *next);
    for (int64_t index = truth->length; index-- > 0;) {
        const int64_t key = key_at(truth, index, column);
        if (key < 0 || key >= truth->segments)
            continue;
        next[index] = next[truth->length + key];
        next[truth->length + key] = index;
    }
}

static int64_t list_members(const oracle *truth, int64_t segment, int64_t column,
                            const int64_t *next, member *members) {
    const grouped_job *job = truth->job;
    int64_t count = 0;
    if (has_keys(job)) {
        for (int64_t index = next[truth->length + segment]; index >= 0; index = next[index])
            members[count++] = member_at(truth, index, column);
        return count;
    }
    const int64_t every = job->grouping == JF_GROUPING_EVERY ? job->every : truth->length;
    const bool has_offsets = job->grouping == JF_GROUPING_OFFSETS;
    const int64_t start = has_offsets ? job->numbers[segment] : segment * every;
    const int64_t end = has_offsets ? job->numbers[segment + 1] : start + every;
    for (int64_t index = start; index < end && index < truth->length; index++)
        members[count++] = member_at(truth, index, column);
    return count;
}

static int64_t number_of_group(const oracle *truth, int64_t segment, int64_t column) {
    return truth->job->group_count != 0 ? column * truth->segments + segment
                                        : segment * truth->columns + column;
}

static size_t place_of_element(const oracle *truth, int64_t index, int64_t column) {
    int64_t place = 0, stride = 1;
    for (size_t axis = truth->job->ndim; axis-- > 0; stride *= truth->job->shape[axis]) {
        int64_t *rest = (truth->reduced >> axis & 1) != 0 ? &index : &column;
        place += *rest % truth->job->shape[axis] * stride;
        *rest /= truth->job->shape[axis];
    }
    return (size_t)place * truth->result_size;
}

static void expect_scan(const oracle *truth, member *members, int64_t count, int64_t segment,
                        int64_t column, char *wanted) {
    const int64_t g = number_of_group(truth, segment, column);
    const int64_t shift = truth->job->scan == JF_SCAN_EXCLUSIVE;
    for (int64_t k = 0; truth->job->reverses && k < count / 2; k++) {
        const member first = members[k];
        members[k] = members[count - 1 - k];
        members[count - 1 - k] = first;
    }
    hashes *accs = map_members(truth->spec, members, count, g);
    defined_scan(accs, sizeof *accs, count, combine_hashes);
    for (int64_t k = 0; k < count; k++)
        finish_hashes(truth->spec, k >= shift ? &accs[k - shift] : &(hashes){0}, g,
                      wanted + place_of_element(truth, members[k].i, column));
    free(accs);
}

static const char *describe_job(const oracle *truth, uint64_t seed) {
    return format_text("grouping %d, %lld segments of %lld rows, %lld columns, seed %llu",
                       truth->job->grouping, (long long)truth->segments, (long long)truth->length,
                       (long long)truth->columns, (unsigned long long)seed);
}

static void compare_scan(const oracle *truth, const char *got, uint64_t seed) {
    const size_t size = (size_t)(truth->length * truth->columns) * truth->result_size;
    int64_t *next = host_memory((size_t)(truth->length + truth->segments) * sizeof *next);
    member *members = host_memory((size_t)truth->length * sizeof *members);
    char *wanted = host_memory(size);
    for (size_t at = 0; at < size; at += truth->result_size)
        finish_hashes(truth->spec, &(hashes){0}, -1, wanted + at);
    for (int64_t column = 0; column < truth->columns; column++) {
        if (has_keys(truth->job))
            link_keys(truth, column, next);
        for (int64_t segment = 0; segment < truth->segments; segment++)
            expect_scan(truth, members, list_members(truth, segment, column, next, members),
                        segment, column, wanted);
    }
    for (size_t at = 0; at < size; at += truth->result_size)
        if (memcmp(wanted + at, got + at, truth->result_size) != 0)
            fail_msg("output %zu of a scan is wrong: %s, kind %d, reversed %d",
                     at / truth->result_size, describe_job(truth, seed), truth->job->scan,
                     truth->job->reverses);
}

static void compare_outputs(const oracle *truth, const jf_reducer *reducer, const char *got,
                            const char *kernel, uint64_t seed) {
    const grouped_job *job = truth->job;
    int64_t *next = host_memory((size_t)(truth->length + truth->segments) * sizeof *next);
    member *members = host_memory((size_t)truth->length * sizeof *members);
    char *wanted = host_memory(truth->result_size);
    for (int64_t column = 0; column < truth->columns; column++) {
        if (has_keys(job))
            link_keys(truth, column, next);
        for (int64_t segment = 0; segment < truth->segments; segment++) {
            const int64_t count = list_members(truth, segment, column, next, members);
            const int64_t g = number_of_group(truth, segment, column);
            memset(wanted, 0, truth->result_size);
            if (truth->spec->expect != NULL)
                truth->spec->expect(members, count, g, wanted);
            else
                expect_hashes(truth->spec, members, count, g, wanted);
            if (!are_same_results(reducer, wanted, got + (size_t)g * truth->result_size))
                fail_msg("output %lld, of %lld elements, is wrong: %s, kernel %s", (long long)g,
                         (long long)count, describe_job(truth, seed), kernel);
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
    truth->segments = job->group_count != 0               ? job->group_count
                      : job->grouping == JF_GROUPING_AXES ? 1
                      : job->grouping == JF_GROUPING_EVERY
                          ? (truth->length + job->every - 1) / job->every
                          : job->count;
}

static int read_source(void *user, size_t input, int64_t offset, size_t size, void *to) {
    const source *from =
        &((const oracle *)user)
             ->sources[input == JF_OFFSETS_INPUT || input == JF_KEYS_INPUT ? 2 : input];
    if (offset < -from->below || offset + (int64_t)size > from->above)
        return ERANGE;
    memcpy(to, from->origin + offset, size);
    return 0;
}

static int write_results(void *user, const void *results, size_t count) {
    oracle *truth = user;
    truth->written = mempcpy(truth->written, results, count * truth->result_size);
    return 0;
}

static int write_results_at(void *user, int64_t first, const void *results, size_t count) {
    const oracle *truth = user;
    memcpy(truth->written + (size_t)first * truth->result_size, results,
           count * truth->result_size);
    return 0;
}

static void set_grouping(oracle *truth, jf_job *job) {
    const grouped_job *from = truth->job;
    job->grouping = from->grouping;
    job->scan = from->scan;
    job->reverses = from->reverses;
    if (from->output_site == CALLBACK_SITE &&
        (from->scan != JF_SCAN_NONE || from->brings_workspace))
        job->write_at = write_results_at;
    else if (from->output_site == CALLBACK_SITE)
        job->write = write_results;
    job->axes = from->axes;
    job->every = from->every;
    job->group_count = from->group_count;
    job->skips_keys = from->group_count != 0;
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

static void make_inputs(oracle *truth, uint64_t seed, jf_input inputs[3]) {
    const probe *spec = truth->spec;
    const grouped_job *job = truth->job;
    const size_t x_size = jf_type_size(spec->type) * (spec->components > 0 ? spec->components : 1);
    source *x = &truth->sources[0];
    make_source(job, &job->inputs[0], (int64_t)x_size, seed, x);
    for (char *at = bytes_of(x); spec->cleared_bits != 0 && at < x->origin + x->above; at++)
        *at = (char)(*at & ~spec->cleared_bits);
    make_source(job, &job->inputs[1], 1, ~seed, &truth->sources[1]);
    for (size_t k = 0; k < 2; k++)
        inputs[k] = put_source(&truth->sources[k], job->inputs[k].where, JF_TYPE_NONE);
    if (job->group_count == 0 || spec->key_range != 0)
        return;
    make_keys(job, 3 * seed, &truth->sources[2]);
    inputs[2] = put_source(&truth->sources[2], job->inputs[2].where, job->number_type);
}

const char *check_grouped(jf_reducer *reducer, const probe *spec, const grouped_job *job,
                          uint64_t seed) {
    oracle truth = {
        .spec = spec, .job = job, .result_size = jf_reducer_size(reducer, JF_ROLE_RESULT)};
    jf_input inputs[3] = {0};
    measure(&truth);
    make_inputs(&truth, seed, inputs);
    uint32_t init[WIDEST];
    for (size_t k = 0; k < WIDEST; k++)
        init[k] = INIT_VALUE;

    const int64_t rows = job->scan != JF_SCAN_NONE ? truth.length : truth.segments;
    const size_t size = (size_t)(rows * truth.columns) * truth.result_size;
    char *got = memset(host_memory(size + GUARD_SIZE), 0xab, size + GUARD_SIZE);
    jf_job run =
        JOB(.ndim = job->ndim, .shape = job->shape, .inputs = inputs,
            .input_count = 1U + spec->has_y, .init = spec->has_init ? init : NULL,
            .init_size = spec->has_init * spec->width * sizeof *init,
            .output = put_at(job->output_site, got, size + GUARD_SIZE), .read = read_source,
            .user = &truth, .output_size = size, .block_size = spec->block_size,
            .keys = inputs[2].type != JF_TYPE_NONE ? &inputs[2] : NULL);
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
    if (jf_wait(context, NULL) != JF_OK)
        fail_msg("%s, kernel %s: %s", describe_job(&truth, seed), plan.kernel, jf_last_error());
    assert_ok(jf_copy(context, got, run.output,
                      run.output == NULL || run.output == got ? 0 : size + GUARD_SIZE));
    for (size_t at = size; at < size + GUARD_SIZE; at++)
        assert_int_equal((unsigned char)got[at], 0xab);
    if (job->scan != JF_SCAN_NONE)
        compare_scan(&truth, got, seed);
    else
        compare_outputs(&truth, reducer, got, plan.kernel, seed);
    return plan.kernel;
}
