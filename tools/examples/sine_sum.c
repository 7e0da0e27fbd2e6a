/* Sums 2^27 sines from host memory, with a share for every GPU and for the CPU at once. */
#include <math.h>
#include <pthread.h>

#include "example.h"

typedef struct share {
    jf_device_info device;
    const double *values;
    int64_t first, count;
    jf_partial *partial;
    pthread_t thread;
} share;

static void *fold_share(void *opaque) {
    share *own = opaque;
    jf_options options = JF_OPTIONS_INIT;
    options.device = own->device.id;
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = "f64 x";
    spec.op = "sum";
    jf_context *context = NULL;
    jf_reducer *reducer = NULL;
    check(jf_context_create(&options, &context));
    check(jf_reducer_create(context, &spec, &reducer));
    check(jf_partial_create(reducer, NULL, 0, &own->partial));
    jf_reducer_destroy(reducer); /* the partial keeps both alive */
    jf_context_destroy(context);

    const jf_input input = {.data = own->values + own->first};
    const jf_job job = flat_job(&input, &own->count, NULL, 0);
    check(jf_partial_feed(own->partial, &job, own->first));
    return NULL;
}

int main(void) {
    const int64_t count = INT64_C(1) << 27;
    double *values = allocate((size_t)count * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = sin((double)k);

    const int64_t devices = (int64_t)jf_device_count();
    share *shares = allocate((size_t)devices * sizeof *shares);
    for (int64_t k = 0; k < devices; k++) {
        const int64_t first = count * k / devices;
        shares[k] = (share){JF_DEVICE_INFO_INIT, values, first, count * (k + 1) / devices - first,
                            .partial = NULL};
        check(jf_device_describe((size_t)k, &shares[k].device));
        if (pthread_create(&shares[k].thread, NULL, fold_share, &shares[k]) != 0)
            check(jf_set_last_error(JF_ERROR_MEMORY, "can't start a thread"));
    }
    for (int64_t k = 0; k < devices; k++) {
        pthread_join(shares[k].thread, NULL);
        printf("%s took %lld\n", shares[k].device.id, (long long)shares[k].count);
        if (k > 0)
            check(jf_partial_merge(shares[0].partial, shares[k].partial));
    }

    double sum = 0;
    const double n = (double)count;
    const double exact = sin(n / 2) * sin((n - 1) / 2) / sin(0.5);
    check(jf_partial_finish(shares[0].partial, count, NULL, 0, &sum, sizeof sum));
    printf("sum %.12f, by formula %.12f\n", sum, exact);
    for (int64_t k = 0; k < devices; k++)
        jf_partial_destroy(shares[k].partial);
    free(shares);
    free(values);
    return !(fabs(sum - exact) < 1e-4);
}
