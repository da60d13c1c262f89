pkg_check_modules(bench_uring REQUIRED IMPORTED_TARGET liburing)

leasehold_program(leasehold-bench-load
  SOURCES load/main.cpp load/plan.cpp load/keys.cpp load/generator.cpp LIBS leasehold_base)
leasehold_program(leasehold-bench-floor SOURCES floor/main.cpp
  LIBS leasehold_base PkgConfig::bench_uring)
leasehold_program(leasehold-bench-threads SOURCES threads/main.cpp LIBS leasehold_cache)
foreach(program load floor threads)
  target_include_directories(leasehold-bench-${program} PRIVATE .)
endforeach()
