pkg_check_modules(follow_xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
leasehold_room(follow USES source client monitor LIBS PkgConfig::follow_xxhash)
