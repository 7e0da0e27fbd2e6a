if(NOT TARGET jitfold_mpi)
    add_test(NAME mpi COMMAND sh -c "echo 'skipped: CMake found no MPI'; exit 77")
    set_tests_properties(mpi PROPERTIES SKIP_RETURN_CODE 77)
    return()
endif()

add_executable(jitfold-mpi-tests ranks_test.c ../support/definition.c)
add_executable(jitfold-mpi-sessions sessions_test.c)
foreach(program jitfold-mpi-tests jitfold-mpi-sessions)
    target_sources(${program} PRIVATE ../support/harness.c ../support/driver.c)
    target_include_directories(${program} PRIVATE ..)
    target_include_directories(${program} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
    target_link_libraries(${program} PRIVATE jitfold_mpi ${CMOCKA_LIBRARY} ${CMAKE_DL_LIBS} m)
endforeach()

# Open MPI must be told that root may run it, on fewer cores than ranks, and with no network. It also
# leaks, in plug-ins that are unloaded before LeakSanitizer could name them.
set(environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none
    OMPI_MCA_plm_rsh_agent=false ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0
    JITFOLD_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

function(add_mpi_test name ranks program)
    add_test(NAME mpi.${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
             $<TARGET_FILE:${program}> ${ARGN})
    set_tests_properties(mpi.${name} PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77
                         TIMEOUT 600)
endfunction()

foreach(ranks 1 2 3 4 7)
    add_mpi_test(cpu.${ranks} ${ranks} jitfold-mpi-tests cpu)
endforeach()
add_mpi_test(sessions 3 jitfold-mpi-sessions)
add_mpi_test(gpu.3 3 jitfold-mpi-tests gpu)
if(JITFOLD_BUILD_EXTRAS)
    add_mpi_test(field 4 mpi_field)
    add_mpi_test(bench 2 jitfold-bench-mpi)
endif()

list(APPEND environment LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/sim JITFOLD_NVRTC=)
list(TRANSFORM environment REPLACE "^JITFOLD_CACHE_DIR=.*" "\\0-stand-in")
add_mpi_test(stand-in.3 3 jitfold-mpi-tests stand-in)
