leasehold_test(probe leasehold::client)
target_include_directories(probe_test PRIVATE ${PROJECT_SOURCE_DIR}/src/client)
