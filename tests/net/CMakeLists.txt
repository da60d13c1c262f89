leasehold_test(net leasehold_net)
