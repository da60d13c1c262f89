find_package(OpenSSL REQUIRED)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(${PROJECT_SOURCE_DIR}/include)
add_subdirectory(connections)
add_subdirectory(strategies)
add_subdirectory(probing)

# Unlike the other folders: users see include/ alone, and link no other part of the project. So the
# subfolders' objects go into this one archive, and are not linked as targets.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(leasehold_client STATIC ${sources}
  $<TARGET_OBJECTS:leasehold_client_connections>
  $<TARGET_OBJECTS:leasehold_client_strategies>
  $<TARGET_OBJECTS:leasehold_client_probing>)
add_library(leasehold::client ALIAS leasehold_client)
leasehold_configure(leasehold_client)
set_target_properties(leasehold_client PROPERTIES EXPORT_NAME client)
target_include_directories(leasehold_client
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE $<TARGET_PROPERTY:leasehold_client_strategies,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(leasehold_client PRIVATE OpenSSL::SSL PkgConfig::HIREDIS Threads::Threads)
