leasehold_program(simulate SOURCES main.cpp actors.cpp simulation.cpp world.cpp LIBS fake_server)
set(operations $<IF:$<CONFIG:Release>,2000000,50000>)
add_test(NAME simulation COMMAND simulate 1 ${operations})
