leasehold_folder(USES model LIBS Threads::Threads)
