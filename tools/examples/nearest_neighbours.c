/* For each of some queries, the nearest of many points and its squared distance. Strides of zero
 * pair every query with every point. For the k nearest, the operator would be bottom(k). */
#include "example.h"

enum {
    QUERIES = 1000,
    POINTS = 50000
};

typedef struct neighbour {
    float square;
    int64_t point;
} neighbour;

static int64_t plain_nearest(const float *query, float (*points)[2]) {
    neighbour best = {2, -1};
    for (int64_t k = 0; k < POINTS; k++) {
        const float across = query[0] - points[k][0], down = query[1] - points[k][1];
        if (across * across + down * down < best.square)
            best = (neighbour){across * across + down * down, k};
    }
    return best.point;
}

int main(void) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f32 q[2], f32 p[2]";
    spec.map = "(q[0] - p[0]) * (q[0] - p[0]) + (q[1] - p[1]) * (q[1] - p[1])";
    spec.op = "min, argmin";
    jf_context *context = NULL;
    jf_reducer *search = NULL;
    check(jf_context_create(NULL, &context));
    check(jf_reducer_create(context, &spec, &search));

    static float queries[QUERIES][2], points[POINTS][2];
    static neighbour nearest[QUERIES];
    uint64_t state = 1;
    for (int k = 0; k < 2 * QUERIES; k++)
        queries[k / 2][k % 2] = random_float(&state);
    for (int k = 0; k < 2 * POINTS; k++)
        points[k / 2][k % 2] = random_float(&state);
    const jf_input inputs[] = {{.data = queries, (int64_t[]){sizeof *queries, 0}},
                               {.data = points, (int64_t[]){0, sizeof *points}}};
    const int64_t shape[] = {QUERIES, POINTS};
    jf_job job = flat_job(inputs, shape, nearest, sizeof nearest);
    job.ndim = 2;
    job.input_count = 2;
    job.grouping = JF_GROUPING_AXES;
    job.axes = JF_AXIS(1);
    check(jf_run(search, &job));

    int wrong = 0;
    for (int query = 0; query < QUERIES; query++)
        wrong += nearest[query].point != plain_nearest(queries[query], points);
    printf("query 0 is nearest to point %lld, at a squared distance of %.2e; %d differ from a "
           "plain loop\n",
           (long long)nearest[0].point, nearest[0].square, wrong);
    jf_reducer_destroy(search);
    jf_context_destroy(context);
    return wrong != 0;
}
