pkg_check_modules(follow_xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
leasehold_folder(USES follow LIBS PkgConfig::follow_xxhash)
