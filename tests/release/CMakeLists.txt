# The program includes the old header that lies beside it, and runs with today's shared library.
add_executable(program-0.1 0.1/program.c)
target_link_libraries(program-0.1 PRIVATE jitfold)
add_test(NAME program-0.1 COMMAND program-0.1 ${CMAKE_CURRENT_SOURCE_DIR}/0.1/specs.jf)
set_tests_properties(program-0.1 PROPERTIES ENVIRONMENT
                     "JITFOLD_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
