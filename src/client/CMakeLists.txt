find_package(OpenSSL REQUIRED)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

# Unlike the other folders: users see include/ alone, and link no other part of the project.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(leasehold_client STATIC ${sources})
add_library(leasehold::client ALIAS leasehold_client)
leasehold_configure(leasehold_client)
set_target_properties(leasehold_client PROPERTIES EXPORT_NAME client POSITION_INDEPENDENT_CODE ON)
target_include_directories(leasehold_client
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${PROJECT_BINARY_DIR}/headers/leasehold_base)
target_link_libraries(leasehold_client PRIVATE OpenSSL::SSL PkgConfig::HIREDIS Threads::Threads)
