# Writes PROGRAM's manual page into the current folder. The lists of options are the program's own
# --help, so the two cannot disagree.

function(help_as_roff result)
  execute_process(COMMAND ${PROGRAM} ${ARGN} --help OUTPUT_VARIABLE help
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" help "${help}")
  string(REPLACE "-" "\\-" help "${help}")
  string(REPLACE "\n" "\n\\&" help "${help}")
  set(${result} ".nf\n\\&${help}\n.fi" PARENT_SCOPE)
endfunction()

help_as_roff(HELP)
string(REGEX MATCH "Subcommands:.*" listing "${HELP}")
string(REGEX MATCHALL "&  [a-z]+" commands "${listing}")
list(TRANSFORM commands REPLACE "&  " "")
foreach(command IN LISTS commands)
  help_as_roff(help ${command})
  string(APPEND COMMANDS ".SS ${command}\n${help}\n")
endforeach()

cmake_path(GET PROGRAM FILENAME name)
configure_file(${CMAKE_CURRENT_LIST_DIR}/${name}.1.in ${name}.1 @ONLY)
execute_process(COMMAND gzip -9nf ${name}.1 COMMAND_ERROR_IS_FATAL ANY)
