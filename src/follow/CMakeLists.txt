leasehold_folder(USES source client monitor)
