add_executable(jitfold-bench main.c support.c cpu.c cpu_rivals.c)
target_link_libraries(jitfold-bench PRIVATE jitfold_static)
set_source_files_properties(cpu_rivals.c PROPERTIES COMPILE_OPTIONS "-O3;-march=native")

# CUB takes a minute or so to compile, so the GPU rivals are built only on request.
option(JITFOLD_BENCH_RIVALS "Build the benchmark's GPU cases, where nvcc exists" OFF)
set(JITFOLD_CCCL_DIR "" CACHE PATH "The folder that holds cub/, for a newer CUB than the toolkit's")
if(NOT JITFOLD_BENCH_RIVALS)
    return()
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
    message(WARNING "nvcc was not found, so jitfold-bench will skip its GPU cases")
    return()
endif()

set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPU that the rivals are compiled for")
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
set(rival_folders ${JITFOLD_CCCL_DIR} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
foreach(folder IN LISTS CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES)
    list(APPEND rival_folders ${folder}/cccl)
endforeach()
list(JOIN rival_folders ":" rival_path)

target_sources(jitfold-bench PRIVATE gpu.cu host.cu scans.cu segments.cu startup.cu steps.cu tables.cu
               views.cu)
target_include_directories(jitfold-bench PRIVATE ${JITFOLD_CCCL_DIR})
target_compile_definitions(jitfold-bench PRIVATE HAS_GPU_RIVALS RIVAL_INCLUDE_PATH="${rival_path}")
target_compile_options(jitfold-bench PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-ffp-contract=off>)
target_link_libraries(jitfold-bench PRIVATE CUDA::cublas CUDA::nvrtc)
set_target_properties(jitfold-bench PROPERTIES CUDA_STANDARD 17
                      CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
