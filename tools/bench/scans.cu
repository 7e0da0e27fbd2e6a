// Scans on the GPU, against CUB and against a copy. The CPU back end checks every bit.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

#include <cub/cub.cuh>

#include "segments.cuh"

namespace {

using Shape = std::vector<int64_t>;

// A scan of one or two arrays of f32, into a third.
struct Scan {
    explicit Scan(const jf_spec &spec, size_t input_count = 1, int64_t gibibytes = 1)
        : spec(spec), input_count(input_count), count(elements_in<float>(gibibytes) / input_count) {
    }

    const jf_spec spec;
    const size_t input_count;
    const int count;
    const RandomArray<float> values{input_count * count};
    const DeviceArray<float> results{size_t(count)};
    const Reducer on_gpu{spec}, on_cpu{spec, nullptr, "cpu"};

    // `job` has its grouping set, and its offsets are where `x` is.
    void run(const Reducer &reducer, jf_job job, const Shape &shape, const float *x,
             float *to) const {
        const jf_input inputs[] = {{x, nullptr, JF_TYPE_F32}, {x + count, nullptr, JF_TYPE_F32}};
        job.scan = JF_SCAN_INCLUSIVE;
        job.ndim = shape.size();
        job.shape = shape.data();
        job.inputs = inputs;
        job.input_count = input_count;
        job.output = to;
        job.output_size = size_t(count) * sizeof *to;
        reducer.run(job);
    }

    Call call(const jf_job &job, const Shape &shape) const {
        return [=] { run(on_gpu, job, shape, values.data(), results.data()); };
    }

    Call copy() const {
        return [=] {
            require_ok(cudaMemcpyAsync(results.data(), values.data(), count * sizeof(float),
                                       cudaMemcpyDefault));
        };
    }

    // Jitfold runs last, so that its results are those that stay.
    timing race(jf_job job, const Shape &shape, const Call &rival,
                const int *host_offsets = nullptr) const {
        const std::vector<double> times = time_each({rival, call(job, shape)});
        std::vector<float> wanted = values.to_host();
        job.offsets = host_offsets;
        run(on_cpu, job, shape, wanted.data(), wanted.data());
        require_same_bits(results.to_host().data(), wanted.data(), count * sizeof(float));
        return {times[1], times[0]};
    }
};

struct Step {
    float gain, level;
};

struct ThenStep {
    __device__ Step operator()(Step a, Step b) const {
        return {a.gain * b.gain, a.level * b.gain + b.level};
    }
};

struct ReadStep {
    const float *gains, *levels;
    __device__ Step operator()(int k) const {
        return {gains[k], levels[k]};
    }
};

struct LevelOf {
    __device__ float operator()(Step step) const {
        return step.level;
    }
};

} // namespace

timing scan() {
    const Scan sums(spec_of("f32 x", "sum"));
    return sums.race(JF_JOB_INIT, {sums.count}, with_scratch([&](void *scratch, size_t &size) {
                         return cub::DeviceScan::InclusiveSum(scratch, size, sums.values.data(),
                                                              sums.results.data(), sums.count);
                     }));
}

timing scan_axes() {
    const Scan sums(spec_of("f32 x", "sum"));
    const Shape square = {sums.count >> 14, 1 << 14}, narrow = {sums.count / 32, 32};
    const std::pair<Shape, int> jobs[] = {
        {square, 0}, {square, 1}, {narrow, 0}, {narrow, 1}, {{64, sums.count >> 16, 1024}, 1}};
    timing worst = {};
    for (const auto &[shape, axis] : jobs) {
        jf_job job = JF_JOB_INIT;
        job.grouping = JF_GROUPING_AXES;
        job.axes = JF_AXIS(axis);
        std::string name;
        for (const int64_t extent : shape)
            name += (name.empty() ? "(" : ", ") + std::to_string(extent);
        keep_worst(name + "), axis " + std::to_string(axis), sums.race(job, shape, sums.copy()),
                   worst);
    }
    return worst;
}

timing scan_ragged() {
    const Scan sums(spec_of("f32 x", "sum"));
    timing worst = {};
    for (const Lengths &lengths : six_kinds_of_lengths(sums.count)) {
        const Offsets offsets(lengths, sums.count);
        jf_job job = JF_JOB_INIT;
        job.grouping = JF_GROUPING_OFFSETS;
        job.offsets = offsets.device->data();
        job.offset_type = JF_TYPE_I32;
        job.segment_count = offsets.segments;
        keep_worst(lengths.name, sums.race(job, {sums.count}, sums.copy(), offsets.host.data()),
                   worst);
    }
    return worst;
}

// Both sides read two arrays of 512 MiB, and write only h.
timing scan_recurrence() {
    jf_spec spec = spec_of("f32 gain, f32 level", nullptr);
    spec.acc = "f32 gain, f32 level";
    spec.map = "{gain, level}";
    spec.combine = "{a.gain * b.gain, a.level * b.gain + b.level}";
    spec.finish = "a.level";
    spec.out = "f32";
    const Scan levels(spec, 2);
    const float *gains = levels.values.data();
    const auto steps = thrust::make_transform_iterator(thrust::make_counting_iterator(0),
                                                       ReadStep{gains, gains + levels.count});
    const auto to = thrust::make_transform_output_iterator(levels.results.data(), LevelOf{});
    return levels.race(JF_JOB_INIT, {levels.count}, with_scratch([&](void *scratch, size_t &size) {
                           return cub::DeviceScan::InclusiveScan(scratch, size, steps, to,
                                                                 ThenStep{}, levels.count);
                       }));
}

// Here jitfold's rival is itself, ten times over a tenth of the input.
timing scan_growth() {
    const Scan sums(spec_of("f32 x", "sum"), 1, 4);
    const timing times =
        sums.race(JF_JOB_INIT, {sums.count}, sums.call(JF_JOB_INIT, {sums.count / 10}));
    return {times.ours, 10 * times.rival};
}
