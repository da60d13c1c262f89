add_library(simulation OBJECT main.cpp actors.cpp bystander.cpp redis_actor.cpp simulation.cpp
  world.cpp)
leasehold_configure(simulation)
target_link_libraries(simulation PUBLIC fake_server)
add_executable(simulate)
target_link_libraries(simulate PRIVATE simulation)
set_target_properties(simulate PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME simulation COMMAND simulate 1 3000000)
  include(mutants.cmake)
else()
  add_test(NAME simulation COMMAND simulate 1 50000)
endif()
