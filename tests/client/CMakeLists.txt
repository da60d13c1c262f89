pkg_check_modules(LIBMEMCACHED REQUIRED IMPORTED_TARGET libmemcached)
leasehold_test(client leasehold::client PkgConfig::LIBMEMCACHED)
target_include_directories(client_test PRIVATE ${PROJECT_SOURCE_DIR}/src/client)
target_compile_definitions(client_test PRIVATE
  LEASEHOLD_SERVER="${PROJECT_BINARY_DIR}/leasehold-server")
if(TARGET leasehold-server)
  add_dependencies(client_test leasehold-server)
endif()
