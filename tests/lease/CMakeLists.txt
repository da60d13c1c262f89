leasehold_test(lease leasehold_lease)
