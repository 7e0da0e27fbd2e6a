// What the GPU cases share: random data, jitfold behind a small class, and the clock.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "bench.h"

inline void require_ok(cudaError_t status) {
    if (status != cudaSuccess)
        die("CUDA: %s", cudaGetErrorString(status));
}

// How many Elements make `gibibytes`.
template <class Element>
int elements_in(int64_t gibibytes = 1) {
    return int((gibibytes << 30) / sizeof(Element) / shrink_factor);
}

template <class Element>
class DeviceArray {
  public:
    explicit DeviceArray(size_t count) : count_(count) {
        require_ok(cudaMalloc(&data_, count * sizeof(Element)));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() {
        cudaFree(data_);
    }
    Element *data() const {
        return data_;
    }
    std::vector<Element> to_host() const {
        std::vector<Element> copy(count_);
        require_ok(cudaMemcpy(copy.data(), data_, count_ * sizeof(Element), cudaMemcpyDefault));
        return copy;
    }

  private:
    Element *data_ = nullptr;
    size_t count_;
};

struct alignas(16) Matrix {
    uint32_t m[4];
};

// Floats are uniform in [-1, 1). Matrices have determinant -1, so no product collapses to zero.
template <class Element>
__global__ void fill_randomly(Element *values, size_t count, uint64_t seed) {
    for (size_t k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x) {
        uint64_t bits = (k + (seed << 40)) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        if constexpr (std::is_same_v<Element, Matrix>)
            values[k] = {{uint32_t(bits >> 32), 1, 1, 0}};
        else if constexpr (std::is_integral_v<Element>)
            values[k] = Element(bits >> 32);
        else
            values[k] = Element(double(bits >> 11) * 0x1p-52 - 1);
    }
}

template <class Element>
struct RandomArray : DeviceArray<Element> {
    explicit RandomArray(size_t count, uint64_t seed = 1) : DeviceArray<Element>(count) {
        fill_randomly<<<4096, 256>>>(this->data(), count, seed);
        require_ok(cudaDeviceSynchronize());
    }
};

// The recursive definition. The top of the tree runs on threads, only so that checking is quick.
template <class Map, class Combine>
auto defined_fold(int64_t first, int64_t count, Map map, Combine combine) -> decltype(map(0)) {
    if (count == 1)
        return map(first);
    const int64_t half = int64_t(1) << (63 - __builtin_clzll(count - 1));
    const auto left = [=] { return defined_fold(first, half, map, combine); };
    const auto right = [=] { return defined_fold(first + half, count - half, map, combine); };
    if (count <= 1 << 23)
        return combine(left(), right());
    auto later = std::async(std::launch::async, left);
    const auto now = right();
    return combine(later.get(), now);
}

inline jf_spec spec_of(const char *inputs, const char *op) {
    jf_spec spec = JF_SPEC_INIT;
    spec.inputs = inputs;
    spec.op = op;
    return spec;
}

// A reducer in a context of its own, with default settings.
class Reducer {
  public:
    explicit Reducer(const jf_spec &spec, const char *cache_dir = nullptr,
                     const char *device = "cuda", size_t threads = 0) {
        jf_options options = JF_OPTIONS_INIT;
        options.device = device;
        options.threads = threads;
        options.cache_dir = cache_dir;
        require_ok(jf_context_create(&options, &context_));
        require_ok(jf_reducer_create(context_, &spec, &reducer_));
    }
    Reducer(const Reducer &) = delete;
    ~Reducer() {
        jf_reducer_destroy(reducer_);
        jf_context_destroy(context_);
    }

    // Only enqueues, unless `result` is in host memory.
    template <class Result>
    void run(Result *result, int64_t count, const void *x, const void *y = nullptr) const {
        const jf_input inputs[] = {{x, nullptr, JF_TYPE_NONE}, {y, nullptr, JF_TYPE_NONE}};
        jf_job job = JF_JOB_INIT;
        job.ndim = 1;
        job.shape = &count;
        job.inputs = inputs;
        job.input_count = y != nullptr ? 2 : 1;
        job.output = result;
        job.output_size = sizeof *result;
        run(job);
    }

    void run(const jf_job &job) const {
        require_ok(jf_run(reducer_, &job));
    }

    void prepare(const jf_job &job) const {
        require_ok(jf_prepare(reducer_, &job, nullptr));
    }

    jf_stats stats() const {
        jf_stats counts = JF_STATS_INIT;
        require_ok(jf_context_stats(context_, &counts));
        return counts;
    }

  private:
    jf_context *context_ = nullptr;
    jf_reducer *reducer_ = nullptr;
};

using Call = std::function<void()>;

// Runs a CUB call, `algorithm(scratch, size)`, with all the scratch that it asks for.
template <class Algorithm>
Call with_scratch(Algorithm algorithm) {
    size_t size = 0;
    require_ok(algorithm(nullptr, size));
    const auto scratch = std::make_shared<DeviceArray<char>>(size + 1);
    return [=]() mutable { require_ok(algorithm(scratch->data(), size)); };
}

// Microseconds a call, on the GPU's clock, over `calls` back to back.
inline double time_batch(const Call &call, int calls) {
    cudaEvent_t start, stop;
    require_ok(cudaEventCreate(&start));
    require_ok(cudaEventCreate(&stop));
    require_ok(cudaEventRecord(start));
    for (int k = 0; k < calls; k++)
        call();
    require_ok(cudaEventRecord(stop));
    require_ok(cudaEventSynchronize(stop));
    float milliseconds = 0;
    require_ok(cudaEventElapsedTime(&milliseconds, start, stop));
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    return 1e3 * milliseconds / calls;
}

// The median for each call. They take turns, so that all see the card in the same state.
inline std::vector<double> time_each(const std::vector<Call> &contenders, int calls = 5,
                                     int rounds = 21) {
    std::vector<std::vector<double>> samples(contenders.size());
    for (const Call &call : contenders)
        call();
    for (int round = 0; round < rounds; round++)
        for (size_t k = 0; k < contenders.size(); k++)
            samples[k].push_back(time_batch(contenders[k], calls));
    std::vector<double> medians;
    for (std::vector<double> &own : samples)
        medians.push_back(median(own.data(), own.size()));
    return medians;
}

// Shows one part of a case on standard error. The part with the worst ratio counts.
inline void keep_worst(const std::string &part, timing times, timing &worst) {
    std::fprintf(stderr, "below, %s: %.2f us against %.2f\n", part.c_str(), times.ours,
                 times.rival);
    if (worst.ours == 0 || times.rival / times.ours < worst.rival / worst.ours)
        worst = times;
}

// The cases of host.cu.
timing round_trip();
timing host_pinned();
timing host_pageable();

// The case of steps.cu, which prints its earlier steps as cases of their own.
timing tutorial_steps();

// The cases of startup.cu.
timing cold_start();
timing warm_start();
timing prepare();

// The cases of views.cu.
timing transposed();
timing short_axis();
timing segment_features();
timing vector_matrix();
timing pairs();
timing pairs_gaussian();

// The cases of tables.cu.
timing histogram();
timing exact_f32();
timing exact_f64();
timing wide();

// The cases of scans.cu.
timing scan();
timing scan_axes();
timing scan_ragged();
timing scan_recurrence();
timing scan_growth();

// The cases of segments.cu.
timing every();
timing ragged();
timing ragged_argmax();
timing ragged_skewed();
timing growth();
