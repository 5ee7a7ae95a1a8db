# Installing the tool, and CPack's .deb and .tar.gz.
#
# The front finds its workers beside its own file, so all of them share one folder and bin/ has only a link. That
# holds wherever the tree is moved.

set(own_folder lib/cldoctor)
install(TARGETS cldoctor RUNTIME DESTINATION ${own_folder})
foreach(bits 32 64)
  if(TARGET cldoctor-worker-${bits})
    install(TARGETS cldoctor-worker-${bits} RUNTIME DESTINATION ${own_folder})
    install(TARGETS layer${bits} stand_in${bits} LIBRARY DESTINATION ${own_folder}/trace-${bits})
    install(FILES $<TARGET_FILE_DIR:layer${bits}>/libOpenCL.so DESTINATION ${own_folder}/trace-${bits})
  endif()
endforeach()

set(link ${PROJECT_BINARY_DIR}/generated/cldoctor)
file(CREATE_LINK ../${own_folder}/cldoctor ${link} SYMBOLIC)
install(FILES ${link} DESTINATION bin)

set(man_page ${PROJECT_BINARY_DIR}/generated/cldoctor.1.gz)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS packaging/cldoctor.1)
file(ARCHIVE_CREATE OUTPUT ${man_page} PATHS ${PROJECT_SOURCE_DIR}/packaging/cldoctor.1 FORMAT raw COMPRESSION GZip)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME cldoctor)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md reports/report.schema.json TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)

execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE c_library OUTPUT_STRIP_TRAILING_WHITESPACE)
string(REPLACE "glibc " "" c_library_version "${c_library}")

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME cldoctor-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The cldoctor project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "find out why OpenCL is broken, and whose fault it is")
set(CPACK_PACKAGE_DESCRIPTION "Examines loaders, drivers and programs in supervised child processes,\nshows the evidence, and tries each fix before advising it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
# No loader and no driver: installing the doctor must not change the patient.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${c_library_version})")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS clang)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-i386, binutils, opencl-clhpp-headers")
include(CPack)
