// Folds of many segments on the GPU, against CUB and against a kernel that only reads. Where a case
// has several parts, each is shown on standard error, and the one with the worst ratio counts.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cub/cub.cuh>
#include <random>
#include <string>
#include <thread>

#include "segments.cuh"

namespace {

struct Values {
    int count = elements_in<float>(); // that jobs fold; it may be lowered
    const RandomArray<float> device{size_t(count)};
    const std::vector<float> host = device.to_host();
};

struct Sum {
    using Result = float;
    static constexpr const char *OP = "sum";
    static float defined(const Values &values, int64_t first, int64_t count) {
        const auto at = [&](int64_t k) { return values.host[k]; };
        return count > 0 ? defined_fold(first, count, at, std::plus<float>()) : 0;
    }
};

struct Argmax {
    using Result = int64_t;
    static constexpr const char *OP = "argmax";
    static int64_t defined(const Values &values, int64_t first, int64_t count) {
        const auto later_if_greater = [&](int64_t a, int64_t b) {
            return values.host[b] > values.host[a] ? b : a;
        };
        return count > 0 ? defined_fold(
                               first, count, [](int64_t k) { return k; }, later_if_greater)
                         : -1;
    }
};

template <class Operator, class Offset>
void check_outputs(const Values &values, const DeviceArray<typename Operator::Result> &results,
                   Offset offset) {
    const auto got = results.to_host();
    const size_t threads = std::thread::hardware_concurrency();
    std::vector<std::future<void>> parts;
    for (size_t part = 0; part < threads; part++)
        parts.push_back(std::async(std::launch::async, [&, part] {
            for (size_t s = got.size() * part / threads; s < got.size() * (part + 1) / threads;
                 s++) {
                const auto defined =
                    Operator::defined(values, offset(s), offset(s + 1) - offset(s));
                require_same_bits(&got[s], &defined, sizeof defined);
            }
        }));
}

// Times `job`, whose grouping is set, against a rival.
template <class Operator, class Offset>
timing race(const Values &values, jf_job job, int64_t segments, Offset offset, const Call &rival,
            int calls = 5) {
    const Reducer reducer(spec_of("f32 x", Operator::OP));
    const DeviceArray<typename Operator::Result> results(segments);
    const int64_t count = values.count;
    const jf_input input = {values.device.data(), nullptr, JF_TYPE_F32};
    job.ndim = 1;
    job.shape = &count;
    job.inputs = &input;
    job.input_count = 1;
    job.output = results.data();
    job.output_size = segments * sizeof *results.data();
    const std::vector<double> times = time_each({[&] { reducer.run(job); }, rival}, calls);
    check_outputs<Operator>(values, results, offset);
    return {times[0], times[1]};
}

timing race_runs(const Values &values, int length, const Call &rival) {
    jf_job job = JF_JOB_INIT;
    job.grouping = JF_GROUPING_EVERY;
    job.every = length;
    const auto offset = [&](size_t s) { return std::min<int64_t>(s * length, values.count); };
    return race<Sum>(values, job, (int64_t(values.count) + length - 1) / length, offset, rival);
}

template <class Operator>
timing race_offsets(const Values &values, const Offsets &offsets, const Call &rival,
                    int calls = 5) {
    jf_job job = JF_JOB_INIT;
    job.grouping = JF_GROUPING_OFFSETS;
    job.offsets = offsets.device->data();
    job.offset_type = JF_TYPE_I32;
    job.segment_count = offsets.segments;
    return race<Operator>(
        values, job, offsets.segments, [&](size_t s) { return offsets.host[s]; }, rival, calls);
}

// Reads as many bytes as the values, the offsets and the outputs have together.
template <class Operator>
timing race_ceiling() {
    const Values values;
    timing worst = {};
    for (const Lengths &lengths : six_kinds_of_lengths(values.count)) {
        const Offsets offsets(lengths, values.count);
        const size_t bytes = values.count * sizeof(float) +
                             offsets.segments * (sizeof(int) + sizeof(typename Operator::Result));
        keep_worst(lengths.name, race_offsets<Operator>(values, offsets, reading(bytes)), worst);
    }
    return worst;
}

} // namespace

// CUB takes only whole runs, so it leaves out the short last one that jitfold folds.
timing every() {
    const Values values;
    timing worst = {};
    for (const int length : {3, 16, 100, 1024, 11923, values.count / 4}) {
        const DeviceArray<float> sums(values.count / length);
        const Call rival = with_scratch([&](void *scratch, size_t &size) {
            return cub::DeviceSegmentedReduce::Sum(scratch, size, values.device.data(), sums.data(),
                                                   values.count / length, length);
        });
        keep_worst("runs of " + std::to_string(length), race_runs(values, length, rival), worst);
    }
    return worst;
}

// Here jitfold's rival is itself, ten times over a tenth of the input.
timing growth() {
    Values values{elements_in<float>(4)};
    const int whole = values.count;
    const Call nothing = [] {};
    const std::pair<const char *, std::function<timing()>> jobs[] = {
        {"one segment", [&] { return race_runs(values, values.count, nothing); }},
        {"runs of 100", [&] { return race_runs(values, 100, nothing); }},
        {"lengths 0-256", [&] {
             return race_offsets<Sum>(values, Offsets(up_to("", 256), values.count), nothing);
         }}};
    timing worst = {};
    for (const auto &[name, job] : jobs) {
        values.count = whole / 10;
        const double of_tenth = job().ours;
        values.count = whole / 10 * 10;
        keep_worst(name, {job().ours, 10 * of_tenth}, worst);
    }
    return worst;
}

timing ragged() {
    return race_ceiling<Sum>();
}

timing ragged_argmax() {
    return race_ceiling<Argmax>();
}

timing ragged_skewed() {
    const Values values;
    const Offsets offsets(PARETO, values.count);
    const DeviceArray<float> sums(offsets.segments);
    const int *starts = offsets.device->data();
    const Call rival = with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceSegmentedReduce::Sum(scratch, size, values.device.data(), sums.data(),
                                               offsets.segments, starts, starts + 1);
    });
    return race_offsets<Sum>(values, offsets, rival, 2);
}
