# Run by CPack on the staged files: what Debian's policy asks beyond an ordinary installation.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)

# Debian keeps pkg-config's files by architecture, which is one folder deeper.
set(plain ${usr}/lib/pkgconfig)
if(CPACK_LIBRARY_ARCHITECTURE AND EXISTS ${plain})
  file(READ ${plain}/leasehold.pc description)
  string(REPLACE [[${pcfiledir}]] [[${pcfiledir}/..]] description "${description}")
  file(CONFIGURE OUTPUT ${usr}/lib/${CPACK_LIBRARY_ARCHITECTURE}/pkgconfig/leasehold.pc
    CONTENT "${description}" @ONLY)
  file(REMOVE_RECURSE ${plain})
endif()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(${CMAKE_CURRENT_LIST_DIR}/changelog.in ${usr}/share/doc/leasehold/changelog @ONLY)
execute_process(COMMAND gzip -9n ${usr}/share/doc/leasehold/changelog COMMAND_ERROR_IS_FATAL ANY)

# What this script made must not depend on the builder's umask.
execute_process(COMMAND chmod -R u=rwX,go=rX ${usr} COMMAND_ERROR_IS_FATAL ANY)
