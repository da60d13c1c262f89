pkg_check_modules(base_toml REQUIRED IMPORTED_TARGET tomlplusplus)
leasehold_test(base leasehold_base PkgConfig::base_toml)
