// Offsets of random lengths, and the kernel that only reads.
#pragma once

#include <cmath>
#include <random>

#include "gpu.cuh"

struct Lengths {
    const char *name;
    std::function<double(std::mt19937_64 &)> draw;
};

inline Lengths up_to(const char *name, uint64_t longest) {
    return {name, [=](std::mt19937_64 &random) { return double(random() % (longest + 1)); }};
}

const Lengths PARETO = {"Pareto 1.1", [](std::mt19937_64 &random) {
                            return 4 / std::pow((random() >> 11) * 0x1p-53 + 0x1p-54, 1 / 1.1);
                        }};

inline std::vector<Lengths> six_kinds_of_lengths(int count) {
    const Lengths four_huge = {"four huge", [=](std::mt19937_64 &) { return count / 4 + 1.0; }};
    return {
        up_to("0-16", 16), up_to("0-64", 64), up_to("0-256", 256), up_to("0-8192", 8192), PARETO,
        four_huge};
}

struct Offsets {
    std::vector<int> host = {0};
    std::unique_ptr<DeviceArray<int>> device;
    int segments;

    Offsets(const Lengths &lengths, int count) {
        std::mt19937_64 random(1);
        while (host.back() < count)
            host.push_back(int(std::min<double>(count, host.back() + lengths.draw(random))));
        segments = int(host.size()) - 1;
        device = std::make_unique<DeviceArray<int>>(host.size());
        require_ok(
            cudaMemcpy(device->data(), host.data(), host.size() * sizeof(int), cudaMemcpyDefault));
    }
};

constexpr int READING_THREADS = 512, WORDS_PER_THREAD = 4;

// The test is never true of random words, but keeps the loads from being dropped.
static __global__ void only_read(const uint4 *words, unsigned *never) {
    words += size_t(blockIdx.x) * READING_THREADS * WORDS_PER_THREAD + threadIdx.x;
    uint4 sum = {};
    for (int k = 0; k < WORDS_PER_THREAD; k++) {
        const uint4 word = __ldg(words + k * READING_THREADS);
        sum = {sum.x | word.x, sum.y | word.y, sum.z | word.z, sum.w | word.w};
    }
    if ((sum.x | sum.y | sum.z | sum.w) == 0)
        *never = 1;
}

inline Call reading(size_t bytes) {
    const auto words = std::make_shared<RandomArray<unsigned>>(bytes / sizeof(unsigned));
    const unsigned blocks = bytes / (READING_THREADS * WORDS_PER_THREAD * sizeof(uint4));
    return [=] {
        only_read<<<blocks, READING_THREADS>>>((const uint4 *)words->data(), words->data());
    };
}
