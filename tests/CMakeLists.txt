include(fixtures.cmake)

find_package(Catch2 REQUIRED)
include(Catch)
find_path(INCLUDE_valijson valijson/schema.hpp REQUIRED)

cldoctor_objects(test_support support/*.cpp)
cldoctor_objects(test_main main.cpp)
cldoctor_objects(unit_tests layout.cpp front/*.cpp layer/*.cpp protocol/*.cpp e2e/readers.cpp
  ../src/front/commands/stress/shrinking*.cpp ../src/worker/stress/ordering.cpp
  ../src/layer/command_order.cpp ../src/layer/includes.cpp ../src/layer/kernel_text.cpp ../src/layer/sure_accesses.cpp)
cldoctor_objects(e2e_tests e2e/*.cpp ../src/layer/kernel_text.cpp)
foreach(part test_main test_support unit_tests e2e_tests)
  target_link_libraries(${part} PRIVATE Catch2::Catch2)
  target_include_directories(${part} PRIVATE .)
  target_compile_definitions(${part} PRIVATE CATCH_MAJOR=${Catch2_VERSION_MAJOR}
    SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" BUILD_FOLDER="${PROJECT_BINARY_DIR}" MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}")
  target_compile_options(${part} PRIVATE -O0)
endforeach()

include(queue.cmake)

# Compiled only to be checked: cldoctor embeds its text.
add_library(reproducer_prelude OBJECT ../src/front/launches/reproducers/prelude_kernels.c)
target_compile_options(reproducer_prelude PRIVATE ${cldoctor_warnings})

add_executable(cldoctor-tests)
target_link_libraries(cldoctor-tests PRIVATE test_main test_support e2e_tests front Catch2::Catch2)
add_dependencies(cldoctor-tests cldoctor fixtures layer_address)

# The tests of code in their own process. Without -no-pie, GCC 12's sanitizer clashes with newer kernels' address randomisation.
target_link_libraries(unit_tests PRIVATE cldoctor_sanitizers)
add_executable(cldoctor-unit-tests)
target_link_libraries(cldoctor-unit-tests PRIVATE unit_tests ${sanitized_front} front_twins test_support late_test_main cldoctor_ledger_address
  cldoctor_settings cldoctor_sanitizers ${MINIZIP_LIBRARY} ${ZLIB_LIBRARY} Catch2::Catch2)
target_link_options(cldoctor-unit-tests PRIVATE -no-pie)
add_dependencies(cldoctor-unit-tests cldoctor fixtures)

set(properties SKIP_REGULAR_EXPRESSION "Skipping this test" TIMEOUT 600)
# Freed memory that the sanitizer holds back counts against the readers' cap.
catch_discover_tests(cldoctor-unit-tests TEST_SPEC "~[after-all]" TEST_SUFFIX " (sanitized)"
  PROPERTIES ${properties} ENVIRONMENT ASAN_OPTIONS=quarantine_size_mb=32)
catch_discover_tests(cldoctor-tests TEST_SPEC "~[wine]" PROPERTIES ${properties})
# These run one at a time, so they start first.
catch_discover_tests(cldoctor-tests TEST_SPEC "[wine]" PROPERTIES ${properties} RESOURCE_LOCK wine_prefix COST 1000)
