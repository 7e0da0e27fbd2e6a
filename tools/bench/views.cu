// Folds of views that are transposed, short, or narrow. Their bits are checked against the CPU back
// end's, which the tests hold to the recursive definition.
#include <cublas_v2.h>

#include "segments.cuh"

namespace {

struct View {
    const RandomArray<float> *values; // its bytes, whatever its type
    std::vector<int64_t> strides;
};

// Races a job whose grouping is set, and whose results are f32. Only fast_exp needs a tolerance.
timing race(const jf_spec &spec, jf_job job, const std::vector<int64_t> &shape,
            const std::vector<View> &views, size_t outputs, const Call &rival,
            const void *host_offsets = nullptr, double tolerance = 0) {
    const DeviceArray<float> results(outputs);
    std::vector<jf_input> inputs;
    for (const View &view : views)
        inputs.push_back({view.values->data(), view.strides.data(), JF_TYPE_NONE});
    job.ndim = shape.size();
    job.shape = shape.data();
    job.inputs = inputs.data();
    job.input_count = inputs.size();
    job.output = results.data();
    job.output_size = outputs * sizeof(float);
    const Reducer reducer(spec);
    const std::vector<double> times = time_each({[&] { reducer.run(job); }, rival});

    std::vector<std::vector<float>> copies;
    for (size_t k = 0; k < views.size(); k++)
        inputs[k].data = copies.emplace_back(views[k].values->to_host()).data();
    std::vector<float> on_cpu(outputs);
    job.output = on_cpu.data();
    job.offsets = host_offsets;
    Reducer(spec, nullptr, "cpu").run(job);
    const std::vector<float> on_gpu = results.to_host();
    for (size_t k = 0; k < outputs; k++)
        if (!(std::abs(on_gpu[k] - on_cpu[k]) < tolerance * on_cpu[k]))
            require_same_bits(&on_gpu[k], &on_cpu[k], sizeof(float));
    return {times[0], times[1]};
}

jf_job along_axis_0() {
    jf_job job = JF_JOB_INIT;
    job.grouping = JF_GROUPING_AXES;
    job.axes = JF_AXIS(0);
    return job;
}

} // namespace

namespace {

constexpr int TILE = 256;

// A thread has one point of x, and the block goes through y a tile at a time.
template <bool IsGaussian>
__global__ void plain_pairs(const float *x, const float *y, float *sums, int count) {
    __shared__ float4 tile[TILE];
    const int own = blockIdx.x * TILE + threadIdx.x;
    const float a = x[3 * own], b = x[3 * own + 1], c = x[3 * own + 2];
    float sum = 0;
    for (int first = 0; first < count; first += TILE) {
        const float *other = y + 3 * (first + threadIdx.x);
        tile[threadIdx.x] = make_float4(other[0], other[1], other[2], 0);
        __syncthreads();
        float part = 0;
#pragma unroll 16
        for (const float4 &p : tile) {
            const float square =
                (a - p.x) * (a - p.x) + (b - p.y) * (b - p.y) + (c - p.z) * (c - p.z);
            part += IsGaussian ? expf(-square) : square;
        }
        sum += part;
        __syncthreads();
    }
    sums[own] = sum;
}

template <bool IsGaussian>
timing race_pairs() {
    const int points = std::max<int>((1 << 17) / shrink_factor / TILE, 1) * TILE, others = 1 << 15;
    const RandomArray<float> x(3 * points), y(3 * others, 2);
    const DeviceArray<float> sums(points);
    jf_spec spec = spec_of("f32 x[3], f32 y[3]", "sum");
    const std::string map =
        std::string("const f32 u = x[0] - y[0], v = x[1] - y[1], w = x[2] - y[2]; r = ") +
        (IsGaussian ? "fast_exp(-(u * u + v * v + w * w));" : "u * u + v * v + w * w;");
    spec.map = map.c_str();
    return race(
        spec, along_axis_0(), {others, points}, {{&x, {0, 12}}, {&y, {12, 0}}}, points,
        [&] {
            plain_pairs<IsGaussian>
                <<<points / TILE, TILE>>>(x.data(), y.data(), sums.data(), others);
        },
        nullptr, IsGaussian ? 1e-5 : 0);
}

} // namespace

timing pairs() {
    return race_pairs<false>();
}

timing pairs_gaussian() {
    return race_pairs<true>();
}

timing transposed() {
    const int64_t rows = 16384 / shrink_factor, columns = 16001;
    const RandomArray<float> values(rows * columns);
    return race(spec_of("f32 x", "sum"), JF_JOB_INIT, {rows, columns}, {{&values, {4, 4 * rows}}},
                1, reading(4 * rows * columns));
}

// The low half of a random f32 may be a NaN, whose payload is not promised, so it is cleared.
static __global__ void clear_top_bits(unsigned *pairs, size_t count) {
    for (size_t k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x)
        pairs[k] &= ~0x4000u;
}

timing short_axis() {
    const int64_t pairs = 16710499 / shrink_factor;
    const RandomArray<float> values(2 * pairs);
    clear_top_bits<<<4096, 256>>>((unsigned *)values.data(), 2 * pairs);
    return race(spec_of("bf16 x", "max"), along_axis_0(), {2, pairs, 2},
                {{&values, {4 * pairs, 4, 2}}}, 2 * pairs, reading(8 * pairs + 8 * pairs));
}

timing segment_features() {
    const RandomArray<float> values(elements_in<float>());
    timing worst = {};
    for (const int64_t features : {3, 16, 64}) {
        const int rows = elements_in<float>() / features;
        const Offsets offsets(PARETO, rows);
        const size_t outputs = offsets.segments * features;
        jf_job job = JF_JOB_INIT;
        job.grouping = JF_GROUPING_OFFSETS;
        job.offsets = offsets.device->data();
        job.offset_type = JF_TYPE_I32;
        job.segment_count = offsets.segments;
        const Call ceiling = reading(4 * (rows * features + offsets.segments + outputs));
        keep_worst(std::to_string(features) + " features",
                   race(spec_of("f32 x", "sum"), job, {rows, features},
                        {{&values, {4 * features, 4}}}, outputs, ceiling, offsets.host.data()),
                   worst);
    }
    return worst;
}

timing vector_matrix() {
    const int rows = 16384 / shrink_factor, columns = 16384;
    const RandomArray<float> vector(rows, 1), matrix(size_t(rows) * columns, 2);
    const DeviceArray<float> product(columns);
    const float one = 1, zero = 0;
    cublasHandle_t blas;
    if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS)
        die("can't start cuBLAS");
    const Call rival = [&] {
        if (cublasSgemv(blas, CUBLAS_OP_N, columns, rows, &one, matrix.data(), columns,
                        vector.data(), 1, &zero, product.data(), 1) != 0)
            die("cublasSgemv failed");
    };
    jf_spec spec = spec_of("f32 x, f32 y", "sum");
    spec.map = "x * y";
    const timing times = race(spec, along_axis_0(), {rows, columns},
                              {{&vector, {4, 0}}, {&matrix, {4 * columns, 4}}}, columns, rival);
    cublasDestroy(blas);
    return times;
}
