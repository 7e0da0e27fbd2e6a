/* Steps of k-means, each as one reduction: `key` finds a point's nearest centre, and `mean` gives
 * the new centres. They have the same bits on every device, so a clustering can be repeated. The
 * points lie evenly around known centres, which the steps must find. */
#include <jitfold.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CENTRES = 3,
    SIDE = 101, /* of a square of points */
    POINTS = CENTRES * SIDE * SIDE,
    STEPS = 4
};

static const float true_centres[CENTRES][2] = {{0, 0}, {10, 2}, {4, 9}};
static float points[POINTS][2];

static void make_points(void) {
    for (int k = 0; k < POINTS; k++) {
        const int steps[2] = {k / CENTRES % SIDE - SIDE / 2, k / CENTRES / SIDE - SIDE / 2};
        for (int axis = 0; axis < 2; axis++)
            points[k][axis] = true_centres[k % CENTRES][axis] + (float)steps[axis] / 32;
    }
}

/* The centres are params, so a new step compiles nothing. */
static jf_status create_step(jf_context *context, jf_reducer **reducer) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 point[2]";
    spec.params = "f32 centres[6]";
    spec.key = "f32 least = INFINITY;"
               "for (int k = 0; k < 3; k++) {"
               "    const f32 dx = point[0] - centres[2 * k], dy = point[1] - centres[2 * k + 1];"
               "    if (dx * dx + dy * dy < least) {"
               "        least = dx * dx + dy * dy;"
               "        r = k;"
               "    }"
               "}";
    spec.op = "mean";
    return jf_reducer_create(context, &spec, reducer);
}

static jf_status take_step(jf_reducer *reducer, const float *before, float *after) {
    const int64_t count = POINTS;
    const jf_input input = {points, NULL, JF_TYPE_F32};
    jf_job job = JF_JOB_INIT;
    job.ndim = 1;
    job.shape = &count;
    job.inputs = &input;
    job.input_count = 1;
    job.params = before;
    job.params_size = sizeof true_centres;
    job.group_count = CENTRES;
    job.output = after;
    job.output_size = sizeof true_centres;
    return jf_run(reducer, &job);
}

int main(void) {
    float centres[STEPS + 1][CENTRES * 2] = {{1, -3, 6, 0, 1, 2}};
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    make_points();
    jf_status status = jf_context_create(NULL, &context);
    if (status == JF_OK)
        status = create_step(context, &reducer);
    for (int step = 0; step < STEPS && status == JF_OK; step++)
        status = take_step(reducer, centres[step], centres[step + 1]);
    if (status != JF_OK)
        fprintf(stderr, "k_means: %s\n", jf_last_error());
    jf_reducer_destroy(reducer);
    jf_context_destroy(context);

    int found = 0;
    for (size_t k = 0; k < CENTRES && status == JF_OK; k++) {
        const float *centre = &centres[STEPS][2 * k];
        printf("centre %zu: %g, %g\n", k, (double)centre[0], (double)centre[1]);
        found += hypotf(centre[0] - true_centres[k][0], centre[1] - true_centres[k][1]) < 1e-4F;
    }
    return found == CENTRES ? EXIT_SUCCESS : EXIT_FAILURE;
}
