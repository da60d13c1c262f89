find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
leasehold_folder(USES model source
  LIBS leasehold::client fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads)
