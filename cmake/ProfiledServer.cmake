# Builds leasehold-server with GCC's profile-guided optimisation.
#
# The folders on a request's path are compiled as one translation unit, which allows all the inlining
# of link-time optimisation at less cost. That unit is compiled twice: instrumented, to run
# src/server/training, and then with the profile that this left.

find_package(OpenSSL 3 REQUIRED)

set(hot_folders model store lease cache protocol protocol/memcached protocol/redis net server/serving)
set(cold_folders server/config server/stats server)

function(leasehold_sources_of variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
leasehold_sources_of(hot_sources ${hot_folders})
leasehold_sources_of(cold_sources ${cold_folders})
leasehold_sources_of(training_sources server/training)

set(hot_unit ${CMAKE_CURRENT_BINARY_DIR}/hot.cpp)
set(profile ${CMAKE_CURRENT_BINARY_DIR}/hot.gcda)
list(TRANSFORM hot_sources REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT ${hot_unit} CONTENT "${includes}")
# An empty header, which has the second compilation repeated for each new profile.
set(profile_stamp ${CMAKE_CURRENT_BINARY_DIR}/profile_stamp.h)

# The folders' own targets, which the tests use, are left unbuilt.
add_library(whole_server INTERFACE)
target_include_directories(whole_server INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(whole_server SYSTEM INTERFACE ${toml_INCLUDE_DIRS})
target_compile_definitions(whole_server INTERFACE LEASEHOLD_VERSION="${PROJECT_VERSION}")
target_link_libraries(whole_server INTERFACE leasehold_monitor PkgConfig::uring OpenSSL::SSL)

# Compiles without waiting for the libraries it uses, since the stages below already take turns.
function(leasehold_server_part target)
  add_library(${target} OBJECT ${ARGN})
  leasehold_configure(${target})
  set_target_properties(${target} PROPERTIES OPTIMIZE_DEPENDENCIES ON EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${target} PUBLIC whole_server)
endfunction()

foreach(stage instrumented profiled)
  leasehold_server_part(hot_${stage} ${hot_unit})
  set_target_properties(hot_${stage} PROPERTIES UNITY_BUILD OFF)
  # GCC names the profile, and identifies the functions in it, after these.
  target_compile_options(hot_${stage} PRIVATE
    "SHELL:-dumpdir \"${CMAKE_CURRENT_BINARY_DIR}/\"" "SHELL:-dumpbase hot")
endforeach()

target_compile_options(hot_instrumented PRIVATE -fprofile-generate)
add_executable(instrumented-training ${training_sources})
leasehold_configure(instrumented-training)
target_compile_options(instrumented-training PRIVATE -O0)
target_link_libraries(instrumented-training PRIVATE hot_instrumented -fprofile-generate)

# Where training cannot run, the server is built without a profile. A test notices that.
add_custom_command(OUTPUT ${profile_stamp}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${profile}
  COMMAND instrumented-training || ${CMAKE_COMMAND} -E rm -f ${profile}
  COMMAND ${CMAKE_COMMAND} -E touch ${profile_stamp}
  DEPENDS instrumented-training COMMENT "Training the server's profile" VERBATIM)
add_test(NAME profile COMMAND test -s ${profile})
target_sources(hot_profiled PRIVATE ${profile_stamp})
# What training did not reach, such as TLS, is optimised as usual.
target_compile_options(hot_profiled PRIVATE -include ${profile_stamp}
  -fprofile-use -fprofile-correction -fprofile-partial-training)
# A vector load of fields that were just stored one by one stalls the processor.
target_compile_options(hot_profiled PRIVATE -fno-tree-slp-vectorize)
# On x86 the profile would turn short copies into `rep movs`, which is slower than calling memcpy.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(hot_profiled PRIVATE -mstringop-strategy=libcall)
endif()

leasehold_server_part(cold ${cold_sources})
target_link_libraries(cold PRIVATE nlohmann_json::nlohmann_json)
leasehold_program(leasehold-server LIBS cold hot_profiled)
