find_package(GTest REQUIRED)

# leasehold_test(NAME library... [PARTS N]) builds this folder's *_test.cpp files as NAME_test.
# CTest runs its parts side by side.
function(leasehold_test name)
  cmake_parse_arguments(suite "" PARTS "" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_test ${sources})
  leasehold_configure(${name}_test)
  # Optimising assertions takes longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${suite_UNPARSED_ARGUMENTS} GTest::gmock GTest::gtest_main)
  if(NOT suite_PARTS)
    set(suite_PARTS 1)
  endif()
  foreach(part RANGE 1 ${suite_PARTS})
    math(EXPR index "${part} - 1")
    add_test(NAME ${name}-${part} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name}-${part} PROPERTIES TIMEOUT 600
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${suite_PARTS};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
