find_package(Threads REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
    message(FATAL_ERROR "cmocka was not found: install libcmocka-dev, or pass -DBUILD_TESTING=OFF")
endif()

add_subdirectory(sim)
add_subdirectory(mpi)

file(GLOB test_sources CONFIGURE_DEPENDS *.c support/*.c)
add_executable(jitfold-tests ${test_sources})
target_include_directories(jitfold-tests PRIVATE .)
target_include_directories(jitfold-tests SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
target_link_libraries(jitfold-tests PRIVATE jitfold ${CMOCKA_LIBRARY} Threads::Threads
                      ${CMAKE_DL_LIBS} m)
add_executable(jitfold-host host/main.c)
target_link_libraries(jitfold-host PRIVATE jitfold)
add_dependencies(jitfold-tests jitfold_command jitfold-host sim_cuda sim_nvrtc sim_builtins sim_files)

# One test body serves every device. Where there is no GPU, its runs are reported as skipped.
function(add_suite suite)
    foreach(device IN LISTS ARGN)
        add_test(NAME ${suite}.${device} COMMAND jitfold-tests ${suite} ${device}
                 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(${suite}.${device} PROPERTIES SKIP_RETURN_CODE 77)
    endforeach()
    set(sim ${CMAKE_CURRENT_BINARY_DIR}/sim)
    if("stand-in" IN_LIST ARGN)
        set_tests_properties(${suite}.stand-in PROPERTIES ENVIRONMENT
                             "LD_LIBRARY_PATH=${sim};JITFOLD_NVRTC=")
    endif()
endfunction()

foreach(suite order layouts types errors cache command specs builtins gallery property groupings
        shapes upkeep precompile partials streams guest)
    add_suite(${suite} cpu stand-in gpu)
endforeach()
add_suite(driver stand-in gpu)
add_suite(nvrtc cpu)
add_suite(messages cpu)
add_suite(check cpu)
add_suite(files cpu)
add_suite(text cpu)
add_suite(interface cpu)

if(JITFOLD_BUILD_EXTRAS)
    set(examples max_run csr_product strategies block_reduce sine_sum dot max)
    if(TARGET cuda_runtime)
        list(APPEND examples cuda_runtime)
    endif()
    foreach(example IN LISTS examples)
        add_test(NAME ${example} COMMAND ${example})
    endforeach()
    add_test(NAME bench COMMAND jitfold-bench --shrink 1024 cpu-sum cpu-argmax)
    set_tests_properties(${examples} bench PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
                         "JITFOLD_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endif()
