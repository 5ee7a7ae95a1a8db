cmake_minimum_required(VERSION 3.25)
project(cldoctor VERSION 0.1.0 LANGUAGES C CXX)

option(CLDOCTOR_TESTS "Build the tests" OFF)
option(CLDOCTOR_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields at their defaults on purpose.
set(cldoctor_warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
  $<$<BOOL:${CLDOCTOR_WARNINGS_AS_ERRORS}>:-Werror>)

include(cmake/library.cmake)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/targets.cmake)
include(cmake/trace.cmake)

set(system linux)
# The OS code that runs beside a driver, in a worker or a traced program.
set(in_process_system capture environment files library this_process tracing)
list(TRANSFORM in_process_system REPLACE ".+" "src/system/${system}/\\0.cpp")

# Rules and probes register themselves, so they are object libraries: an archive would drop them.
cldoctor_objects(cldoctor_base src/text/*.cpp src/system/linux/*.cpp reports/model/*.cpp)
cldoctor_objects(cldoctor_harness src/harness/*.cpp src/cl/*.cpp EXCLUDE seam.cpp)
cldoctor_objects(cldoctor_inventory src/inventory/*.cpp src/inventory/linux/*.cpp)
cldoctor_objects(cldoctor_diagnose src/diagnose/*.cpp)
cldoctor_objects(cldoctor_repro src/repro/*.cpp)
cldoctor_objects(cldoctor_reports reports/*.cpp src/reporting/*.cpp)
cldoctor_embed(embedded_texts src/repro/prelude.c reports/*.css)
target_sources(cldoctor_reports PRIVATE ${embedded_texts})
cldoctor_embed(embedded_kernels kernels/*.cl)
cldoctor_objects(cldoctor_rules src/diagnose/rules/*.cpp)
cldoctor_objects(cldoctor_tracing src/trace/*.cpp src/diagnose/program_rules/*.cpp)
set(cldoctor_front cldoctor_base cldoctor_harness cldoctor_inventory cldoctor_diagnose cldoctor_rules cldoctor_repro
  cldoctor_reports cldoctor_tracing cldoctor_ledger)

cldoctor_objects(cldoctor_cli src/cli/*.cpp)
target_compile_definitions(cldoctor_cli PRIVATE CLDOCTOR_VERSION="${PROJECT_VERSION}")
add_executable(cldoctor)
target_link_libraries(cldoctor PRIVATE cldoctor_cli ${cldoctor_front} cldoctor_settings cldoctor_standalone)

math(EXPR own_bits "${CMAKE_SIZEOF_VOID_P} * 8")
cldoctor_worker(${own_bits})
cldoctor_trace_library(${own_bits})
cldoctor_can_build_32_bits(can_build_32_bits)
if(can_build_32_bits)
  cldoctor_worker(32 -m32)
  cldoctor_trace_library(32 -m32)
endif()

if(CLDOCTOR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
