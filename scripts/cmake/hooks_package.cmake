# <mi/hooks.h>, with a CMake package and a pkg-config file. Both find the header relative to themselves, so an
# installed tree can be moved.
include(CMakePackageConfigHelpers)

add_library(mi_hooks INTERFACE)
add_library(mi::hooks ALIAS mi_hooks)
set_target_properties(mi_hooks PROPERTIES EXPORT_NAME hooks)
target_include_directories(mi_hooks INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/preload/include>")
install(DIRECTORY preload/include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

set(hooks_package_dir "${CMAKE_INSTALL_DATADIR}/cmake/mi-hooks")
install(TARGETS mi_hooks EXPORT mi-hooks INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT mi-hooks NAMESPACE mi:: FILE mi-hooks-config.cmake DESTINATION "${hooks_package_dir}")
# The header only ever gains calls.
write_basic_package_version_file(mi-hooks-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/mi-hooks-config-version.cmake" DESTINATION "${hooks_package_dir}")

file(RELATIVE_PATH headers_from_pc_file "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(scripts/cmake/mi-hooks.pc.in mi-hooks.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/mi-hooks.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")
