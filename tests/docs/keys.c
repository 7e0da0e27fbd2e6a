/* Gives the example of docs/keys.md what it takes for granted. */
#include <jitfold.h>
#include <stdio.h>

int main(void) {
    const float values[] = {1, 2, 4, 8};
    float sums[3] = {0};
    const jf_spec spec = {sizeof spec, .inputs = "f32 x", .op = "sum"};
    jf_job job = {sizeof job,
                  1,
                  &(int64_t){4},
                  &(jf_input){.data = values},
                  .input_count = 1,
                  .output = sums,
                  .output_size = sizeof sums};
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    if (jf_context_create(NULL, &context) != JF_OK ||
        jf_reducer_create(context, &spec, &reducer) != JF_OK)
        return 1;
#include "keys.md.h"
    printf("%g %g %g\n", sums[0], sums[1], sums[2]);
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
}
