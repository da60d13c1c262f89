find_package(nlohmann_json REQUIRED)
leasehold_folder(USES server/config server/serving server/stats LIBS nlohmann_json::nlohmann_json)
if(LEASEHOLD_PROFILE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING)
  include(${PROJECT_SOURCE_DIR}/cmake/ProfiledServer.cmake)
  set_target_properties(leasehold_server leasehold_server_config leasehold_server_serving
    leasehold_server_stats leasehold_server_training leasehold-training PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  leasehold_program(leasehold-server SOURCES main.cpp LIBS leasehold_server)
endif()

# The shared C++ runtime adds over a megabyte of resident memory, which is why fmt and toml++,
# whose libraries would load it, are used as headers.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ HAS_STATIC_RUNTIME)
if(HAS_STATIC_RUNTIME)
  target_link_options(leasehold-server PRIVATE
    "$<$<CONFIG:Release>:-static-libstdc++;-static-libgcc;-Wl,--gc-sections,--as-needed>")
endif()
