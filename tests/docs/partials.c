/* Gives the example of docs/partials.md what it takes for granted. The operator joins digits, so
 * the result shows their order. */
#include <jitfold.h>
#include <stdio.h>

int main(void) {
    const int32_t digits[] = {1, 2, 3, 4};
    const int64_t count = 4, half = count / 2;
    const jf_spec spec = {sizeof spec, .inputs = "i32 x", .combine = "a * (b < 10 ? 10 : 100) + b"};
    const jf_job first_half = {sizeof first_half, 1, &half, &(jf_input){.data = digits},
                               .input_count = 1};
    jf_job second_half = first_half;
    second_half.inputs = &(jf_input){.data = digits + half};
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    int32_t result = 0;
    if (jf_context_create(NULL, &context) != JF_OK ||
        jf_reducer_create(context, &spec, &reducer) != JF_OK)
        return 1;
#include "partials.md.h"
    printf("%d\n", result);
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
}
