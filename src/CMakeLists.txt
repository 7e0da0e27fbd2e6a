find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
    message(FATAL_ERROR "xxhash.h was not found: install libxxhash-dev, or set XXHASH_INCLUDE_DIR")
endif()

set(template_root ${PROJECT_SOURCE_DIR}/templates)
file(GLOB_RECURSE templates CONFIGURE_DEPENDS RELATIVE ${template_root} ${template_root}/*)
list(JOIN templates "," template_names)
list(TRANSFORM templates PREPEND ${template_root}/)
add_custom_command(
    OUTPUT embedded.c
    COMMAND ${CMAKE_COMMAND} -DROOT=${template_root} -DFILES=${template_names} -DOUTPUT=embedded.c
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${templates} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(mpi|python/native)/[^/]*$")
add_library(jitfold_objects OBJECT ${sources} embedded.c)
target_include_directories(jitfold_objects PRIVATE . ${template_root} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(jitfold_objects SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_target_properties(jitfold_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)

add_library(jitfold SHARED $<TARGET_OBJECTS:jitfold_objects>)
add_library(jitfold_static STATIC $<TARGET_OBJECTS:jitfold_objects>)
foreach(library jitfold jitfold_static)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    # By name, so that the installed package depends on no other.
    target_link_libraries(${library} PRIVATE pthread ${CMAKE_DL_LIBS} m)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME jitfold
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                          ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    add_library(jitfold::${library} ALIAS ${library})
endforeach()
set_target_properties(jitfold PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

if(JITFOLD_MPI AND MPI_C_FOUND)
    add_library(jitfold_mpi SHARED mpi/allreduce.c)
    add_library(jitfold::jitfold_mpi ALIAS jitfold_mpi)
    target_link_libraries(jitfold_mpi PUBLIC jitfold PRIVATE MPI::MPI_C pthread)
    include(${PROJECT_SOURCE_DIR}/cmake/jitfold-mpi.cmake)
    jitfold_pass_on_mpi(jitfold_mpi) # jitfold-config.cmake does the same for an installed copy
    set_target_properties(jitfold_mpi PROPERTIES C_VISIBILITY_PRESET hidden
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                          VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
