/* Gives the example of docs/embedding.md what it takes for granted. */
#include <jitfold.h>
#include <stdio.h>

int main(void) {
    const float values[] = {1, 4, 2.25F, 2.75F};
    const int64_t count = 4;
    jf_context *context = NULL;
    if (jf_context_create(NULL, &context) != JF_OK)
        return 1;
#include "embedding.md.h"
    printf("%g at %lld\n", nearest.distance, (long long)nearest.at);
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);
}
