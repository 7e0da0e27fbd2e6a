// Histograms, exact sums and a wide accumulator. Counts are checked against the host's own, and
// exact sums against a sum of integers.
#include <cub/cub.cuh>

#include "gpu.cuh"

namespace {

// Edges at multiples of a power of two are exact, so a value's bin is too.
void require_counts(const std::vector<float> &values, const std::vector<int64_t> &ours) {
    std::vector<int64_t> counts(ours.size());
    for (const float value : values)
        counts[std::min<size_t>(size_t((double(value) + 1) / 2 * counts.size()),
                                counts.size() - 1)]++;
    require_same_bits(ours.data(), counts.data(), counts.size() * sizeof(int64_t));
}

// Normal values, by Box and Muller, as multiples of 2^-80 so that 128 bits hold their sum.
__global__ void make_normal(double *values, const double *angles, size_t count) {
    for (size_t k = blockIdx.x * blockDim.x + threadIdx.x; k < count; k += gridDim.x * blockDim.x) {
        const double normal = sqrt(-2 * log((1 - values[k]) / 2)) * cospi(angles[k]);
        values[k] = rint(normal * 0x1p80) * 0x1p-80;
    }
}

template <class Real>
timing race_exact_sum(const char *inputs, const DeviceArray<Real> &values, int count) {
    const DeviceArray<Real> sum(1), plain(1);
    const Reducer reducer(spec_of(inputs, "exact_sum"));
    const Call rival = with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceReduce::Sum(scratch, size, values.data(), plain.data(), count);
    });
    const std::vector<double> times =
        time_each({[&] { reducer.run(sum.data(), count, values.data()); }, rival});
    __int128 units = 0;
    for (const Real value : values.to_host())
        units += __int128(double(value) * 0x1p40) * (__int128(1) << 40) +
                 int64_t((double(value) * 0x1p40 - std::trunc(double(value) * 0x1p40)) * 0x1p40);
    const Real exact = Real(units) * Real(0x1p-80);
    require_same_bits(sum.to_host().data(), &exact, sizeof exact);
    return {times[0], times[1]};
}

template <int Bins>
double time_bins(const DeviceArray<uint32_t> &values, int count) {
    struct Counts {
        uint32_t bin[Bins];
    };
    const std::string bins = std::to_string(Bins), acc = "u32 bin[" + bins + "]";
    const std::string map = "r.bin[x % " + bins + "] = 1;";
    const std::string combine =
        "for (int k = 0; k < " + bins + "; k++) r.bin[k] = a.bin[k] + b.bin[k];";
    jf_spec spec = spec_of("u32 x", nullptr);
    spec.acc = acc.c_str();
    spec.map = map.c_str();
    spec.combine = combine.c_str();
    const DeviceArray<Counts> ours(1);
    const Reducer reducer(spec);
    const double time =
        time_each({[&] { reducer.run(ours.data(), count, values.data()); }}, 2, 7)[0];
    Counts counts = {};
    for (const uint32_t value : values.to_host())
        counts.bin[value % Bins]++;
    require_same_bits(ours.to_host().data(), &counts, sizeof counts);
    return time;
}

} // namespace

timing histogram() {
    const int64_t count = elements_in<float>();
    const RandomArray<float> values(count);
    const std::vector<float> copy = values.to_host();
    timing worst = {};
    for (const int bins : {16, 256, 4096}) {
        const std::string key = "bin_of(x, -1, 1, " + std::to_string(bins) + ")";
        const DeviceArray<int64_t> ours(bins);
        const DeviceArray<unsigned> theirs(bins);
        const jf_input input = {values.data(), nullptr, JF_TYPE_NONE};
        jf_spec spec = spec_of("f32 x", "count");
        spec.key = key.c_str();
        jf_job job = JF_JOB_INIT;
        job.ndim = job.input_count = 1;
        job.shape = &count;
        job.inputs = &input;
        job.group_count = bins;
        job.output = ours.data();
        job.output_size = bins * sizeof(int64_t);
        const Reducer reducer(spec);
        const Call rival = with_scratch([&](void *scratch, size_t &size) {
            return cub::DeviceHistogram::HistogramEven(scratch, size, values.data(), theirs.data(),
                                                       bins + 1, -1.0f, 1.0f, int(count));
        });
        const std::vector<double> times = time_each({[&] { reducer.run(job); }, rival});
        require_counts(copy, ours.to_host());
        keep_worst(std::to_string(bins) + " bins", {times[0], times[1]}, worst);
    }
    return worst;
}

timing exact_f32() {
    return race_exact_sum("f32 x", RandomArray<float>(elements_in<float>()), elements_in<float>());
}

timing exact_f64() {
    const int count = elements_in<double>();
    const RandomArray<double> values(count, 1), angles(count, 2);
    make_normal<<<4096, 256>>>(values.data(), angles.data(), count);
    return race_exact_sum("f64 x", values, count);
}

timing wide() {
    const int count = elements_in<uint32_t>() / 4;
    const RandomArray<uint32_t> values(count);
    return {time_bins<64>(values, count), 4 * time_bins<16>(values, count)};
}
