# How every target of the project is compiled, and how a folder of src/ becomes a library.

option(LEASEHOLD_WERROR "Treat warnings as errors" OFF)

# Each target is one translation unit: parsing library headers dominates build and lint time.
function(leasehold_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
    -Wno-missing-field-initializers $<$<BOOL:${LEASEHOLD_WERROR}>:-Werror>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_STANDARD 20
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# leasehold_room(NAME [USES room...] [LIBS library...]) builds this folder's sources, except
# main.cpp, as leasehold_NAME. Only the rooms in USES are on its include path, so including a
# header of any other room does not compile.
function(leasehold_room name)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" "USES;LIBS")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(leasehold_${name} STATIC ${sources})
  leasehold_configure(leasehold_${name})

  set(door ${PROJECT_BINARY_DIR}/rooms/${name})
  file(MAKE_DIRECTORY ${door})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${door}/${name} SYMBOLIC)
  target_include_directories(leasehold_${name} PUBLIC $<BUILD_INTERFACE:${door}>)

  list(TRANSFORM room_USES PREPEND leasehold_)
  target_link_libraries(leasehold_${name} PUBLIC ${room_USES} ${room_LIBS})
endfunction()

# leasehold_program(NAME SOURCES file... [LIBS library...]) puts NAME at the top of the build tree.
function(leasehold_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBS")
  add_executable(${name} ${program_SOURCES})
  leasehold_configure(${name})
  target_link_libraries(${name} PRIVATE ${program_LIBS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()
