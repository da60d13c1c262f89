leasehold_folder(USES monitor server/serving)
