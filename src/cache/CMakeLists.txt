leasehold_folder(USES store lease)
