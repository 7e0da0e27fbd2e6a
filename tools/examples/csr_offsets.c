/* Turns the count of entries in each row of a sparse matrix into the offsets of its rows, in place
 * and on the device. With one spare count at the end, an exclusive scan also gives the total. */
#include "example.h"

int main(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "i64 count";
    spec.op = "sum";
    jf_context *context = NULL;
    jf_reducer *sum = NULL;
    check(jf_context_create(NULL, &context));
    check(jf_reducer_create(context, &spec, &sum));

    const int64_t rows = 1000000, length = rows + 1;
    const size_t size = (size_t)length * sizeof(int64_t);
    int64_t *counts = allocate(size);
    int64_t *offsets = allocate(size);
    uint64_t state = 1;
    for (int64_t row = 0; row < length; row++)
        counts[row] = row < rows ? (int64_t)(20 * random_float(&state)) : 0;

    void *numbers = NULL;
    check(jf_alloc(context, size, &numbers));
    check(jf_copy(context, numbers, counts, size));
    const jf_input input = {.data = numbers};
    jf_job job = flat_job(&input, &length, numbers, size);
    job.scan = JF_SCAN_EXCLUSIVE;
    check(jf_run(sum, &job));
    check(jf_copy(context, offsets, numbers, size));

    int is_right = offsets[0] == 0;
    for (int64_t row = 0; row < rows; row++)
        is_right &= offsets[row + 1] - offsets[row] == counts[row];
    printf("%lld rows have %lld entries; row 3 starts at %lld\n", (long long)rows,
           (long long)offsets[rows], (long long)offsets[3]);

    check(jf_free(context, numbers));
    free(counts);
    free(offsets);
    jf_reducer_destroy(sum);
    jf_context_destroy(context);
    return !is_right;
}
