leasehold_folder(USES model)
