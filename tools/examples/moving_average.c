/* An exponential moving average of each of 16 channels: level = (1 - rate) * level + rate * x.
 *
 * That looks serial. But each step maps the level before to the level after by a gain and an
 * offset, and two such maps make another. Joining maps is associative, so a scan can do it. */
#include <math.h>

#include "example.h"

enum {
    CHANNELS = 16
};

static double largest_error(const float *x, const float *levels, int64_t steps, double rate) {
    double plain[CHANNELS] = {0};
    double largest = 0;
    for (int64_t k = 0; k < steps * CHANNELS; k++) {
        plain[k % CHANNELS] += rate * (x[k] - plain[k % CHANNELS]);
        largest = fmax(largest, fabs(levels[k] - plain[k % CHANNELS]));
    }
    return largest;
}

int main(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 x";
    spec.params = "f32 rate";
    spec.acc = "f32 gain, f32 level";
    spec.map = "{1 - rate, rate * x}";
    spec.combine = "{a.gain * b.gain, a.level * b.gain + b.level}";
    spec.finish = "a.level";
    spec.out = "f32";
    jf_context *context = NULL;
    jf_reducer *average = NULL;
    check(jf_context_create(NULL, &context));
    check(jf_reducer_create(context, &spec, &average));

    const int64_t shape[] = {100000, CHANNELS};
    const int64_t count = shape[0] * CHANNELS;
    const float rate = 0.125F;
    float *x = allocate((size_t)count * sizeof *x);
    float *levels = allocate((size_t)count * sizeof *levels);
    uint64_t state = 1;
    for (int64_t k = 0; k < count; k++)
        x[k] = random_float(&state);

    const jf_input input = {.data = x};
    jf_job job = flat_job(&input, shape, levels, (size_t)count * sizeof *levels);
    job.ndim = 2;
    job.grouping = JF_GROUPING_AXES;
    job.axes = JF_AXIS(0);
    job.scan = JF_SCAN_INCLUSIVE;
    job.params = &rate;
    job.params_size = sizeof rate;
    check(jf_run(average, &job));
    const double error = largest_error(x, levels, shape[0], rate);
    printf("channel 0 ends at %.4f; a plain loop in f64 is never more than %.1e away\n",
           levels[count - CHANNELS], error);

    free(x);
    free(levels);
    jf_reducer_destroy(average);
    jf_context_destroy(context);
    return !(error < 1e-6);
}
