cmake_minimum_required(VERSION 3.18)

# The header is the one place where the version is written.
file(STRINGS include/jitfold.h version_lines REGEX "^#define JF_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(jitfold VERSION ${version} LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(JITFOLD_BUILD_EXTRAS "Build the examples and the benchmark" ${is_top_level})
option(JITFOLD_MPI "Build libjitfold_mpi, if MPI is found" ${is_top_level})
option(JITFOLD_INSTALL "Add the rules that install and pack" ${is_top_level})
option(JITFOLD_WERROR "Treat warnings as errors" OFF)
set(JITFOLD_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(is_top_level)
    option(BUILD_TESTING "Build the tests, which need cmocka and a C++ compiler" ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    add_compile_options(-O2) # inside a project that chose no build type
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Tests and the benchmark compare bits with reference folds, which must not be contracted either.
set(c_options -ffp-contract=off -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2
    -Wstrict-prototypes -Wmissing-prototypes -Wcast-qual -Wwrite-strings -Wundef -Wvla)
if(JITFOLD_WERROR)
    list(APPEND c_options -Werror)
endif()
if(JITFOLD_SANITIZE)
    list(APPEND c_options -fsanitize=${JITFOLD_SANITIZE} -fno-sanitize-recover=all
         -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${JITFOLD_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${c_options}>")
add_compile_definitions(_GNU_SOURCE)

include(GNUInstallDirs)
if(JITFOLD_MPI)
    find_package(MPI COMPONENTS C)
endif()

add_subdirectory(src)
if(SKBUILD AND is_top_level) # pip is building the Python package; see pyproject.toml
    add_subdirectory(src/python)
else()
    add_subdirectory(tools)
endif()
if(JITFOLD_INSTALL)
    include(cmake/Install.cmake)
endif()
if(BUILD_TESTING AND is_top_level)
    enable_testing()
    add_subdirectory(tests)
endif()
