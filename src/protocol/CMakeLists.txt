leasehold_room(protocol USES model)
