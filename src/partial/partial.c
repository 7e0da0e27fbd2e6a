/* A new range and the neighbours that it touches go through one stack of subtrees on the device,
 * and what is left there replaces them. */
#include "partial/partial.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "run/chunker.h"

#define refuse_partial(...) jf_fail(JF_ERROR_PARTIAL, __VA_ARGS__)

static jf_device *device_of(const jf_partial *partial) {
    return partial->kernels->store->loader.device;
}

size_t jf_range_size(const jf_partial *partial, const jf_range *range) {
    return jf_subtree_count(range->first, range->end) * partial->kernels->program->acc_size;
}

void jf_ranges_free(jf_ranges *ranges) {
    for (size_t k = 0; k < ranges->count; k++)
        free(ranges->items[k].accs);
    free(ranges->items);
    *ranges = (jf_ranges){0};
}

/* A range is never empty, so it has a subtree. */
static void *allocate_accs(const jf_partial *partial, const jf_range *range) {
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
    return malloc(jf_range_size(partial, range));
}

static jf_status copy_range(const jf_partial *partial, const jf_range *range, jf_range *copy) {
    *copy = (jf_range){range->first, range->end, allocate_accs(partial, range)};
    if (copy->accs == NULL)
        return jf_out_of_memory();
    memcpy(copy->accs, range->accs, jf_range_size(partial, range));
    return JF_OK;
}

jf_status jf_copy_ranges(const jf_partial *partial, jf_ranges *copy) {
    *copy = (jf_ranges){calloc(partial->ranges.count + 1, sizeof *copy->items), 0};
    jf_status status = copy->items != NULL ? JF_OK : jf_out_of_memory();
    for (; status == JF_OK && copy->count < partial->ranges.count; copy->count++)
        status =
            copy_range(partial, &partial->ranges.items[copy->count], &copy->items[copy->count]);
    if (status != JF_OK)
        jf_ranges_free(copy);
    return status;
}

/* ---- Joining ranges ---- */

/* `added` and the ranges that it touches, if any, are to become one at `place`. If it has no
 * accumulators, they come from the task's inputs. */
typedef struct splice {
    const jf_partial *partial;
    const jf_task *task;
    jf_range added;
    const jf_range *left, *right;
    size_t place;
} splice;

static jf_status find_neighbours(const jf_ranges *ranges, splice *change) {
    const jf_range *added = &change->added;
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
    change->right = right != NULL && right->first == added->end ? right : NULL;
    change->left =
        next > 0 && ranges->items[next - 1].end == added->first ? &ranges->items[next - 1] : NULL;
    change->place = next - (change->left != NULL);
    return JF_OK;
}

/* A kernel may leave anything between the fields, which come in the order of their offsets. */
static void clear_padding(const jf_program *program, char *accs, size_t size) {
    jf_leaf leaf;
    for (size_t number = 0, end = 0; end < program->acc_size; number++) {
        const bool is_field = jf_program_leaf(program, number, &leaf);
        const size_t next = is_field ? leaf.offset : program->acc_size;
        for (size_t at = 0; at < size && next > end; at += program->acc_size)
            memset(accs + at + end, 0, next - end);
        end = is_field ? next + jf_type_size(leaf.type) : next;
    }
}

static jf_status fold_together(const splice *change, jf_chunker *chunker, const jf_range *joined) {
    jf_device *device = device_of(change->partial);
    const jf_range *added = &change->added;
    const size_t size = jf_range_size(change->partial, joined);
    jf_stack stack = jf_transfer_stack(&chunker->transfer, 1, joined->first);
    if (change->left != NULL)
        JF_TRY(jf_stack_push_stored(&stack, change->left->accs, change->left->end));
    JF_TRY(added->accs != NULL
               ? jf_stack_push_stored(&stack, added->accs, added->end)
               : jf_chunker_push(chunker, &stack, 0, added->end - added->first, added->first));
    if (change->right != NULL)
        JF_TRY(jf_stack_push_stored(&stack, change->right->accs, change->right->end));
    JF_TRY(device->backend->copy(device, joined->accs, stack.rows, size,
                                 change->task->bindings.stream));
    clear_padding(change->partial->kernels->program, joined->accs, size);
    return JF_OK;
}

