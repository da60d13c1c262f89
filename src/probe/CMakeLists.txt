find_package(nlohmann_json REQUIRED)
leasehold_folder(USES source client monitor LIBS nlohmann_json::nlohmann_json)
# Nothing here is hot, and optimising the JSON library takes long.
target_compile_options(leasehold_probe PRIVATE -O0)
