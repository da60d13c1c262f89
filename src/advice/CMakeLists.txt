find_package(fmt REQUIRED)
leasehold_folder(USES model LIBS fmt::fmt-header-only)
