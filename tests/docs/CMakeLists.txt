# Builds and runs the C example of a page. It is cut out as PAGE.h, which a frame here includes.
function(add_example page frame)
    set(path ${PROJECT_SOURCE_DIR}/${page})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(REGEX MATCH "\n```c\n([^`]*)```" block "${text}")
    get_filename_component(name ${page} NAME)
    file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.h "${CMAKE_MATCH_1}")

    add_executable(docs-${frame} ${frame}.c)
    target_include_directories(docs-${frame} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(docs-${frame} PRIVATE jitfold)
    add_test(NAME docs.${frame} COMMAND docs-${frame})
    set_tests_properties(docs.${frame} PROPERTIES PASS_REGULAR_EXPRESSION "^${ARGN}\n$"
                         ENVIRONMENT "JITFOLD_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endfunction()

add_example(README.md readme 32)
add_example(docs/embedding.md embedding "0.25 at 2")
add_example(docs/keys.md keys "2 8 5")
add_example(docs/scans.md scans "0 1 3 7")
add_example(docs/partials.md partials 1234)
