# CUDA's libraries take the real ones' names, in a folder that tests put on LD_LIBRARY_PATH.
add_library(sim_cuda SHARED contexts.c fibers.c memory.c modules.c)
set_target_properties(sim_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_source_files_properties(fibers.c PROPERTIES COMPILE_OPTIONS
                            "-fno-sanitize=all;-fcf-protection=none")
target_link_libraries(sim_cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

set(kernel_sanitizers -fno-sanitize=all)
if(JITFOLD_SANITIZE MATCHES "address")
    set(kernel_sanitizers -fsanitize=${JITFOLD_SANITIZE})
endif()
function(add_nvrtc suffix major folder)
    add_library(sim_nvrtc${suffix} SHARED nvrtc.c)
    set_target_properties(sim_nvrtc${suffix} PROPERTIES OUTPUT_NAME nvrtc SOVERSION ${major}
                          LIBRARY_OUTPUT_DIRECTORY ${folder})
    target_compile_definitions(sim_nvrtc${suffix} PRIVATE
        SIM_MAJOR=${major}
        SIM_BUILTINS="libnvrtc-builtins.so.${major}.99"
        SIM_CXX="${CMAKE_CXX_COMPILER}"
        SIM_LANGUAGE="${CMAKE_CURRENT_SOURCE_DIR}/language.hpp"
        SIM_DRIVER="$<TARGET_FILE:sim_cuda>"
        SIM_SANITIZE="${kernel_sanitizers}")
    target_link_libraries(sim_nvrtc${suffix} PRIVATE ${CMAKE_DL_LIBS})

    add_library(sim_builtins${suffix} SHARED builtins.c)
    set_target_properties(sim_builtins${suffix} PROPERTIES OUTPUT_NAME nvrtc-builtins
                          SOVERSION ${major}.99 LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()
add_nvrtc("" 13 ${CMAKE_CURRENT_BINARY_DIR})
add_nvrtc(_older 12 ${CMAKE_CURRENT_BINARY_DIR}/older)
add_dependencies(sim_nvrtc sim_nvrtc_older sim_builtins_older)

# The key of a cache entry knows nothing of the stand-in's own compiler, so its kernels go with it.
set_source_files_properties(nvrtc.c PROPERTIES OBJECT_DEPENDS
                            "${CMAKE_CURRENT_SOURCE_DIR}/language.hpp;${CMAKE_CURRENT_SOURCE_DIR}/machine.h")
add_custom_command(TARGET sim_nvrtc POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${CMAKE_CURRENT_BINARY_DIR}/../kernels-stand-in)

# This one is preloaded into the command, and into the compilers that it starts.
add_library(sim_files SHARED files.c)
set_target_properties(sim_files PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(sim_files PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(sim_files PRIVATE -fno-sanitize=all)
target_link_libraries(sim_files PRIVATE ${CMAKE_DL_LIBS})

foreach(library sim_cuda sim_nvrtc sim_nvrtc_older)
    target_include_directories(${library} PRIVATE ${PROJECT_SOURCE_DIR}/src
                               ${PROJECT_SOURCE_DIR}/include)
endforeach()
