# Uses the client only through include/leasehold, as an application would.
leasehold_folder(OBJECT LIBS Threads::Threads)