/* Free `joined->accs` even if this fails. */
static jf_status join(const splice *change, jf_range *joined) {
    if (change->left == NULL && change->right == NULL && change->added.accs != NULL)
        return copy_range(change->partial, &change->added, joined);
    joined->first = change->left != NULL ? change->left->first : change->added.first;
    joined->end = change->right != NULL ? change->right->end : change->added.end;
    if ((joined->accs = allocate_accs(change->partial, joined)) == NULL)
        return jf_out_of_memory();
    jf_chunker chunker;
    JF_TRY(jf_chunker_open(&chunker, change->task, JF_MOST_SUBTREES));
    return jf_transfer_close(&chunker.transfer, fold_together(change, &chunker, joined));
}

static jf_status insert(splice change, jf_ranges *ranges) {
    jf_range *items = reallocarray(ranges->items, ranges->count + 1, sizeof *items);
    if (items == NULL)
        return jf_out_of_memory();
    ranges->items = items;
    jf_range joined = {0};
    JF_TRY(find_neighbours(ranges, &change));
    const jf_status status = join(&change, &joined);
    if (status != JF_OK) {
        free(joined.accs);
        return status;
    }
    const size_t after = change.place + (change.left != NULL) + (change.right != NULL);
    for (size_t k = change.place; k < after; k++)
        free(items[k].accs);
    memmove(&items[change.place + 1], &items[after], (ranges->count - after) * sizeof *items);
    items[change.place] = joined;
    ranges->count = change.place + 1 + ranges->count - after;
    return JF_OK;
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

jf_task jf_task_of_stored(const jf_partial *partial, int64_t length) {
    jf_task task = {.kernels = partial->kernels, .bindings.params = partial->params};
    jf_problem_of_accumulators(0, 1, length, &task.problem);
    return task;
}

jf_status jf_partial_fold(jf_partial *partial, const jf_task *task, int64_t first) {
    const jf_range added = {first, first + task->problem.cut.length, NULL};
    return insert((splice){partial, task, .added = added}, &partial->ranges);
}

/* The two lists go in order into a new one, so that each insertion is at its end, and a failure on
 * the way loses nothing. */
jf_status jf_partial_add(jf_partial *partial, const jf_ranges *added) {
    jf_device *device = device_of(partial);
    const jf_task task = jf_task_of_stored(partial, 0);
    const jf_ranges *own = &partial->ranges;
    jf_ranges ranges = {0};
    JF_TRY(device->backend->enter(device));
    jf_status status = JF_OK;
    for (size_t owns = 0, others = 0;
         status == JF_OK && owns + others < own->count + added->count;) {
        const bool takes_own =
            others == added->count ||
            (owns < own->count && own->items[owns].first < added->items[others].first);
        const jf_range next = takes_own ? own->items[owns++] : added->items[others++];
        status = insert((splice){partial, &task, .added = next}, &ranges);
    }
    device->backend->leave(device);
    jf_ranges_free(status == JF_OK ? &partial->ranges : &ranges);
    if (status == JF_OK)
        partial->ranges = ranges;
    return status;
}

/* ---- Finishing ---- */

jf_status jf_find_whole_range(const jf_ranges *ranges, int64_t count, jf_range *whole) {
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

jf_status jf_finish_range(const jf_task *task, const jf_range *whole) {
    const jf_room room = {.results = 1,
                          .stack_size = JF_MOST_SUBTREES * task->kernels->program->acc_size};
    jf_transfer transfer;
    JF_TRY(jf_transfer_open(&transfer, task, &room));
    jf_stack stack = jf_transfer_stack(&transfer, 1, 0);
    const jf_status status = jf_stack_push_stored(&stack, whole->accs, whole->end);
    return jf_transfer_close(&transfer,
                             status == JF_OK ? jf_transfer_finish(&transfer, &stack) : status);
}
