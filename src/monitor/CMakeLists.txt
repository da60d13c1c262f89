find_package(fmt REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent)
leasehold_folder(USES model LIBS PkgConfig::libevent fmt::fmt-header-only Threads::Threads)

# The dashboard's page is compiled in.
foreach(kind html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/dashboard.${kind})
  file(READ page/dashboard.${kind} page_${kind})
endforeach()
configure_file(page/page.h.in page.h @ONLY)
target_include_directories(leasehold_monitor PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
