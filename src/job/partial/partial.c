/* Partials. A new range and the neighbours that it touches go through one stack of subtrees on the
 * device, and what is left there replaces them. */
#include "job/partial/partial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "job/spans.h"
#include "job/stream/splitter.h"

#define refuse_partial(...) jf_fail(JF_ERROR_PARTIAL, __VA_ARGS__)

static jf_device *device_of(const jf_partial *partial) {
    return partial->reducer->context->device;
}

size_t jf_range_size(const jf_partial *partial, const jf_range *range) {
    return jf_subtree_count(range->first, range->end) * partial->reducer->program.acc_size;
}

void jf_ranges_free(jf_ranges *ranges) {
    for (size_t k = 0; k < ranges->count; k++)
        free(ranges->items[k].accs);
    free(ranges->items);
    *ranges = (jf_ranges){0};
}

static jf_status copy_range(const jf_partial *partial, const jf_range *range, jf_range *copy) {
    *copy = (jf_range){range->first, range->end, malloc(jf_range_size(partial, range))};
    if (copy->accs == NULL)
        return jf_out_of_memory();
    memcpy(copy->accs, range->accs, jf_range_size(partial, range));
    return JF_OK;
}

static jf_status copy_ranges(const jf_partial *partial, jf_ranges *copy) {
    *copy = (jf_ranges){calloc(partial->ranges.count + 1, sizeof *copy->items), 0};
    jf_status status = copy->items != NULL ? JF_OK : jf_out_of_memory();
    for (; status == JF_OK && copy->count < partial->ranges.count; copy->count++)
        status =
            copy_range(partial, &partial->ranges.items[copy->count], &copy->items[copy->count]);
    if (status != JF_OK)
        jf_ranges_free(copy);
    return status;
}

static jf_status start_request(const jf_partial *partial, const jf_job *job, jf_request *request) {
    JF_TRY(jf_request_read_shape(partial->reducer, job, request));
    request->pass.params = partial->params;
    return JF_OK;
}

/* ---- Joining ranges ---- */

/* `added` and the ranges that it touches, if any, are to become one at `place`. If it has no
 * accumulators, they come from the request's inputs. */
typedef struct splice {
    const jf_partial *partial;
    const jf_request *request;
    jf_range added;
    const jf_range *left, *right;
    size_t place;
} splice;

static jf_status find_neighbours(const jf_ranges *ranges, splice *plan) {
    const jf_range *added = &plan->added;
    size_t next = 0;
    for (size_t high = ranges->count; next < high;) {
        const size_t middle = next + (high - next) / 2;
        if (ranges->items[middle].end <= added->first)
            next = middle + 1;
        else
            high = middle;
    }
    const jf_range *right = next < ranges->count ? &ranges->items[next] : NULL;
    if (right != NULL && right->first < added->end)
        return refuse_partial(
            "the ranges overlap: the partial already holds positions %" PRId64 " to %" PRId64,
            JF_MAX(right->first, added->first), JF_MIN(right->end, added->end) - 1);
    plan->right = right != NULL && right->first == added->end ? right : NULL;
    plan->left =
        next > 0 && ranges->items[next - 1].end == added->first ? &ranges->items[next - 1] : NULL;
    plan->place = next - (plan->left != NULL);
    return JF_OK;
}

/* A kernel may leave anything between the fields. */
static void clear_padding(const jf_program *program, char *accs, size_t size) {
    bool is_used[JF_MAX_ACC_SIZE + 2 * sizeof(int64_t)] = {false};
    jf_leaf leaf;
    for (size_t number = 0; jf_program_leaf(program, number, &leaf); number++)
        memset(is_used + leaf.offset, true, jf_type_size(leaf.type));
    for (size_t at = 0; at < size; at++)
        if (!is_used[at % program->acc_size])
            accs[at] = 0;
}

static jf_status fold_together(const splice *plan, jf_splitter *splitter, const jf_range *joined) {
    jf_device *device = device_of(plan->partial);
    const jf_range *added = &plan->added;
    const size_t size = jf_range_size(plan->partial, joined);
    jf_subtrees stack = jf_splitter_stack(splitter, joined->first);
    if (plan->left != NULL)
        JF_TRY(jf_subtrees_push_stored(&stack, plan->left->accs, plan->left->end));
    JF_TRY(added->accs != NULL
               ? jf_subtrees_push_stored(&stack, added->accs, added->end)
               : jf_splitter_push(splitter, &stack, 0, added->end - added->first, added->first));
    if (plan->right != NULL)
        JF_TRY(jf_subtrees_push_stored(&stack, plan->right->accs, plan->right->end));
    JF_TRY(
        device->backend->copy(device, joined->accs, stack.rows, size, plan->request->job.stream));
    clear_padding(&plan->partial->reducer->program, joined->accs, size);
    return JF_OK;
}

