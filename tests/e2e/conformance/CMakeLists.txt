find_package(nlohmann_json REQUIRED)
leasehold_program(conformance-driver SOURCES cpp_driver.cpp
  LIBS leasehold::client nlohmann_json::nlohmann_json)
