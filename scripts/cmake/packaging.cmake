# `cmake --install` and the Debian package.

include(scripts/cmake/hooks_package.cmake)

install(DIRECTORY docs DESTINATION "${CMAKE_INSTALL_DOCDIR}" PATTERN mi.1 EXCLUDE)
# The manual's links lead there.
install(DIRECTORY tests/examples DESTINATION "${CMAKE_INSTALL_DOCDIR}/tests")
install(FILES README.md CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
install(FILES docs/mi.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES scripts/completion.bash DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" RENAME mi)

# LD_PRELOAD=libmi.so finds /usr/local/lib only through the loader's cache.
install(CODE [[
  execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(user STREQUAL "0" AND "$ENV{DESTDIR}" STREQUAL "" AND CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$")
    execute_process(COMMAND /sbin/ldconfig)
  endif()
]])

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES bin/mi)
set(CPACK_PACKAGE_CONTACT "Memory Inspector maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Loaded at run time, so dpkg-shlibdeps does not see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libdebuginfod1)
include(CPack)