/* Free `joined->accs` even if this fails. */
static jf_status join(const splice *plan, jf_range *joined) {
    if (plan->left == NULL && plan->right == NULL && plan->added.accs != NULL)
        return copy_range(plan->partial, &plan->added, joined);
    joined->first = plan->left != NULL ? plan->left->first : plan->added.first;
    joined->end = plan->right != NULL ? plan->right->end : plan->added.end;
    if ((joined->accs = malloc(jf_range_size(plan->partial, joined))) == NULL)
        return jf_out_of_memory();
    jf_splitter splitter;
    JF_TRY(jf_splitter_open(&splitter, plan->partial->reducer, plan->request, JF_MOST_SUBTREES));
    return jf_loader_close(&splitter.loader, fold_together(plan, &splitter, joined));
}

static jf_status insert(splice plan, jf_ranges *ranges) {
    jf_range *items = reallocarray(ranges->items, ranges->count + 1, sizeof *items);
    if (items == NULL)
        return jf_out_of_memory();
    ranges->items = items;
    jf_range joined = {0};
    JF_TRY(find_neighbours(ranges, &plan));
    const jf_status status = join(&plan, &joined);
    if (status != JF_OK) {
        free(joined.accs);
        return status;
    }
    const size_t after = plan.place + (plan.left != NULL) + (plan.right != NULL);
    for (size_t k = plan.place; k < after; k++)
        free(items[k].accs);
    memmove(&items[plan.place + 1], &items[after], (ranges->count - after) * sizeof *items);
    items[plan.place] = joined;
    ranges->count = plan.place + 1 + ranges->count - after;
    return JF_OK;
}

/* ---- The calls ---- */

static jf_status read_params(jf_partial *partial, const void *params, size_t params_size) {
    jf_device *device = device_of(partial);
    jf_request request = {.job = {.params = params, .params_size = params_size}};
    JF_TRY(device->backend->enter(device));
    const jf_status status = jf_request_read_params(partial->reducer, &request);
    device->backend->leave(device);
    JF_TRY(status);
    memcpy(partial->params, request.params, sizeof partial->params);
    return jf_identify(&partial->reducer->program, partial->params, &partial->identity);
}

/* Gives the caller `made`, on the heap. */
static jf_status publish(jf_partial *made, jf_partial **partial) {
    if ((*partial = malloc(sizeof **partial)) == NULL) {
        jf_ranges_free(&made->ranges);
        return jf_out_of_memory();
    }
    **partial = *made;
    made->reducer->references++;
    return JF_OK;
}

jf_status jf_partial_create(jf_reducer *reducer, const void *params, size_t params_size,
                            jf_partial **partial) {
    JF_REQUIRE(partial);
    *partial = NULL;
    JF_REQUIRE(reducer);
    jf_partial made = {.reducer = reducer};
    JF_TRY(read_params(&made, params, params_size));
    return publish(&made, partial);
}

jf_status jf_partial_copy(const jf_partial *partial, jf_partial **copy) {
    JF_REQUIRE(copy);
    *copy = NULL;
    JF_REQUIRE(partial);
    jf_partial made = *partial;
    JF_TRY(copy_ranges(partial, &made.ranges));
    return publish(&made, copy);
}

void jf_partial_destroy(jf_partial *partial) {
    if (partial == NULL)
        return;
    jf_ranges_free(&partial->ranges);
    jf_reducer_destroy(partial->reducer);
    free(partial);
}

const jf_reducer *jf_partial_reducer(const jf_partial *partial) {
    return partial != NULL ? partial->reducer : NULL;
}

static jf_status check_feed(const jf_request *request, int64_t first) {
    const jf_job *job = &request->job;
    if (job->grouping != JF_GROUPING_ALL)
        return jf_refuse_argument("a partial is of a whole array, so its job takes no grouping");
    if (job->strategy == JF_STRATEGY_ATOMIC)
        return jf_refuse_argument("a partial keeps the fixed order, so its job can't be atomic");
    if (job->params != NULL)
        return jf_refuse_argument("a partial takes its params in jf_partial_create, not in a job");
    if (job->init != NULL || job->output != NULL || job->write != NULL)
        return jf_refuse_argument(
            "a partial takes its init and output in jf_partial_finish, not in a job");
    if (first < 0 || first > JF_MOST_ELEMENTS - request->pass.length)
        return jf_refuse_argument(
            "the first position is %" PRId64 ", but positions run from 0 to 2^62 - 1", first);
    return JF_OK;
}

jf_status jf_partial_feed(jf_partial *partial, const jf_job *job, int64_t first) {
    JF_REQUIRE(partial);
    JF_REQUIRE(job);
    jf_device *device = device_of(partial);
    jf_request request;
    JF_TRY(start_request(partial, job, &request));
    JF_TRY(check_feed(&request, first));
    if (request.pass.length == 0)
        return JF_OK;
    const splice plan = {partial, &request, .added = {first, first + request.pass.length, NULL}};
    JF_TRY(device->backend->enter(device));
    jf_status status = jf_request_read_inputs(partial->reducer, &request);
    if (status == JF_OK)
        status = insert(plan, &partial->ranges);
    device->backend->leave(device);
    return status;
}

