leasehold_folder(OBJECT USES base LIBS OpenSSL::SSL PkgConfig::HIREDIS Threads::Threads)
