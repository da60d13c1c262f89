leasehold_folder(USES protocol)
