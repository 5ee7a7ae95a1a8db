# The front process.

target_sources(protocol${own_bits} PRIVATE reports/json/reading.cpp reports/json/writing.cpp
  src/protocol/saved_launch.cpp)
get_target_property(in_base base${own_bits} SOURCES)
get_target_property(in_protocol protocol${own_bits} SOURCES)
cldoctor_sources(system_sources src/system/*.cpp src/system/${system}/*.cpp src/text/pattern.cpp)
list(REMOVE_ITEM system_sources ${in_base} ${in_protocol})

# Rules register themselves, so these are object libraries: an archive would drop them.
cldoctor_objects(cldoctor_system ${system_sources} src/inventory/*.cpp src/inventory/${system}/*.cpp src/harness/*.cpp
  src/stress/*.cpp src/repro/*.cpp)
cldoctor_objects(cldoctor_compiler src/compiler/*.cpp src/compiler/random/*.cpp probes/compiler/*.cpp)
cldoctor_objects(cldoctor_diagnose src/diagnose/*.cpp src/diagnose/*/*.cpp src/trace/*.cpp)
cldoctor_objects(cldoctor_kernel_model src/kernel_model/*.cpp)
cldoctor_objects(cldoctor_verify src/verify/*.cpp)
cldoctor_objects(cldoctor_reports reports/render/*.cpp reports/compare/*.cpp reports/redaction/*.cpp)
cldoctor_embed(embedded_texts src/repro/prelude*.c reports/render/*.css kernels/replay/*.cl)
target_sources(cldoctor_reports PRIVATE ${embedded_texts})
set(cldoctor_front base${own_bits} protocol${own_bits} cldoctor_system cldoctor_compiler cldoctor_kernel_model cldoctor_verify cldoctor_diagnose cldoctor_reports cldoctor_ledger)

if(NOT WIN32)
  # Static where there is a choice, so that the package needs nothing but the C library.
  find_library(MINIZIP_LIBRARY NAMES libminizip.a minizip REQUIRED)
  find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
  list(APPEND cldoctor_front ${MINIZIP_LIBRARY} ${ZLIB_LIBRARY})
endif()

cldoctor_objects(cldoctor_cli src/cli/*.cpp)
target_compile_definitions(cldoctor_cli PRIVATE CLDOCTOR_VERSION="${PROJECT_VERSION}")

# A precompiled header pays only if several targets have the same flags, so the 32-bit parts and the tests have none.
file(CONFIGURE OUTPUT generated/precompiled.cpp CONTENT "")
add_library(cldoctor_precompiled OBJECT ${PROJECT_BINARY_DIR}/generated/precompiled.cpp)
target_link_libraries(cldoctor_precompiled PRIVATE cldoctor_settings)
target_precompile_headers(cldoctor_precompiled PRIVATE cmake/precompiled.hpp)
foreach(target protocol${own_bits} worker${own_bits} cldoctor_system cldoctor_compiler cldoctor_kernel_model cldoctor_verify cldoctor_diagnose cldoctor_reports cldoctor_cli)
  target_precompile_headers(${target} REUSE_FROM cldoctor_precompiled)
endforeach()

add_executable(cldoctor)
target_link_libraries(cldoctor PRIVATE cldoctor_cli ${cldoctor_front} cldoctor_settings cldoctor_standalone)
foreach(part cldoctor-worker-32 cldoctor-worker-64 trace32 trace64 stand_in32 stand_in64)
  if(TARGET ${part})
    add_dependencies(cldoctor ${part})
  endif()
endforeach()

if(WIN32)
  enable_language(RC)
  target_sources(cldoctor PRIVATE src/system/windows/cldoctor.rc)
endif()
