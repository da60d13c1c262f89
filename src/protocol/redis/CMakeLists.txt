leasehold_folder(USES cache protocol)
