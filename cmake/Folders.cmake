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

# leasehold_folder([OBJECT] [USES folder...] [LIBS library...]) builds this folder's sources, except
# main.cpp, as a library: src/server/config becomes leasehold_server_config. Only the headers of the
# folders in USES are on its include path, so including any other does not compile. With OBJECT it
# makes no archive, and another library takes in its objects.
function(leasehold_folder)
  cmake_parse_arguments(PARSE_ARGV 0 folder "OBJECT" "" "USES;LIBS")
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ target leasehold_${path})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(sources)
    set(kind STATIC)
    if(folder_OBJECT)
      set(kind OBJECT)
    endif()
    add_library(${target} ${kind} ${sources})
    leasehold_configure(${target})
    set(scope PUBLIC)
  else()
    add_library(${target} INTERFACE)
    set(scope INTERFACE)
  endif()

  # Header by header, since a link to the folder would expose its subfolders too.
  set(exposed ${PROJECT_BINARY_DIR}/headers/${target})
  file(MAKE_DIRECTORY ${exposed}/${path})
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src *.h)
  foreach(header IN LISTS headers)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${header} ${exposed}/${header} SYMBOLIC)
  endforeach()
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${exposed}>)

  # Only the released server needs fmt as headers, which compile anew in every folder that uses them.
  if(CMAKE_BUILD_TYPE STREQUAL Debug)
    list(TRANSFORM folder_LIBS REPLACE fmt::fmt-header-only fmt::fmt)
  endif()
  list(TRANSFORM folder_USES REPLACE / _)
  list(TRANSFORM folder_USES PREPEND leasehold_)
  target_link_libraries(${target} ${scope} ${folder_USES} ${folder_LIBS})
endfunction()

# leasehold_program(NAME SOURCES file... [LIBS library...]) puts NAME at the top of the build tree.
function(leasehold_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" "SOURCES;LIBS")
  add_executable(${name} ${program_SOURCES})
  leasehold_configure(${name})
  target_link_libraries(${name} PRIVATE ${program_LIBS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()
