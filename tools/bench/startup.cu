// How long the first result takes, against NVRTC compiling a CUB block reduction.
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>

#include "gpu.cuh"

namespace {

constexpr int ROUNDS = 5;

constexpr char CUB_KERNEL[] = R"(
#include <cub/block/block_reduce.cuh>
extern "C" __global__ void sum(float *values) {
    using Reduce = cub::BlockReduce<float, 256>;
    __shared__ Reduce::TempStorage shared;
    values[0] = Reduce(shared).Sum(values[threadIdx.x]);
})";

// CUB's headers are read when the benchmark runs, which may be on another machine.
std::vector<std::string> cub_options() {
    cudaDeviceProp card;
    require_ok(cudaGetDeviceProperties(&card, 0));
    std::vector<std::string> options = {"-arch=sm_" + std::to_string(10 * card.major + card.minor),
                                        "-std=c++17"};
    if (CUDART_VERSION >= 12090)
        options.push_back("--no-cache");
    const char *folders = std::getenv("JITFOLD_BENCH_INCLUDE");
    std::istringstream list(folders != nullptr ? folders : RIVAL_INCLUDE_PATH);
    for (std::string folder; std::getline(list, folder, ':');)
        options.push_back("-I" + folder);
    return options;
}

double time_cub_compile(const std::vector<std::string> &options) {
    std::vector<const char *> pointers;
    for (const std::string &option : options)
        pointers.push_back(option.c_str());
    const double start = microseconds_now();
    nvrtcProgram program;
    if (nvrtcCreateProgram(&program, CUB_KERNEL, "sum.cu", 0, nullptr, nullptr) != NVRTC_SUCCESS ||
        nvrtcCompileProgram(program, int(pointers.size()), pointers.data()) != NVRTC_SUCCESS)
        die("NVRTC can't compile CUB; set JITFOLD_BENCH_INCLUDE to its and CUDA's header folders");
    nvrtcDestroyProgram(&program);
    return microseconds_now() - start;
}

double median_cub_compile() {
    static const double once = [] {
        const std::vector<std::string> options = cub_options();
        double samples[ROUNDS];
        for (double &sample : samples)
            sample = time_cub_compile(options);
        return median(samples, ROUNDS);
    }();
    return once;
}

struct EmptyFolder {
    std::string path = std::filesystem::temp_directory_path() / "jitfold-bench-XXXXXX";
    EmptyFolder() {
        if (mkdtemp(path.data()) == nullptr)
            die("can't make %s", path.c_str());
    }
    ~EmptyFolder() {
        std::filesystem::remove_all(path);
    }
};

// From creating the context until the host holds the sum of `x * scale` over 1 GiB.
class FirstResult {
  public:
    double time(int scale, uint64_t expected_compiles) const {
        const std::string map = "x * " + std::to_string(scale);
        jf_spec spec = spec_of("f32 x", nullptr);
        spec.map = map.c_str();
        spec.combine = "a + b";
        float result = 0;

        const double start = microseconds_now();
        const Reducer reducer(spec, cache_.path.c_str());
        reducer.run(&result, count_, values_.data());
        const double elapsed = microseconds_now() - start;

        const auto scaled = [&](int64_t k) { return copy_[k] * float(scale); };
        const float defined = defined_fold(0, count_, scaled, std::plus<float>());
        require_same_bits(&result, &defined, sizeof result);
        if (reducer.stats().compiles != expected_compiles)
            die("the cache was not as cold or as warm as this case needs");
        return elapsed;
    }

    // Copies of the one real entry, under other keys.
    void crowd_cache(int entries) const {
        const std::filesystem::path real = *std::filesystem::directory_iterator(cache_.path);
        for (int k = 1; k < entries; k++) {
            char name[64];
            std::snprintf(name, sizeof name, "%032x.jfk", k);
            std::filesystem::copy_file(real, real.parent_path() / name);
        }
    }

  private:
    const int count_ = elements_in<float>();
    const RandomArray<float> values_{size_t(count_)};
    const std::vector<float> copy_ = values_.to_host();
    const EmptyFolder cache_;
};

} // namespace

timing cold_start() {
    const FirstResult first_result;
    double samples[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        samples[round] = first_result.time(3 + round, 1);
    return {median(samples, ROUNDS), median_cub_compile()};
}

timing warm_start() {
    const FirstResult first_result;
    first_result.time(3, 1);
    first_result.crowd_cache(10000);
    double samples[2 * ROUNDS + 1];
    for (double &sample : samples)
        sample = first_result.time(3, 0);
    return {median(samples, std::size(samples)), median_cub_compile()};
}

// The rival is the same call with one thread, which compiles its kernels in a row.
timing prepare() {
    const int64_t shape[] = {1000, 1000};
    jf_job job = JF_JOB_INIT;
    job.ndim = std::size(shape);
    job.shape = shape;
    job.grouping = JF_GROUPING_AXES;
    job.axes = JF_AXIS(1);
    double samples[2][3];
    for (int round = 0; round < 3; round++) {
        for (const size_t threads : {0, 1}) {
            const Reducer reducer(spec_of("f32 x", "min, max, argmax, mean, var"), "", "cuda",
                                  threads);
            const double start = microseconds_now();
            reducer.prepare(job);
            samples[threads][round] = microseconds_now() - start;
        }
    }
    return {median(samples[0], 3), median(samples[1], 3)};
}
