/* Gives the example of docs/scans.md what it takes for granted. */
#include <jitfold.h>
#include <stdio.h>

int main(void) {
    float values[] = {1, 2, 4, 8};
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    if (jf_context_create(NULL, &context) != JF_OK ||
        jf_reducer_create(context, &(jf_spec){sizeof(jf_spec), .inputs = "f32 x", .op = "sum"},
                          &reducer) != JF_OK)
        return 1;
    jf_job job = {sizeof job,
                  1,
                  &(int64_t){4},
                  &(jf_input){.data = values},
                  1,
                  .output = values,
                  .output_size = sizeof values};
#include "scans.md.h"
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
}
