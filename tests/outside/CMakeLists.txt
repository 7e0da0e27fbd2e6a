# Somebody else's project, in LANGUAGES, whose sources are in the last of those. It takes jitfold
# from a git URL if it is given one, else as installed.
cmake_minimum_required(VERSION 3.18)
project(outside ${LANGUAGES})

if(DEFINED URL)
    include(FetchContent)
    set(JITFOLD_MPI ON CACHE BOOL "")
    FetchContent_Declare(jitfold GIT_REPOSITORY ${URL} GIT_TAG main)
    FetchContent_MakeAvailable(jitfold)
else()
    find_package(jitfold 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
endif()

list(GET LANGUAGES -1 language)
set(mpi_source ../../tools/examples/mpi_field.c)
if(language STREQUAL "CXX")
    set(mpi_source ranks.cpp)
endif()
set_source_files_properties(${SOURCE} PROPERTIES LANGUAGE ${language})

add_executable(with_shared ${SOURCE})
target_link_libraries(with_shared PRIVATE jitfold::jitfold)
add_executable(with_static ${SOURCE})
target_link_libraries(with_static PRIVATE jitfold::jitfold_static)
if(TARGET jitfold::jitfold_mpi)
    add_executable(with_mpi ${mpi_source})
    target_link_libraries(with_mpi PRIVATE jitfold::jitfold_mpi m)
endif()
