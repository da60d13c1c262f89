pkg_check_modules(uring REQUIRED IMPORTED_TARGET GLOBAL liburing>=2.3)
find_package(OpenSSL 3 REQUIRED)
leasehold_folder(USES base LIBS PkgConfig::uring OpenSSL::SSL Threads::Threads)
