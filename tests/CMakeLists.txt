find_package(Threads REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
    message(FATAL_ERROR "cmocka was not found: install libcmocka-dev, or pass -DBUILD_TESTING=OFF")
endif()

enable_language(CXX)
add_subdirectory(sim)
add_subdirectory(mpi)
add_subdirectory(docs)
add_subdirectory(release)
if(JITFOLD_SANITIZE MATCHES "fuzzer")
    add_subdirectory(fuzz)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS *.c support/*.c)
add_executable(jitfold-tests ${test_sources})
target_include_directories(jitfold-tests PRIVATE .)
set_source_files_properties(plans_test.c PROPERTIES INCLUDE_DIRECTORIES
                            "${PROJECT_SOURCE_DIR}/src;${PROJECT_SOURCE_DIR}/templates")
target_include_directories(jitfold-tests SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
# The static library, so that its allocations can be counted; see support/allocations.h.
target_link_libraries(jitfold-tests PRIVATE jitfold_command_parts jitfold_static ${CMOCKA_LIBRARY}
                      Threads::Threads ${CMAKE_DL_LIBS} m)
foreach(call malloc calloc realloc reallocarray aligned_alloc posix_memalign vasprintf
        __vasprintf_chk free)
    target_link_options(jitfold-tests PRIVATE LINKER:--wrap=${call})
endforeach()
add_executable(jitfold-host host/main.c)
target_link_libraries(jitfold-host PRIVATE jitfold)
add_dependencies(jitfold-tests jitfold_command jitfold-host sim_cuda sim_nvrtc sim_builtins sim_files)

# These compile many kernels for the CPU, and are about what happens around them. They keep their
# own, so that no other suite gets one that was not optimised.
set(unoptimised_suites cache upkeep precompile process failures errors check command files text tables docs)
set(unoptimised JITFOLD_TEST_CACHE=${CMAKE_CURRENT_BINARY_DIR}/kernels-unoptimised
                JITFOLD_CC=${CMAKE_CURRENT_SOURCE_DIR}/quick-cc)

# One test body serves every device. Where there is no GPU, its runs are reported as skipped. The
# suites of a device share their kernels, from run to run too.
function(add_suite suite)
    foreach(device IN LISTS ARGN)
        add_test(NAME ${suite}.${device} COMMAND jitfold-tests ${suite} ${device}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set(environment JITFOLD_TEST_CACHE=${CMAKE_CURRENT_BINARY_DIR}/kernels-${device})
        if(device STREQUAL "cpu" AND suite IN_LIST unoptimised_suites)
            set(environment ${unoptimised})
        endif()
        if(device STREQUAL "stand-in")
            list(APPEND environment LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/sim JITFOLD_NVRTC=)
        endif()
        set_tests_properties(${suite}.${device} PROPERTIES SKIP_RETURN_CODE 77
                             ENVIRONMENT "${environment}")
    endforeach()
endfunction()

foreach(suite order layouts types errors cache command specs builtins gallery property groupings
        shapes upkeep precompile partials streams guest release inference faults range views fields
        keys selection exact scans scan_uses math nan complex_numbers pairs blocks)
    add_suite(${suite} cpu stand-in gpu)
endforeach()
add_suite(driver stand-in gpu)
add_suite(agreement stand-in gpu)
add_suite(soak stand-in gpu)
set_tests_properties(soak.gpu PROPERTIES RUN_SERIAL ON)
add_suite(failures cpu stand-in)
add_suite(docs cpu)
add_suite(nvrtc cpu)
add_suite(messages cpu)
add_suite(slips cpu)
add_suite(plans cpu)
add_suite(rounding cpu gpu)
add_suite(check cpu)
add_suite(files cpu)
add_suite(text cpu)
add_suite(tables cpu stand-in gpu)
add_suite(interface cpu)
add_suite(process cpu)

set(JITFOLD_PYTEST "" CACHE FILEPATH "The pytest of an environment that has the package; tools/test sets it")
if(JITFOLD_PYTEST)
    add_test(NAME python COMMAND ${JITFOLD_PYTEST} --quiet ${CMAKE_CURRENT_SOURCE_DIR}/python)
    set_tests_properties(python PROPERTIES COST 100 ENVIRONMENT "${unoptimised}")
endif()
# The longest start first, so that no core is left to finish alone.
set_tests_properties(builtins.cpu nvrtc.cpu docs.cpu failures.stand-in agreement.stand-in
                     PROPERTIES COST 50)

find_package(CUDAToolkit QUIET)
set(JITFOLD_CUDA_HEADERS "${CUDAToolkit_INCLUDE_DIRS}" CACHE STRING
    "The folders of cuda.h and nvrtc.h, against which a test checks jitfold's own declarations")
add_executable(jitfold-declarations declarations.cpp)
target_include_directories(jitfold-declarations PRIVATE ../src ../include)
target_include_directories(jitfold-declarations SYSTEM PRIVATE ${JITFOLD_CUDA_HEADERS})
set_target_properties(jitfold-declarations PROPERTIES CXX_STANDARD 17)
add_test(NAME declarations COMMAND jitfold-declarations)
set_tests_properties(declarations PROPERTIES SKIP_RETURN_CODE 77)

if(JITFOLD_BUILD_EXTRAS)
    set(examples max_run csr_offsets csr_product moving_average k_means n_body nearest_neighbours radial_distribution strategies block_reduce sine_sum dot max)
    if(TARGET cuda_runtime)
        list(APPEND examples cuda_runtime)
    endif()
    foreach(example IN LISTS examples)
        add_test(NAME ${example} COMMAND ${example})
    endforeach()
    add_test(NAME bench COMMAND jitfold-bench --shrink 1024 cpu-sum cpu-argmax cpu-short)
    set_tests_properties(${examples} bench PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                         "JITFOLD_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endif()
