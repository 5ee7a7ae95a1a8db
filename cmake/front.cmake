# The front process.

target_sources(protocol${own_bits} PRIVATE reports/json/reading.cpp reports/json/writing.cpp
  src/protocol/saved_launch.cpp)
get_target_property(in_base base${own_bits} SOURCES)
get_target_property(in_protocol protocol${own_bits} SOURCES)
cldoctor_sources(system_sources src/system/*.cpp src/system/${system}/*.cpp src/text/pattern.cpp)
list(REMOVE_ITEM system_sources ${in_base} ${in_protocol})

# Rules register themselves, so these are object libraries: an archive would drop them. Each is one file of a unity build.
cldoctor_objects(front_machine ${system_sources} src/front/inventory/*.cpp src/front/inventory/${system}/*.cpp
  src/front/harness/*.cpp)
cldoctor_objects(front_launches src/front/launches/*.cpp src/front/launches/*/*.cpp probes/compiler/*.cpp)
cldoctor_objects(front_kernel_model src/front/kernel_model/*.cpp)
cldoctor_objects(front_twins src/front/kernel_model/twin/*.cpp)
cldoctor_objects(front_judging src/front/judging/*.cpp)
cldoctor_objects(front_rules src/front/facts/*.cpp src/front/knowledge/*.cpp src/front/remedies/*.cpp src/front/rules/*.cpp
  src/front/rules/*/*.cpp)
cldoctor_objects(front_commands src/front/commands/*/*.cpp)
cldoctor_objects(front_reports reports/render/*.cpp reports/compare/*.cpp reports/redaction/*.cpp)
cldoctor_embed(embedded_texts src/front/launches/reproducers/prelude*.c reports/render/*.css kernels/*/*.cl)
set_source_files_properties(${embedded_texts} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(front_reports PRIVATE ${embedded_texts})
set(front_parts front_machine front_launches front_kernel_model front_twins front_judging front_rules front_commands front_reports)

# All of the front but its command line. It has neither the seam nor a loader, so a call of OpenCL does not link.
add_library(front INTERFACE)
foreach(part base${own_bits} protocol${own_bits} ${front_parts})
  target_sources(front INTERFACE $<TARGET_OBJECTS:${part}>)
endforeach()
target_link_libraries(front INTERFACE cldoctor_ledger cldoctor_settings)

if(NOT WIN32)
  # Static where there is a choice, so that the package needs nothing but the C library.
  if(NOT CLDOCTOR_SHARED_LIBRARIES)
    list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
  endif()
  find_library(MINIZIP_LIBRARY minizip REQUIRED)
  find_library(ZLIB_LIBRARY z REQUIRED)
  list(REMOVE_ITEM CMAKE_FIND_LIBRARY_SUFFIXES .a)
  target_link_libraries(front INTERFACE ${MINIZIP_LIBRARY} ${ZLIB_LIBRARY})
endif()

cldoctor_objects(front_cli src/front/cli/*.cpp)
target_compile_definitions(front_cli PRIVATE CLDOCTOR_VERSION="${PROJECT_VERSION}")

# A precompiled header pays only if several targets have the same flags, so the 32-bit parts and the tests have none.
cldoctor_share_precompiled_header(cldoctor_precompiled protocol${own_bits} worker${own_bits} ${front_parts} front_cli)

add_executable(cldoctor)
target_link_libraries(cldoctor PRIVATE front_cli front $<$<NOT:$<BOOL:${CLDOCTOR_SHARED_LIBRARIES}>>:cldoctor_standalone>)
foreach(part cldoctor-worker-32 cldoctor-worker-64 layer32 layer64 stand_in32 stand_in64)
  if(TARGET ${part})
    add_dependencies(cldoctor ${part})
  endif()
endforeach()

if(WIN32)
  enable_language(RC)
  target_sources(cldoctor PRIVATE src/system/windows/cldoctor.rc)
endif()
