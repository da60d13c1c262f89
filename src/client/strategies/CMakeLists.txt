leasehold_folder(OBJECT USES client/connections)
