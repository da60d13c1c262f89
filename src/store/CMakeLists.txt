leasehold_room(store USES model LIBS Threads::Threads)
