leasehold_folder(USES base)
