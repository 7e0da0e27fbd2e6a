/* The gravitational pull on each of some bodies, from all of them. The job has the shape (bodies,
 * bodies): one input repeats along each row and the others down each column, so no pair is ever
 * stored. The forces have the same bits on every device, and so would a simulation that used
 * them. */
#include <math.h>

#include "example.h"

enum {
    BODIES = 4096
};

static const float SOFTENING = 1e-3F;

static double plain_pull(float (*at)[3], const float *masses, int body, int axis) {
    double pull = 0;
    for (int other = 0; other < BODIES; other++) {
        double square = SOFTENING;
        for (int k = 0; k < 3; k++)
            square += pow((double)at[other][k] - at[body][k], 2);
        pull += masses[other] * ((double)at[other][axis] - at[body][axis]) / pow(square, 1.5);
    }
    return pull;
}

int main(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 own[3], f32 other[3], f32 mass";
    spec.params = "f32 softening";
    spec.acc = "f32[3]";
    spec.map =
        "f32 gap[3], square = softening;"
        "for (int k = 0; k < 3; k++) { gap[k] = other[k] - own[k]; square += gap[k] * gap[k]; }"
        "const f32 pull = mass / (square * sqrt(square));"
        "for (int k = 0; k < 3; k++) r[k] = pull * gap[k];";
    spec.op = "sum";
    jf_context *context = NULL;
    jf_reducer *gravity = NULL;
    check(jf_context_create(NULL, &context));
    check(jf_reducer_create(context, &spec, &gravity));

    static float at[BODIES][3], masses[BODIES], pulls[BODIES][3];
    uint64_t state = 1;
    for (int body = 0; body < BODIES; body++) {
        masses[body] = random_float(&state) / BODIES;
        for (int k = 0; k < 3; k++)
            at[body][k] = random_float(&state);
    }
    const jf_input inputs[] = {{.data = at, (int64_t[]){sizeof *at, 0}},
                               {.data = at, (int64_t[]){0, sizeof *at}},
                               {.data = masses, (int64_t[]){0, sizeof *masses}}};
    const int64_t shape[] = {BODIES, BODIES};
    jf_job job = flat_job(inputs, shape, pulls, sizeof pulls);
    job.ndim = 2;
    job.input_count = 3;
    job.grouping = JF_GROUPING_AXES;
    job.axes = JF_AXIS(1);
    job.params = &SOFTENING;
    job.params_size = sizeof SOFTENING;
    check(jf_run(gravity, &job));

    double error = 0;
    for (int body = 0; body < BODIES; body += 97)
        error = fmax(error, fabs(pulls[body][body % 3] - plain_pull(at, masses, body, body % 3)));
    printf("body 0 is pulled by (%.4f, %.4f, %.4f); the largest error seen is %.1e\n", pulls[0][0],
           pulls[0][1], pulls[0][2], error);
    jf_reducer_destroy(gravity);
    jf_context_destroy(context);
    return !(error < 1e-5);
}
