leasehold_room(lease USES model)
