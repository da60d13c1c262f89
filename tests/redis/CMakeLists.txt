leasehold_test(redis fake_server)
