leasehold_test(probe leasehold::client leasehold_client_probing)
