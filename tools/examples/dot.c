/* A dot product in f32. Over 10^8 pairs a plain loop would stall at 2^24; a pairwise fold does
 * not. */
#include <math.h>

#include "example.h"

int main(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 x, f32 y";
    spec.map = "x * y";
    spec.op = "sum";
    jf_context *context = NULL;
    jf_reducer *dot = NULL;
    check(jf_context_create(NULL, &context));
    check(jf_reducer_create(context, &spec, &dot));

    const int64_t count = 100000000;
    float *x = allocate((size_t)count * sizeof *x);
    float *y = allocate((size_t)count * sizeof *y);
    const void *inputs[] = {x, y};
    float of_ones = 0, of_random = 0;
    for (int k = 0; k < 1024; k++)
        x[k] = y[k] = 1;
    check(jf_reduce(dot, inputs, 1024, &of_ones, sizeof of_ones));

    uint64_t state = 1;
    double exact = 0;
    for (int64_t k = 0; k < count; k++) {
        x[k] = random_float(&state);
        y[k] = random_float(&state);
        exact += (double)x[k] * y[k];
    }
    check(jf_reduce(dot, inputs, count, &of_random, sizeof of_random));
    const double error = fabs(of_random / exact - 1);
    printf("ones: %g\nrandom: %.1f, in f64 %.1f, relative error %.1e\n", of_ones, of_random, exact,
           error);

    free(x);
    free(y);
    jf_reducer_destroy(dot);
    jf_context_destroy(context);
    return !(of_ones == 1024 && error < 1e-6);
}
