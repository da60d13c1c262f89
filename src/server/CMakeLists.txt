find_package(fmt REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(toml REQUIRED tomlplusplus)
leasehold_room(server USES cache monitor net protocol LIBS fmt::fmt-header-only OpenSSL::Crypto)
target_include_directories(leasehold_server SYSTEM PRIVATE ${toml_INCLUDE_DIRS})
target_compile_definitions(leasehold_server PUBLIC LEASEHOLD_VERSION="${PROJECT_VERSION}")
leasehold_program(leasehold-server SOURCES main.cpp LIBS leasehold_server)

# The shared C++ runtime adds over a megabyte of resident memory, which is why fmt and toml++,
# whose libraries would load it, are used as headers.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ HAS_STATIC_RUNTIME)
if(HAS_STATIC_RUNTIME)
  target_link_options(leasehold-server PRIVATE
    "$<$<CONFIG:Release>:-static-libstdc++;-static-libgcc;-Wl,--gc-sections,--as-needed>")
endif()
