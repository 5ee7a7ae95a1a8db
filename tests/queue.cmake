# The library's tests, which link a loader as any program would, under each sanitizer; its guide; its benchmark.

find_library(LOADER libOpenCL.so.1 REQUIRED)

# loader_program(TARGET LIBRARY SOURCE...). The Intel runtime needs to bring its own libstdc++.
function(loader_program target library)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE ${library} ${LOADER} ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE ${cldoctor_warnings})
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,libstdc++.a)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fixtures)
  add_dependencies(fixtures ${target})
endfunction()

# From an archive, so that the linker prefers the instrumented copies of inline functions.
add_library(late_test_main STATIC $<TARGET_OBJECTS:test_main>)
file(GLOB queue_tests CONFIGURE_DEPENDS queue/*.cpp)
set(thread_flags -fsanitize=thread)
foreach(sanitizer address thread)
  cldoctor_library(_${sanitizer} -O0 ${${sanitizer}_flags})
  loader_program(queue-tests-${sanitizer} cldoctor_queue_${sanitizer} ${queue_tests})
  target_link_libraries(queue-tests-${sanitizer} PRIVATE late_test_main Catch2::Catch2)
  target_include_directories(queue-tests-${sanitizer} PRIVATE . ../src)
  target_compile_definitions(queue-tests-${sanitizer} PRIVATE CATCH_MAJOR=${Catch2_VERSION_MAJOR} SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  target_compile_options(queue-tests-${sanitizer} PRIVATE ${${sanitizer}_flags})
  target_link_options(queue-tests-${sanitizer} PRIVATE ${${sanitizer}_flags} -static-libubsan)
endforeach()

set(guide ${PROJECT_BINARY_DIR}/generated/guide.cpp)
add_custom_command(OUTPUT ${guide} DEPENDS guide/examples.awk ../docs/queues.md WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND awk -f guide/examples.awk ../docs/queues.md > ${guide})
loader_program(queue-guide cldoctor::queue ${guide})
set_target_properties(queue-guide PROPERTIES UNITY_BUILD OFF)

loader_program(queue-bench cldoctor::queue ../bench/queue.cpp)
target_compile_options(queue-bench PRIVATE -O2)
