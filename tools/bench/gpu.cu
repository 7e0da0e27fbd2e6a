// Whole-array folds on the GPU, against CUB and cuBLAS. A rival's scratch is allocated before the
// clock starts, its count is 32-bit, and its result stays on the device, as jitfold's does.
#include <cublas_v2.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cub/cub.cuh>

#include "gpu.cuh"

#define HAS_DETERMINISM (CUB_VERSION >= 300200)

namespace {

#if HAS_DETERMINISM
// CUB's newer calls allocate their own scratch, which is quick only if the pool keeps it.
void keep_pooled_memory() {
    cudaMemPool_t pool;
    uint64_t keep_all = UINT64_MAX;
    require_ok(cudaDeviceGetDefaultMemPool(&pool, 0));
    require_ok(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
}

template <class Element, class Sum, class Determinism>
Call cub_sum_with(Determinism determinism, const Element *values, Sum *sum, int count) {
    keep_pooled_memory();
    const auto environment = cuda::execution::require(determinism);
    return [=] { require_ok(cub::DeviceReduce::Sum(values, sum, count, environment)); };
}
#endif

// Its usual two launches and, where it has one, its atomic kernel, whose bits vary between runs.
template <class Element, class Sum>
std::vector<Call> cub_sums(const Element *values, Sum *sum, int count) {
    std::vector<Call> ways = {with_scratch([=](void *scratch, size_t &size) {
        return cub::DeviceReduce::Sum(scratch, size, values, sum, count);
    })};
#if HAS_DETERMINISM
    if constexpr (std::is_same_v<Element, Sum>)
        ways.push_back(
            cub_sum_with(cuda::execution::determinism::not_guaranteed, values, sum, count));
#endif
    return ways;
}

template <class Element, class Acc, class Map, class Combine>
Call cub_fold(const Element *values, Acc *acc, int count, Map map, Combine combine, Acc identity) {
    return with_scratch([=](void *scratch, size_t &size) {
        return cub::DeviceReduce::TransformReduce(scratch, size, values, acc, count, combine, map,
                                                  identity);
    });
}

// Times a job against the fastest way to call its rival, and then checks the result that the timed
// calls left.
template <class Result>
timing race(const jf_spec &spec, int count, const void *x, const void *y, const Result &defined,
            std::vector<Call> rivals, int calls = 5) {
    const Reducer reducer(spec);
    const DeviceArray<Result> result(1);
    rivals.push_back([&] { reducer.run(result.data(), count, x, y); });
    const std::vector<double> times = time_each(rivals, calls);
    require_same_bits(result.to_host().data(), &defined, sizeof defined);
    if (times.size() > 2)
        std::fprintf(stderr, "CUB below: %.2f us by default, %.2f atomic\n", times[0], times[1]);
    return {times.back(), *std::min_element(times.begin(), times.end() - 1)};
}

template <class Sum, class Element>
Sum defined_sum(const DeviceArray<Element> &values, int first, int count) {
    const std::vector<Element> copy = values.to_host();
    return defined_fold(first, count, [&](int64_t k) { return Sum(copy[k]); }, std::plus<Sum>());
}

template <class Element, class Sum>
timing race_sum(const jf_spec &spec, int count, int first = 0, int calls = 5) {
    const RandomArray<Element> values(first + count);
    const DeviceArray<Sum> sum(1);
    return race(spec, count, values.data() + first, nullptr, defined_sum<Sum>(values, first, count),
                cub_sums(values.data() + first, sum.data(), count), calls);
}

timing sum_f32() {
    return race_sum<float, float>(spec_of("f32 x", "sum"), elements_in<float>());
}

timing sum_f64() {
    return race_sum<double, double>(spec_of("f64 x", "sum"), elements_in<double>());
}

timing sum_u32() {
    jf_spec spec = spec_of("u32 x", "sum");
    spec.acc = "u32";
    return race_sum<uint32_t, uint32_t>(spec, elements_in<uint32_t>(4));
}

timing sum_u8() {
    return race_sum<uint8_t, uint64_t>(spec_of("u8 x", "sum"), elements_in<uint8_t>());
}

timing sum_misaligned() {
    return race_sum<float, float>(spec_of("f32 x", "sum"), elements_in<float>(), 1);
}

timing small() {
    return race_sum<float, float>(spec_of("f32 x", "sum"), 1 << 17, 0, 200);
}

// Each call takes the next stretch of a large array, so that none finds its input in the L2 cache.
timing worst_size() {
    const int total = elements_in<float>(4);
    const RandomArray<float> values(total);
    const std::vector<float> copy = values.to_host();
    const DeviceArray<float> sums(2);
    const Reducer reducer(spec_of("f32 x", "sum"));
    timing worst = {};
    for (int64_t count = 1 << 10, first = 0; count <= total; count *= 4) {
        const auto next = [&] {
            return values.data() + (first = (first / count + 1) * count % total);
        };
        std::vector<Call> ways = {with_scratch([&](void *scratch, size_t &size) {
            return cub::DeviceReduce::Sum(scratch, size, next(), sums.data(), int(count));
        })};
#if HAS_DETERMINISM
        keep_pooled_memory();
        const auto atomic = cuda::execution::require(cuda::execution::determinism::not_guaranteed);
        ways.push_back(
            [&] { require_ok(cub::DeviceReduce::Sum(next(), sums.data(), int(count), atomic)); });
#endif
        ways.push_back([&] { reducer.run(sums.data() + 1, count, next()); });
        const std::vector<double> times = time_each(ways, count < 1 << 26 ? 100 : 5);
        const float defined =
            defined_fold(first, count, [&](int64_t k) { return copy[k]; }, std::plus<float>());
        require_same_bits(&sums.to_host()[1], &defined, sizeof defined);
        keep_worst(std::to_string(count) + " elements",
                   {times.back(), *std::min_element(times.begin(), times.end() - 1)}, worst);
    }
    return worst;
}

struct Widen {
    __device__ float operator()(__half value) const {
        return value;
    }
};

timing sum_f16() {
    const int count = elements_in<__half>();
    const RandomArray<__half> values(count);
    const DeviceArray<float> sum(1);
    return race(spec_of("f16 x", "sum"), count, values.data(), nullptr,
                defined_sum<float>(values, 0, count),
                {cub_fold(values.data(), sum.data(), count, Widen(), cuda::std::plus<>(), 0.0f)});
}

timing sum_reproducible() {
#if HAS_DETERMINISM
    const int count = elements_in<float>();
    const RandomArray<float> values(count);
    const DeviceArray<float> sum(1);
    return race(
        spec_of("f32 x", "sum"), count, values.data(), nullptr,
        defined_sum<float>(values, 0, count),
        {cub_sum_with(cuda::execution::determinism::gpu_to_gpu, values.data(), sum.data(), count)});
#else
    std::fputs("sum-reproducible skipped: its rival needs CUB 3.2\n", stderr);
    return {NAN, NAN};
#endif
}

timing dot() {
    const int count = elements_in<float>();
    const RandomArray<float> x(count, 1), y(count, 2);
    const std::vector<float> x_copy = x.to_host(), y_copy = y.to_host();
    const float defined = defined_fold(
        0, count, [&](int64_t k) { return x_copy[k] * y_copy[k]; }, std::plus<float>());

    const DeviceArray<float> product(1);
    cublasHandle_t blas;
    if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS ||
        cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE) != CUBLAS_STATUS_SUCCESS)
        die("can't start cuBLAS");
    jf_spec spec = spec_of("f32 x, f32 y", "sum");
    spec.map = "x * y";
    const Call rival = [&] {
        if (cublasSdot(blas, count, x.data(), 1, y.data(), 1, product.data()) != 0)
            die("cublasSdot failed");
    };
    const timing times = race(spec, count, x.data(), y.data(), defined, {rival});
    cublasDestroy(blas);
    return times;
}

