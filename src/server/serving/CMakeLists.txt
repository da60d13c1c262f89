leasehold_folder(USES cache monitor net protocol/memcached protocol/redis server/config)
