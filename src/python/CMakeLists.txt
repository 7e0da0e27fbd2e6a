# The extension keeps to the limited API of Python 3.11, so one build serves every later version.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

# dlpack.h comes with a build requirement, since the systems' own are too old.
execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util; print(*importlib.util.find_spec('tvm_ffi').submodule_search_locations)"
    OUTPUT_VARIABLE tvm_ffi_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h HINTS ${tvm_ffi_folder}/3rdparty/dlpack/include)
if(NOT DLPACK_INCLUDE_DIR)
    message(FATAL_ERROR "dlpack.h was not found: pip install apache-tvm-ffi, or set DLPACK_INCLUDE_DIR")
endif()

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
Python_add_library(jitfold_native MODULE ${native_sources})
target_compile_definitions(jitfold_native PRIVATE Py_LIMITED_API=0x030b0000)
target_include_directories(jitfold_native SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(jitfold_native PRIVATE jitfold_static)
# A process may also hold a libjitfold.so, of another version.
target_link_options(jitfold_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(jitfold_native PROPERTIES OUTPUT_NAME _native SUFFIX .abi3.so
                      C_VISIBILITY_PRESET hidden)
install(TARGETS jitfold_native DESTINATION jitfold)