jf_status jf_check_identity(const jf_program *program, const jf_identity *own,
                            const jf_identity *other, const char *whose) {
    if (!jf_hash_equal(&other->spec, &own->spec))
        return refuse_partial("%s is of another spec, or other types, than %s%s", whose,
                              program->summary,
                              jf_record_has_untyped(&program->inputs)
                                  ? "; if jitfold 0.1 made it, declare the types in 'inputs'"
                                  : "");
    if (!jf_hash_equal(&other->params, &own->params))
        return refuse_partial("%s was made with other params", whose);
    return JF_OK;
}

/* The two lists go in order into a new one, so that each insertion is at its end, and a failure on
 * the way loses nothing. */
jf_status jf_partial_add(jf_partial *partial, const jf_ranges *added) {
    jf_device *device = device_of(partial);
    const jf_job job = {.struct_size = sizeof job, .ndim = 1, .shape = &(int64_t){0}};
    jf_request request;
    jf_ranges ranges = {0};
    JF_TRY(start_request(partial, &job, &request));
    JF_TRY(device->backend->enter(device));
    const jf_ranges *own = &partial->ranges;
    jf_status status = JF_OK;
    for (size_t owns = 0, others = 0;
         status == JF_OK && owns + others < own->count + added->count;) {
        const bool takes_own =
            others == added->count ||
            (owns < own->count && own->items[owns].first < added->items[others].first);
        const jf_range next = takes_own ? own->items[owns++] : added->items[others++];
        status = insert((splice){partial, &request, .added = next}, &ranges);
    }
    device->backend->leave(device);
    jf_ranges_free(status == JF_OK ? &partial->ranges : &ranges);
    if (status == JF_OK)
        partial->ranges = ranges;
    return status;
}

jf_status jf_partial_merge(jf_partial *partial, const jf_partial *other) {
    JF_REQUIRE(partial);
    JF_REQUIRE(other);
    JF_TRY(jf_check_identity(&partial->reducer->program, &partial->identity, &other->identity,
                             "the other partial"));
    return jf_partial_add(partial, &other->ranges);
}

static jf_status check_complete(const jf_ranges *ranges, int64_t count, jf_range *whole) {
    if (count < JF_ANY_COUNT)
        return jf_refuse_argument("the count is %" PRId64, count);
    const bool starts_at_zero = ranges->count > 0 && ranges->items[0].first == 0;
    const int64_t last_end = ranges->count > 0 ? ranges->items[ranges->count - 1].end : 0;
    *whole = starts_at_zero ? ranges->items[0] : (jf_range){0};
    if (count != JF_ANY_COUNT && last_end > count)
        return refuse_partial("the partial holds position %" PRId64 ", but the count is %" PRId64,
                              last_end - 1, count);
    const int64_t gap_end =
        ranges->count > starts_at_zero ? ranges->items[starts_at_zero].first : count;
    if (gap_end > whole->end)
        return refuse_partial("the partial has a gap: it lacks positions %" PRId64 " to %" PRId64,
                              whole->end, gap_end - 1);
    return JF_OK;
}

static jf_status finish_entered(const jf_partial *partial, jf_request *request,
                                const jf_range *whole) {
    jf_splitter splitter;
    JF_TRY(jf_request_read_output(partial->reducer, request));
    JF_TRY(jf_request_read_init(partial->reducer, request));
    JF_TRY(jf_splitter_open(&splitter, partial->reducer, request, JF_MOST_SUBTREES));
    jf_subtrees stack = jf_splitter_stack(&splitter, 0);
    const jf_status status = jf_subtrees_push_stored(&stack, whole->accs, whole->end);
    return jf_loader_close(&splitter.loader,
                           status == JF_OK ? jf_splitter_finish(&splitter, &stack) : status);
}

jf_status jf_partial_finish(const jf_partial *partial, int64_t count, const void *init,
                            size_t init_size, void *result, size_t result_size) {
    JF_REQUIRE(partial);
    jf_device *device = device_of(partial);
    jf_range whole;
    JF_TRY(check_complete(&partial->ranges, count, &whole));
    const jf_job job = {.struct_size = sizeof job,
                        .ndim = 1,
                        .shape = &whole.end,
                        .init = init,
                        .init_size = init_size,
                        .output = result,
                        .output_size = result_size};
    jf_request request;
    JF_TRY(start_request(partial, &job, &request));
    JF_TRY(device->backend->enter(device));
    const jf_status status = finish_entered(partial, &request, &whole);
    device->backend->leave(device);
    return status;
}
