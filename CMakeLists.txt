cmake_minimum_required(VERSION 3.25)
project(leasehold VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A memcached replacement with leases against stale sets and thundering herds")

include(GNUInstallDirs)
include(cmake/Folders.cmake)

option(LEASEHOLD_PROGRAMS "Build the server and the tools, not only the client library"
  ${PROJECT_IS_TOP_LEVEL})
option(LEASEHOLD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LEASEHOLD_PROFILE "Optimise the server with a profile, if the compiler is GCC" OFF)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

set(folders src/base src/client)
if(LEASEHOLD_PROGRAMS)
  list(APPEND folders src/model src/store src/lease src/cache src/protocol src/protocol/memcached
    src/protocol/redis src/net src/advice src/monitor src/server/config src/server/serving src/server/stats src/server/training
    src/server src/source src/drill src/probe src/follow src/follow/postgres src/follow/mysql src/cli)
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

if(LEASEHOLD_PROGRAMS)
  # One target for both, since make builds the targets that it is given one after another.
  add_custom_target(leasehold-programs)
  add_dependencies(leasehold-programs leasehold-server leasehold)
endif()
