include(fixtures.cmake)

find_package(Catch2 REQUIRED)
include(Catch)
find_path(INCLUDE_valijson valijson/schema.hpp REQUIRED)

cldoctor_objects(test_support support/*.cpp)
cldoctor_objects(test_main main.cpp)
cldoctor_objects(unit_tests layout.cpp front/*.cpp layer/*.cpp protocol/*.cpp ../src/worker/stress/ordering.cpp
  ../src/layer/command_order.cpp ../src/layer/includes.cpp ../src/layer/kernel_text.cpp ../src/layer/sure_accesses.cpp)
cldoctor_objects(e2e_tests e2e/*.cpp)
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
target_link_libraries(cldoctor-tests PRIVATE test_main test_support unit_tests e2e_tests front Catch2::Catch2)
add_dependencies(cldoctor-tests cldoctor fixtures)
set(properties SKIP_REGULAR_EXPRESSION "Skipping this test" TIMEOUT 600)
catch_discover_tests(cldoctor-tests TEST_SPEC "~[wine]~[after-all]" PROPERTIES ${properties})
# These run one at a time, so they start first.
catch_discover_tests(cldoctor-tests TEST_SPEC "[wine]" PROPERTIES ${properties} RESOURCE_LOCK wine_prefix COST 1000)
