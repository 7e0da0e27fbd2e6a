// Folds that start or end in host memory, on the host's clock.
#include <cstdlib>
#include <cub/cub.cuh>

#include "gpu.cuh"

namespace {

// Medians, of calls that wait for their own work. They take turns.
timing race_waiting(const Call &ours, const Call &rival, int rounds) {
    std::vector<double> samples[2];
    for (int round = -1; round < rounds; round++) {
        for (int k = 0; k < 2; k++) {
            const double start = microseconds_now();
            (k == 0 ? ours : rival)();
            if (round >= 0)
                samples[k].push_back(microseconds_now() - start);
        }
    }
    return {median(samples[0].data(), rounds), median(samples[1].data(), rounds)};
}

void check_sum(const float *values, int count, float got) {
    const float defined =
        defined_fold(0, count, [=](int64_t k) { return values[k]; }, std::plus<float>());
    require_same_bits(&got, &defined, sizeof got);
}

// The rival only copies.
timing race_copy(float *host, int count) {
    const RandomArray<float> device(count);
    const Reducer reducer(spec_of("f32 x", "sum"));
    float sum = 0;
    require_ok(cudaMemcpy(host, device.data(), count * sizeof *host, cudaMemcpyDefault));
    const Call copy = [&] {
        require_ok(cudaMemcpy(device.data(), host, count * sizeof *host, cudaMemcpyDefault));
        require_ok(cudaDeviceSynchronize());
    };
    const timing times = race_waiting([&] { reducer.run(&sum, count, host); }, copy, 5);
    check_sum(host, count, sum);
    return times;
}

std::shared_ptr<float> pinned_floats(size_t count) {
    float *memory = nullptr;
    require_ok(cudaMallocHost(&memory, count * sizeof *memory));
    return {memory, cudaFreeHost};
}

} // namespace

timing round_trip() {
    const int count = 1 << 17;
    const RandomArray<float> values(count);
    const Reducer reducer(spec_of("f32 x", "sum"));
    const auto pinned = pinned_floats(1);
    float sum = 0;
    const Call enqueue = with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceReduce::Sum(scratch, size, values.data(), pinned.get(), count);
    });
    const Call rival = [&] {
        enqueue();
        require_ok(cudaStreamSynchronize(nullptr));
    };
    const timing times =
        race_waiting([&] { reducer.run(&sum, count, values.data()); }, rival, 2001);
    check_sum(values.to_host().data(), count, sum);
    return times;
}

timing host_pinned() {
    const int count = elements_in<float>(4);
    return race_copy(pinned_floats(count).get(), count);
}

timing host_pageable() {
    const int count = elements_in<float>(4);
    const std::shared_ptr<float> memory((float *)std::malloc(count * sizeof(float)), std::free);
    if (memory == nullptr)
        die("out of host memory");
    return race_copy(memory.get(), count);
}
