# Passes MPI on to what links `target`, in whichever of C and C++ it has been found.
function(jitfold_pass_on_mpi target)
    foreach(mpi MPI::MPI_C MPI::MPI_CXX)
        if(TARGET ${mpi})
            set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                         $<BUILD_INTERFACE:${mpi}>)
        endif()
    endforeach()
    # In C++, mpi.h may declare bindings that need a library which MPI::MPI_C does not link.
    if(NOT TARGET MPI::MPI_CXX)
        set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS
                     $<BUILD_INTERFACE:OMPI_SKIP_MPICXX> $<BUILD_INTERFACE:MPICH_SKIP_MPICXX>)
    endif()
endfunction()
