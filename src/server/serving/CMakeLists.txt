leasehold_folder(USES cache monitor net protocol/memcached server/config)
