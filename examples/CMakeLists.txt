leasehold_program(read_through SOURCES read_through.cpp LIBS leasehold::client)
