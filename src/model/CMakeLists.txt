leasehold_room(model)
