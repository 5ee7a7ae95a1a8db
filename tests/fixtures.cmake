# The test driver and the small libraries that make up broken installations, all under build/fixtures/.

add_custom_target(fixtures)

# fixture(TARGET FOLDER FILE_NAME SOURCE...)
function(fixture target folder file)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file} BUILD_WITH_INSTALL_RPATH ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fixtures/${folder})
  target_link_options(${target} PRIVATE LINKER:--no-as-needed LINKER:-z,lazy LINKER:--enable-new-dtags)
  add_dependencies(fixtures ${target})
endfunction()

# test_driver(TARGET FOLDER OBJECTS). It has no soname, so that its copies are distinct libraries.
function(test_driver target folder objects)
  fixture(${target} ${folder} driver.so)
  set_target_properties(${target} PROPERTIES NO_SONAME ON)
  target_link_libraries(${target} PRIVATE ${objects} ${CMAKE_DL_LIBS} Threads::Threads)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/driver/exports.map)
endfunction()

cldoctor_objects(driver_objects driver/*.cpp)
set_target_properties(driver_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
test_driver(driver . driver_objects)

if(can_build_32_bits)
  cldoctor_objects(driver32_objects driver/*.cpp)
  set_target_properties(driver32_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(driver32_objects PRIVATE -m32)
  test_driver(driver32 32 driver32_objects)
  target_link_options(driver32 PRIVATE -m32)
endif()

# A driver that needs libmiddle, which needs version 2 of libleaf; and other releases of both.
fixture(leaf chain libleaf.so.1 libraries/chain.c)
fixture(old_leaf old libleaf.so.1 libraries/chain.c)
fixture(middle chain libmiddle.so.1 libraries/chain.c)
fixture(other_middle other libmiddle.so.1 libraries/chain.c)
target_compile_definitions(leaf PRIVATE PROVIDES=leaf)
target_compile_definitions(old_leaf PRIVATE PROVIDES=leaf)
target_compile_definitions(middle PRIVATE PROVIDES=middle NEEDS=leaf)
target_compile_definitions(other_middle PRIVATE PROVIDES=renamed)
target_link_options(leaf PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libraries/leaf_2.map)
target_link_options(old_leaf PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libraries/leaf_1.map)
target_link_libraries(middle PRIVATE leaf)
test_driver(needy_driver chain driver_objects)
target_sources(needy_driver PRIVATE libraries/chain.c)
target_compile_definitions(needy_driver PRIVATE PROVIDES=top NEEDS=middle CALL_AT_LOAD)
target_link_libraries(needy_driver PRIVATE middle)
set_target_properties(needy_driver middle PROPERTIES INSTALL_RPATH $ORIGIN)

fixture(old_loader old libOpenCL.so.1 libraries/old_loader.c)
fixture(crashing_layer . layer.so libraries/layer.c)

# traced_program(TARGET BITS SOURCE [FLAG...]). It links the stand-in for its name and versions, and runs with any loader.
function(traced_program target bits source)
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fixtures)
  target_link_libraries(${target} PRIVATE trace${bits} Threads::Threads)
  target_compile_options(${target} PRIVATE ${cldoctor_warnings} -g ${ARGN})
  target_link_options(${target} PRIVATE ${ARGN})
  add_dependencies(fixtures ${target})
endfunction()

traced_program(patient 64 programs/patient.c)
traced_program(cxx-patient 64 programs/patient.c -no-pie)
target_link_options(cxx-patient PRIVATE LINKER:--no-as-needed -lstdc++)
traced_program(launches 64 ../bench/launches.c -O2)
if(can_build_32_bits)
  traced_program(patient32 32 programs/patient.c -m32)
endif()
