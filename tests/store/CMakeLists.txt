find_package(rapidcheck REQUIRED)
leasehold_test(store leasehold_store rapidcheck)
