# The library that goes into traced programs. Loaders open it as a layer, or it is reached through a stand-in
# that has the loader's name.

# The symbol versions that loaders give their exports, without which programs would not start.
set(versions 1.0 1.1 1.2 2.0 2.1 2.2 3.0)
set(tables ${PROJECT_SOURCE_DIR}/src/opencl/entry_points.def ${PROJECT_SOURCE_DIR}/src/opencl/sharing_entry_points.def
  ${PROJECT_SOURCE_DIR}/src/layer/stand_in/untraced.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
set(script "")
foreach(version ${versions})
  string(REPLACE "." ", " numbers ${version})
  string(APPEND script "OPENCL_${version} { global:\n")
  foreach(table ${tables})
    file(STRINGS ${table} rows REGEX "^CL_ENTRY\\([A-Za-z0-9]+, ${numbers}[,)]")
    list(TRANSFORM rows REPLACE "^CL_ENTRY\\(([A-Za-z0-9]+).*" "\\1")
    foreach(name ${rows})
      string(APPEND script "  ${name};\n")
    endforeach()
  endforeach()
  string(APPEND script "};\n")
endforeach()
set(stand_in_exports ${PROJECT_BINARY_DIR}/generated/stand-in-exports.map)
file(CONFIGURE OUTPUT ${stand_in_exports} CONTENT "${script}")

# cldoctor_layer(BITS LEDGER [FLAG...])
function(cldoctor_layer bits ledger)
  set(target layer${bits})
  cldoctor_sources(sources src/layer/*.cpp src/layer/sanitize/*.cpp src/layer/verify/*.cpp
    src/layer/showing/*.cpp src/layer/${system}/*.cpp src/opencl/call_record.cpp)
  add_library(${target} SHARED ${sources})
  if(bits EQUAL own_bits)
    # It is on the path of every call.
    set_target_properties(${target} PROPERTIES CLDOCTOR_HOT ON)
  endif()
  target_compile_options(${target} PRIVATE ${ARGN})
  target_link_libraries(${target} PRIVATE base${bits} ${ledger} cldoctor_settings)
  target_link_options(${target} PRIVATE ${ARGN} -static-libstdc++ -static-libgcc LINKER:--gc-sections)
  if(WIN32)
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME cldoctor-trace-${bits})
    target_link_libraries(${target} PRIVATE cldoctor_standalone)
    return()
  endif()
  target_link_options(${target} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,nodelete
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/layer-exports.map)
  set(folder ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/trace-${bits})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cldoctor-trace LIBRARY_OUTPUT_DIRECTORY ${folder})

  set(stand_in stand_in${bits})
  add_library(${stand_in} SHARED src/layer/stand_in/stand_in.cpp)
  set_target_properties(${stand_in} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME libOpenCL.so.1
    LIBRARY_OUTPUT_DIRECTORY ${folder} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  target_compile_options(${stand_in} PRIVATE ${ARGN} -fno-exceptions)
  target_link_libraries(${stand_in} PRIVATE ${target} cldoctor_settings)
  # If it were unloaded, the real loader would be the first library of its name.
  target_link_options(${stand_in} PRIVATE ${ARGN} -static-libstdc++ -static-libgcc LINKER:--no-undefined LINKER:-z,nodelete
    LINKER:--version-script=${stand_in_exports})
  add_custom_command(TARGET ${stand_in} POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink libOpenCL.so.1 ${folder}/libOpenCL.so)
endfunction()
