cmake_minimum_required(VERSION 3.25)
project(leasehold VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A memcached replacement with leases against stale sets and thundering herds")

include(GNUInstallDirs)
include(cmake/Rooms.cmake)

option(LEASEHOLD_PROGRAMS "Build the server and the tools, not only the client library"
  ${PROJECT_IS_TOP_LEVEL})
option(LEASEHOLD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(src/model EXCLUDE_FROM_ALL)  # The client library needs only its headers.
set(folders src/client)
if(LEASEHOLD_PROGRAMS)
  list(APPEND folders src/protocol src/store src/lease src/cache src/net src/monitor src/server
    src/source src/drill src/probe src/follow src/follow/postgres src/cli)
endif()
if(PROJECT_IS_TOP_LEVEL)
  list(APPEND folders packaging)
endif()
if(LEASEHOLD_TESTS)
  enable_testing()
  list(APPEND folders tests bench examples)
endif()
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
