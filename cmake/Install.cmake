# Nothing that is installed names the prefix, so the tree, and CPack's archive of it, can be moved.
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/jitfold)

install(TARGETS jitfold jitfold_static EXPORT jitfold-targets)
if(TARGET jitfold_command)
    install(TARGETS jitfold_command EXPORT jitfold-targets)
endif()
install(EXPORT jitfold-targets NAMESPACE jitfold:: DESTINATION ${package_dir})
install(FILES include/jitfold.h TYPE INCLUDE)
install(FILES docs/jitfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
# The manual, and what it links to.
install(FILES README.md TYPE DOC)
install(FILES include/jitfold.h include/jitfold_mpi.h DESTINATION ${CMAKE_INSTALL_DOCDIR}/include)
install(DIRECTORY tools/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}/tools)
install(DIRECTORY templates/ops DESTINATION ${CMAKE_INSTALL_DOCDIR}/templates)
install(DIRECTORY docs TYPE DOC PATTERN jitfold.1 EXCLUDE)

if(TARGET jitfold_mpi)
    set_target_properties(jitfold_mpi PROPERTIES INSTALL_RPATH "$ORIGIN")
    install(TARGETS jitfold_mpi EXPORT jitfold-mpi-targets)
    install(EXPORT jitfold-mpi-targets NAMESPACE jitfold:: DESTINATION ${package_dir})
    install(FILES cmake/jitfold-mpi.cmake DESTINATION ${package_dir})
    install(FILES include/jitfold_mpi.h TYPE INCLUDE)
endif()

write_basic_package_version_file(jitfold-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/jitfold-config.cmake ${PROJECT_BINARY_DIR}/jitfold-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/jitfold.pc.in jitfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/jitfold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(is_top_level)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_PACKAGE_FILE_NAME jitfold-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_STRIP_FILES ON)
    include(CPack)
endif()
