pkg_check_modules(libpq REQUIRED IMPORTED_TARGET GLOBAL libpq)
pkg_check_modules(libmariadb REQUIRED IMPORTED_TARGET GLOBAL libmariadb)
pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
leasehold_folder(USES model LIBS PkgConfig::libpq PkgConfig::libmariadb PkgConfig::sqlite3)
