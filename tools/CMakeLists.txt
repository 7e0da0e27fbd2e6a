file(GLOB command_sources CONFIGURE_DEPENDS command/*.c)
add_executable(jitfold_command ${command_sources})
target_link_libraries(jitfold_command PRIVATE jitfold_static m)
set_target_properties(jitfold_command PROPERTIES OUTPUT_NAME jitfold)

if(JITFOLD_BUILD_EXTRAS)
    add_subdirectory(bench)
endif()
