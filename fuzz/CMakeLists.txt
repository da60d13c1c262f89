# The libFuzzer targets. They need Clang and instrumented sources, so this is a project of its own:
# scripts/fuzz builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(leasehold_fuzz LANGUAGES CXX)

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
include(${root}/cmake/Folders.cmake)
include_directories(${root}/src ${root}/include ${root}/tests)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
  -w  # Warnings are the main build's to judge; Clang's fire inside GCC 12's standard library.
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

# leasehold_fuzzer(NAME source...) builds NAME_fuzzer.cpp with sources named from the top folder.
# Its seeds are in seeds/NAME/, and its dictionary, if any, is NAME.dict.
function(leasehold_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${root}/)
  leasehold_program(${name}_fuzzer SOURCES ${name}_fuzzer.cpp ${ARGN})
endfunction()

file(GLOB protocol_sources CONFIGURE_DEPENDS ${root}/src/protocol/*.cpp
  ${root}/src/protocol/memcached/*.cpp)
list(FILTER protocol_sources EXCLUDE REGEX "/execute_[a-z]+\\.cpp$")  # These need the cache.
add_library(wire STATIC wire.cpp ${root}/src/model/clock.cpp ${protocol_sources})
leasehold_configure(wire)
find_package(OpenSSL REQUIRED)
target_link_libraries(wire PUBLIC OpenSSL::Crypto)
foreach(name IN ITEMS text meta binary)
  leasehold_fuzzer(${name})
  target_link_libraries(${name}_fuzzer PRIVATE wire)
endforeach()

# The Redis front end, with the real cache behind it.
set(cache_folders model store lease cache)
list(TRANSFORM cache_folders REPLACE "(.+)" "${root}/src/\\1/*.cpp")
file(GLOB cache_sources CONFIGURE_DEPENDS ${cache_folders})
add_library(cache STATIC ${cache_sources})
leasehold_configure(cache)
file(GLOB redis_sources CONFIGURE_DEPENDS RELATIVE ${root} ${root}/src/protocol/redis/*.cpp)
leasehold_fuzzer(redis src/protocol/output.cpp ${redis_sources})
target_link_libraries(redis_fuzzer PRIVATE cache)

leasehold_fuzzer(key_template src/source/key_template.cpp)
leasehold_fuzzer(replication src/source/key_template.cpp src/client/connections/keys.cpp
  src/follow/outdated.cpp src/follow/rule.cpp src/follow/postgres/dates.cpp
  src/follow/postgres/messages.cpp src/follow/postgres/translator.cpp)
target_link_libraries(replication_fuzzer PRIVATE OpenSSL::Crypto)

set(binlog_sources charset columns compression coverage events mapped_table position schema spelling
  statement translator words)
list(TRANSFORM binlog_sources REPLACE "(.+)" "src/follow/mysql/\\1.cpp")
leasehold_fuzzer(binlog src/source/key_template.cpp src/source/mysql_syntax.cpp
  src/client/connections/keys.cpp src/follow/outdated.cpp src/follow/rule.cpp ${binlog_sources})
target_link_libraries(binlog_fuzzer PRIVATE OpenSSL::Crypto z zstd)
