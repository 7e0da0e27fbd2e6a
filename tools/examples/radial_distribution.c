/* The radial distribution function of atoms in a periodic box, as one histogram. Strides of zero
 * make every pair from one array, and no distance is ever stored. The atoms form a simple cubic
 * lattice, so each has 6 neighbours at 1, 12 at the root of 2, 8 at the root of 3 and 6 at 2. */
#include <jitfold.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 12,
    ATOMS = SIDE * SIDE * SIDE,
    BINS = 7
};

static const double BIN_WIDTH = 0.3, PI = 3.141592653589793;
static float atoms[ATOMS][3];

static jf_status count_pairs(jf_context *context, int64_t *counts) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 p[3], f32 q[3]";
    spec.params = "f32 box, f32 reach";
    spec.key = "f32 squares = 0;"
               "for (int k = 0; k < 3; k++) {"
               "    const f32 gap = p[k] - q[k] - box * rint((p[k] - q[k]) / box);"
               "    squares += gap * gap;"
               "}"
               "r = squares > 0 ? bin_of(sqrt(squares), 0, reach, 7) : -1;";
    spec.map = "1"; /* or there would be a count for each component of p */
    spec.op = "count";

    const int64_t shape[] = {ATOMS, ATOMS};
    const int64_t down[] = {sizeof *atoms, 0}, across[] = {0, sizeof *atoms};
    const jf_input inputs[] = {{atoms, down, JF_TYPE_F32}, {atoms, across, JF_TYPE_F32}};
    const float params[] = {SIDE, (float)(BINS * BIN_WIDTH)};
    jf_job job = JF_JOB_INIT;
    job.ndim = 2;
    job.shape = shape;
    job.inputs = inputs;
    job.input_count = 2;
    job.params = params;
    job.params_size = sizeof params;
    job.group_count = BINS;
    job.output = counts;
    job.output_size = BINS * sizeof *counts;

    jf_reducer *reducer = NULL;
    jf_status status = jf_reducer_create(context, &spec, &reducer);
    if (status == JF_OK)
        status = jf_run(reducer, &job);
    jf_reducer_destroy(reducer);
    return status;
}

int main(void) {
    for (int k = 0; k < ATOMS; k++)
        for (int axis = 0, left = k; axis < 3; axis++, left /= SIDE)
            atoms[k][axis] = (float)(left % SIDE);

    int64_t counts[BINS];
    jf_context *context = NULL;
    jf_status status = jf_context_create(NULL, &context);
    if (status == JF_OK)
        status = count_pairs(context, counts);
    if (status != JF_OK)
        fprintf(stderr, "radial_distribution: %s\n", jf_last_error());
    jf_context_destroy(context);

    /* There is one atom in each unit of volume. */
    const int64_t neighbours[BINS] = {0, 0, 0, 6, 12, 8, 6};
    int right = 0;
    for (int bin = 0; bin < BINS && status == JF_OK; bin++) {
        const double low = bin * BIN_WIDTH, high = low + BIN_WIDTH;
        const double shell = 4 * PI / 3 * (high * high * high - low * low * low);
        printf("g(%.1f to %.1f) = %.3f\n", low, high, (double)counts[bin] / ATOMS / shell);
        right += counts[bin] == neighbours[bin] * ATOMS;
    }
    return right == BINS ? EXIT_SUCCESS : EXIT_FAILURE;
}
