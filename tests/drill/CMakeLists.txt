leasehold_test(drill leasehold_drill)
