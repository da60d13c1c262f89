pkg_check_modules(zlib REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET GLOBAL libzstd)
leasehold_folder(USES follow LIBS PkgConfig::zlib PkgConfig::zstd)
