// The kernels of docs/tutorial.md: ways to sum, each against CUB. Those of this file add in any
// order, so they are checked only to within rounding.
#include <cmath>
#include <cub/cub.cuh>

#include "gpu.cuh"

namespace {

constexpr int WARP_SIZE = 32;

__device__ size_t thread_index() {
    return size_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

__global__ void one_atomic_each(const float *x, int count, float *sum) {
    if (thread_index() < count)
        atomicAdd(sum, x[thread_index()]);
}

__global__ void shared_tree(const float *x, int count, float *sum) {
    extern __shared__ float partial[];
    partial[threadIdx.x] = thread_index() < count ? x[thread_index()] : 0;
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        atomicAdd(sum, partial[0]);
}

__device__ float sum_warp(float value) {
    for (int distance = WARP_SIZE / 2; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

__device__ void add_block(float value, float *sum) {
    __shared__ float of_warp[WARP_SIZE];
    value = sum_warp(value);
    if (threadIdx.x % WARP_SIZE == 0)
        of_warp[threadIdx.x / WARP_SIZE] = value;
    __syncthreads();
    if (threadIdx.x >= WARP_SIZE)
        return;
    value = sum_warp(threadIdx.x < blockDim.x / WARP_SIZE ? of_warp[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        atomicAdd(sum, value);
}

// Any grid covers the input, since each thread strides on by the size of the grid.
__global__ void shuffles(const float *x, int count, float *sum) {
    float own = 0;
    for (size_t k = thread_index(); k < count; k += size_t(gridDim.x) * blockDim.x)
        own += x[k];
    add_block(own, sum);
}

// The count is a multiple of 4 here.
__global__ void vector_loads(const float *x, int count, float *sum) {
    float own = 0;
    for (size_t k = thread_index(); k < count / 4; k += size_t(gridDim.x) * blockDim.x) {
        const float4 four = reinterpret_cast<const float4 *>(x)[k];
        own += (four.x + four.y) + (four.z + four.w);
    }
    add_block(own, sum);
}

using Kernel = void (*)(const float *, int, float *);

int resident_blocks(Kernel kernel, int block_size) {
    int each = 0, multiprocessors = 0;
    require_ok(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, block_size, 0));
    require_ok(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    return each * multiprocessors;
}

class Ladder {
  public:
    const int count = elements_in<float>();

    void show(const std::string &name, Kernel kernel, int grid, int block_size) const {
        const Call step = [&] {
            require_ok(cudaMemsetAsync(sums_.data(), 0, sizeof(float)));
            kernel<<<grid, block_size, kernel == shared_tree ? block_size * sizeof(float) : 0>>>(
                values_.data(), count, sums_.data());
        };
        const bool is_slow = kernel == one_atomic_each;
        const std::vector<double> times =
            time_each({step, cub_}, is_slow ? 1 : 5, is_slow ? 3 : 21);
        if (!(std::abs(sums_.to_host()[0] - defined_) < 0.01 * std::sqrt(count)))
            die("%s gives the wrong sum", name.c_str());
        print(name, {times[0], times[1]});
    }

    timing run_jitfold(jf_strategy strategy) const {
        const Reducer reducer(spec_of("f32 x", "sum"));
        const int64_t length = count;
        const jf_input input = {values_.data(), nullptr, JF_TYPE_F32};
        jf_job job = JF_JOB_INIT;
        job.ndim = job.input_count = 1;
        job.shape = &length;
        job.inputs = &input;
        job.output = sums_.data();
        job.output_size = sizeof(float);
        job.strategy = strategy;
        const std::vector<double> times = time_each({[&] { reducer.run(job); }, cub_});
        require_same_bits(sums_.to_host().data(), &defined_, sizeof defined_);
        return {times[0], times[1]};
    }

    static void print(const std::string &name, timing times) {
        std::printf("%s\t%.2f\t%.2f\n", name.c_str(), times.ours, times.rival);
    }

  private:
    const RandomArray<float> values_{size_t(count)};
    const DeviceArray<float> sums_{2};
    const std::vector<float> copy_ = values_.to_host();
    const float defined_ =
        defined_fold(0, count, [&](int64_t k) { return copy_[k]; }, std::plus<float>());
    const Call cub_ = with_scratch([&](void *scratch, size_t &size) {
        return cub::DeviceReduce::Sum(scratch, size, values_.data(), sums_.data() + 1, count);
    });
};

} // namespace

timing tutorial_steps() {
    constexpr int BLOCK_SIZE = 256;
    const Ladder ladder;
    const int largest_grid = ladder.count / BLOCK_SIZE;
    ladder.show("step-atomics", one_atomic_each, largest_grid, BLOCK_SIZE);
    ladder.show("step-shared-memory", shared_tree, largest_grid, BLOCK_SIZE);
    ladder.show("step-shuffles", shuffles, largest_grid, BLOCK_SIZE);
    ladder.show("step-resident-grid", shuffles, resident_blocks(shuffles, BLOCK_SIZE), BLOCK_SIZE);
    ladder.show("step-vector-loads", vector_loads, resident_blocks(vector_loads, BLOCK_SIZE),
                BLOCK_SIZE);
    for (int grid = 64; grid <= largest_grid; grid *= 4)
        ladder.show("grid-" + std::to_string(grid), shuffles, grid, BLOCK_SIZE);
    for (int size = WARP_SIZE; size <= 1024; size *= 2) {
        std::fprintf(stderr, "below, blocks of %d: %d resident\n", size,
                     resident_blocks(shuffles, size));
        ladder.show("block-" + std::to_string(size), shuffles, resident_blocks(shuffles, size),
                    size);
    }
    Ladder::print("step-single-pass", ladder.run_jitfold(JF_STRATEGY_SINGLE_PASS));
    return ladder.run_jitfold(JF_STRATEGY_TWO_PASS);
}
