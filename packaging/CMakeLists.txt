include(CMakePackageConfigHelpers)

# The client library, for find_package and pkg-config. Both keep working if the tree is moved.
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/leasehold)
install(TARGETS leasehold_client EXPORT leasehold-targets)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/leasehold TYPE INCLUDE)
install(EXPORT leasehold-targets NAMESPACE leasehold:: DESTINATION ${cmake_folder})
write_basic_package_version_file(leasehold-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES leasehold-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/leasehold-config-version.cmake
  DESTINATION ${cmake_folder})

file(RELATIVE_PATH includes_from_pc
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(leasehold.pc.in leasehold.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/leasehold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT LEASEHOLD_PROGRAMS)
  return()
endif()

foreach(program leasehold-server leasehold)
  add_custom_command(OUTPUT ${program}.1.gz
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -DVERSION=${PROJECT_VERSION}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/man/write.cmake
    DEPENDS ${program} man/${program}.1.in man/write.cmake VERBATIM)
  install(TARGETS ${program})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()
add_custom_target(manual-pages ALL DEPENDS leasehold-server.1.gz leasehold.1.gz)

install(FILES leasehold.service DESTINATION lib/systemd/system)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC OPTIONAL)
foreach(language python ruby node)
  install(FILES ${PROJECT_SOURCE_DIR}/clients/${language}/README.md
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/clients/${language})
endforeach()
install(FILES policy.toml server.env DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# Only the Debian package writes to /etc, since dpkg keeps an operator's changes there.
install(FILES policy.toml server.env DESTINATION /etc/leasehold COMPONENT debian EXCLUDE_FROM_ALL)
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} leasehold ALL / ${PROJECT_BINARY_DIR} leasehold debian /)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Leasehold maintainers <>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY
  "memcached replacement with leases against stale sets and thundering herds")
set(CPACK_PACKAGE_DESCRIPTION [[
Leasehold serves memcached's protocols and the string commands of Redis.
A reader that misses takes a lease, so one query serves a crowd, and a value
that was loaded before an invalidation is not cached after it.

This package holds the server, the leasehold tool and the C++ client library.]])
set(CPACK_LIBRARY_ARCHITECTURE ${CMAKE_LIBRARY_ARCHITECTURE})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/arrange.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The first is for the maintainer scripts. The second has the kill that the unit reloads with.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "init-system-helpers (>= 1.54), procps")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libhiredis-dev, libssl-dev, pkg-config")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
include(CPack)
