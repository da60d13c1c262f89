leasehold_room(cache USES store lease)