timing argmax() {
    struct Best {
        int64_t index;
        float value, padding;
    };
    const int count = elements_in<float>();
    const RandomArray<float> values(count);
    const std::vector<float> copy = values.to_host();
    const Best defined = defined_fold(
        0, count, [&](int64_t k) { return Best{k, copy[k], 0}; },
        [](Best a, Best b) { return b.value > a.value ? b : a; });

    const DeviceArray<float> value(1);
    const DeviceArray<int64_t> index(1);
    const Call rival = with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceReduce::ArgMax(scratch, size, values.data(), value.data(), index.data(),
                                         count);
    });
    return race(spec_of("f32 x", "argmax, max"), count, values.data(), nullptr, defined, {rival});
}

// The operator of the built-in `var`.
struct Moments {
    float pivot, count, mean, squares;
};

struct StartMoments {
    __host__ __device__ Moments operator()(float x) const {
        return {x, 1, 0, x - x};
    }
};

struct JoinMoments {
    __host__ __device__ Moments operator()(Moments a, Moments b) const {
        const float count = a.count + b.count;
        const float gap = (b.pivot - a.pivot) + (b.mean - a.mean), shift = gap * (b.count / count);
        return {a.pivot, count, a.mean + shift, fmaf(gap * a.count, shift, a.squares + b.squares)};
    }
};

