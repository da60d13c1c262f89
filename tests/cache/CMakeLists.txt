add_library(fake_server STATIC fake_server.cpp)
leasehold_configure(fake_server)
target_include_directories(fake_server PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fake_server PUBLIC leasehold_protocol_memcached leasehold_protocol_redis)

leasehold_test(cache fake_server PARTS 4)
