// Checks jitfold's own prototypes, structs and constants against cuda.h and nvrtc.h. It is C++, in
// which a function's type can be taken apart.
#include <cstdio>
#include <cstdlib>

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#endif

#if defined(CUDA_VERSION) && CUDA_VERSION >= 13000
#include <cstddef>
#include <cstring>
#include <type_traits>

#include "backend/cuda/driver.h"
#include "compile/nvrtc_library.h"

namespace {

int checks, failures;

void check(bool holds, const char *what) {
    checks++;
    failures += !holds;
    if (!holds)
        std::printf("failed: %s\n", what);
}

// Integers, enums and pointers of one size travel alike. So must what two pointers point to, unless
// one of them hides it.
template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> &&
                  std::is_scalar_v<OurTarget> && std::is_scalar_v<TheirTarget>)
        return is_passed_alike<OurTarget, TheirTarget>();
    else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>)
        return std::is_scalar_v<OurTarget> == std::is_scalar_v<TheirTarget> ||
               std::is_same_v<std::remove_const_t<TheirTarget>, void>;
    else
        return sizeof(Ours) == sizeof(Theirs) && std::is_scalar_v<Theirs> &&
               std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
}

template <class... Ours, class Status, class... Theirs>
constexpr bool is_called_alike(int (*)(Ours...), Status (*)(Theirs...)) {
    if constexpr (sizeof...(Ours) == sizeof...(Theirs))
        return sizeof(Status) == sizeof(int) && (is_passed_alike<Ours, Theirs>() && ...);
    else
        return false;
}

#define CHECK(condition) check(condition, #condition)
#define SPELLING_OF(name) #name

// The header renames a call whose bare symbol is an older one.
#define CHECK_CALL(member, symbol, parameters)                                                     \
    check(is_called_alike(static_cast<int(*) parameters>(nullptr),                                 \
                          static_cast<decltype(&symbol)>(nullptr)),                                \
          "the prototype of " #symbol);                                                            \
    check(std::strcmp(#symbol, SPELLING_OF(symbol)) == 0, #symbol " is the current version");
#define CHECK_CONSTANT(ours, value, theirs) CHECK(int(ours) == int(theirs));
#define CHECK_ERROR(value, theirs) CHECK(value == theirs);

void check_structs() {
    CHECK(sizeof(jf_cuda_launch) == sizeof(CUlaunchConfig));
    CHECK(offsetof(jf_cuda_launch, grid) == offsetof(CUlaunchConfig, gridDimX));
    CHECK(offsetof(jf_cuda_launch, block) == offsetof(CUlaunchConfig, blockDimX));
    CHECK(offsetof(jf_cuda_launch, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes));
    CHECK(offsetof(jf_cuda_launch, stream) == offsetof(CUlaunchConfig, hStream));
    CHECK(offsetof(jf_cuda_launch, attributes) == offsetof(CUlaunchConfig, attrs));
    CHECK(offsetof(jf_cuda_launch, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
    CHECK(sizeof(jf_cuda_launch_attribute) == sizeof(CUlaunchAttribute));
    CHECK(offsetof(jf_cuda_launch_attribute, value.flag) ==
          offsetof(CUlaunchAttribute, value.programmaticStreamSerializationAllowed));
}

} // namespace

int main() {
    JF_CUDA_CALLS(CHECK_CALL)
    JF_CUDA_LATER_CALLS(CHECK_CALL)
    JF_CUDA_CONSTANTS(CHECK_CONSTANT)
    JF_CUDA_LASTING_ERRORS(CHECK_ERROR)
    check_structs();

    JF_NVRTC_CALLS(CHECK_CALL)
    CHECK(int(JF_NVRTC_OUT_OF_MEMORY) == int(NVRTC_ERROR_OUT_OF_MEMORY));
    CHECK(int(JF_NVRTC_COMPILATION_FAILED) == int(NVRTC_ERROR_COMPILATION));
    CHECK(int(JF_NVRTC_BUILTINS_FAILED) == int(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE));
    std::printf("%d of %d declarations agree\n", checks - failures, checks);
    return failures > 0;
}

#else

int main() {
    std::puts("skipped: there is no cuda.h and nvrtc.h of CUDA 13; set JITFOLD_CUDA_HEADERS");
    return std::getenv("JITFOLD_TEST_NEEDS_NVRTC") != nullptr ? 1 : 77; // as CI has it
}

#endif