timing variance() {
    const int count = elements_in<float>();
    const RandomArray<float> values(count);
    const std::vector<float> copy = values.to_host();
    const Moments defined =
        defined_fold(0, count, [&](int64_t k) { return StartMoments()(copy[k]); }, JoinMoments());
    const DeviceArray<Moments> moments(1);
    return race(
        spec_of("f32 x", "var"), count, values.data(), nullptr,
        float(double(defined.squares) / count),
        {cub_fold(values.data(), moments.data(), count, StartMoments(), JoinMoments(), Moments{})});
}

struct Multiply {
    __host__ __device__ Matrix operator()(const Matrix &a, const Matrix &b) const {
        return {{a.m[0] * b.m[0] + a.m[1] * b.m[2], a.m[0] * b.m[1] + a.m[1] * b.m[3],
                 a.m[2] * b.m[0] + a.m[3] * b.m[2], a.m[2] * b.m[1] + a.m[3] * b.m[3]}};
    }
};

// CUB assumes that operators commute, so its product is out of order.
timing matrix_chain() {
    const int count = elements_in<Matrix>();
    const RandomArray<Matrix> values(count);
    const std::vector<Matrix> copy = values.to_host();
    const Matrix defined = defined_fold(0, count, [&](int64_t k) { return copy[k]; }, Multiply());

    jf_spec spec = spec_of("u32 m[4]", nullptr);
    spec.combine = "{a.m[0] * b.m[0] + a.m[1] * b.m[2], a.m[0] * b.m[1] + a.m[1] * b.m[3],"
                   " a.m[2] * b.m[0] + a.m[3] * b.m[2], a.m[2] * b.m[1] + a.m[3] * b.m[3]}";
    const DeviceArray<Matrix> product(1);
    const Call rival = with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceReduce::Reduce(scratch, size, values.data(), product.data(), count,
                                         Multiply(), Matrix{{1, 0, 0, 1}});
    });
    return race(spec, count, values.data(), nullptr, defined, {rival});
}

} // namespace

int introduce_gpu() {
    cudaDeviceProp card;
    int driver = 0;
    const cudaError_t status = cudaGetDeviceProperties(&card, 0);
    if (status != cudaSuccess || cudaDriverGetVersion(&driver) != cudaSuccess) {
        std::fprintf(stderr, "GPU cases skipped: %s\n", cudaGetErrorString(status));
        return false;
    }
    std::fprintf(stderr, "%s, driver for CUDA %d.%d; CUB %d.%d.%d, cuBLAS %d.%d.%d\n", card.name,
                 driver / 1000, driver % 1000 / 10, CUB_MAJOR_VERSION, CUB_MINOR_VERSION,
                 CUB_SUBMINOR_VERSION, CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH);
    return true;
}

const bench_case gpu_cases[] = {{"sum-f32", sum_f32},
                                {"sum-f64", sum_f64},
                                {"sum-u32", sum_u32},
                                {"sum-u8", sum_u8},
                                {"sum-f16", sum_f16},
                                {"sum-misaligned", sum_misaligned},
                                {"sum-reproducible", sum_reproducible},
                                {"dot", dot},
                                {"argmax", argmax},
                                {"var", variance},
                                {"matrix-chain", matrix_chain},
                                {"small", small},
                                {"round-trip", round_trip},
                                {"worst-size", worst_size},
                                {"cold", cold_start},
                                {"warm", warm_start},
                                {"prepare", prepare},
                                {"transposed", transposed},
                                {"short-axis", short_axis},
                                {"segment-features", segment_features},
                                {"vector-matrix", vector_matrix},
                                {"pairs", pairs},
                                {"pairs-gaussian", pairs_gaussian},
                                {"every", every},
                                {"ragged", ragged},
                                {"ragged-argmax", ragged_argmax},
                                {"ragged-skewed", ragged_skewed},
                                {"growth", growth},
                                {"histogram", histogram},
                                {"exact-f32", exact_f32},
                                {"exact-f64", exact_f64},
                                {"wide", wide},
                                {"scan", scan},
                                {"scan-axes", scan_axes},
                                {"scan-ragged", scan_ragged},
                                {"scan-recurrence", scan_recurrence},
                                {"scan-growth", scan_growth},
                                {"host-pinned", host_pinned},
                                {"host-pageable", host_pageable},
                                {"step-two-pass", tutorial_steps},
                                {nullptr, nullptr}};
