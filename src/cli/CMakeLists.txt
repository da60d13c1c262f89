find_package(CLI11 REQUIRED)
pkg_check_modules(cli_toml REQUIRED IMPORTED_TARGET tomlplusplus)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
leasehold_program(leasehold SOURCES ${sources} LIBS CLI11::CLI11 leasehold::client leasehold_drill)
target_link_libraries(leasehold PRIVATE leasehold_advice leasehold_probe leasehold_follow_postgres PkgConfig::cli_toml)
target_compile_definitions(leasehold PRIVATE LEASEHOLD_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and optimising the argument parser triples the build time.
target_compile_options(leasehold PRIVATE -O0)
