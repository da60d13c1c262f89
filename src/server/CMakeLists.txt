leasehold_folder(USES server/config server/serving server/stats)
leasehold_program(leasehold-server SOURCES main.cpp LIBS leasehold_server)

# The shared C++ runtime adds over a megabyte of resident memory, which is why fmt and toml++,
# whose libraries would load it, are used as headers.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ HAS_STATIC_RUNTIME)
if(HAS_STATIC_RUNTIME)
  target_link_options(leasehold-server PRIVATE
    "$<$<CONFIG:Release>:-static-libstdc++;-static-libgcc;-Wl,--gc-sections,--as-needed>")
endif()
