pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent)
leasehold_room(monitor USES model LIBS PkgConfig::libevent Threads::Threads)
