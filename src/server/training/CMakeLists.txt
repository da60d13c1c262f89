# Only a profiled build runs it, but every build checks it.
leasehold_folder(USES server/serving)
leasehold_program(leasehold-training SOURCES main.cpp LIBS leasehold_server_training)
