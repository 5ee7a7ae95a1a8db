# Embeds kernels/*.cl, as kernel_source() in src/worker/kernels.hpp.

file(GLOB kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
set(kernel_rows "")
foreach(file ${kernel_files})
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} text)
  string(APPEND kernel_rows "        {\"${name}\", R\"kernel(${text})kernel\"},\n")
endforeach()
set(embedded_kernels ${PROJECT_BINARY_DIR}/generated/kernels.cpp)
configure_file(cmake/kernels.cpp.in ${embedded_kernels} @ONLY)
