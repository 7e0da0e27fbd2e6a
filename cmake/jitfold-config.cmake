# Gives jitfold::jitfold, jitfold::jitfold_static and jitfold::jitfold_command; with COMPONENTS mpi,
# also jitfold::jitfold_mpi.
include("${CMAKE_CURRENT_LIST_DIR}/jitfold-targets.cmake")

foreach(jitfold_component IN LISTS jitfold_FIND_COMPONENTS)
    if(jitfold_component STREQUAL "mpi" AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/jitfold-mpi-targets.cmake")
        # FindMPI can look only in a language that the project has enabled.
        if(CMAKE_C_COMPILER_LOADED)
            find_package(MPI QUIET COMPONENTS C)
        else()
            find_package(MPI QUIET COMPONENTS CXX)
        endif()
        if(MPI_FOUND)
            include("${CMAKE_CURRENT_LIST_DIR}/jitfold-mpi-targets.cmake")
            include("${CMAKE_CURRENT_LIST_DIR}/jitfold-mpi.cmake")
            jitfold_pass_on_mpi(jitfold::jitfold_mpi)
            set(jitfold_mpi_FOUND TRUE)
        endif()
    endif()
    if(jitfold_FIND_REQUIRED_${jitfold_component} AND NOT jitfold_${jitfold_component}_FOUND)
        set(jitfold_FOUND FALSE)
        set(jitfold_NOT_FOUND_MESSAGE "jitfold has no component ${jitfold_component}; the only one "
            "is mpi, which needs MPI both where jitfold was built and here")
    endif()
endforeach()
