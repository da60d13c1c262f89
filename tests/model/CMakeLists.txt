leasehold_test(model leasehold_model)
