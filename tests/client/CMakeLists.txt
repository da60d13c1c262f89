pkg_check_modules(LIBMEMCACHED REQUIRED IMPORTED_TARGET libmemcached)
leasehold_test(client leasehold::client leasehold_client_connections PkgConfig::LIBMEMCACHED)
target_compile_definitions(client_test PRIVATE
  LEASEHOLD_SERVER="${PROJECT_BINARY_DIR}/leasehold-server")
if(TARGET leasehold-server)
  add_dependencies(client_test leasehold-server)
endif()
