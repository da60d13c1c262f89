# Headers only, so that the installed client library needs no other part of the project.
find_package(OpenSSL REQUIRED)
leasehold_folder(LIBS OpenSSL::Crypto)
