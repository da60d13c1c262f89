leasehold_room(follow USES source client monitor)
