# cldoctor::queue, the library for other programs, and the ledger under it. They need neither the
# tool's libraries nor its settings.

find_package(Threads REQUIRED)
find_path(INCLUDE_CL_opencl_hpp CL/opencl.hpp REQUIRED)
find_path(INCLUDE_boost_crc_hpp boost/crc.hpp REQUIRED)

# cldoctor_library(SUFFIX [FLAG...]) makes cldoctor_ledgerSUFFIX and cldoctor_queueSUFFIX.
function(cldoctor_library suffix)
  foreach(part ledger queue)
    set(target cldoctor_${part}${suffix})
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${part}/*.cpp)
    add_library(${target} STATIC ${sources})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${part} POSITION_INDEPENDENT_CODE ON)
    target_compile_features(${target} PUBLIC cxx_std_20)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/${part}/include>)
    target_compile_options(${target} PRIVATE ${cldoctor_warnings} $<$<CONFIG:>:-O2> ${ARGN})
    target_link_libraries(${target} PUBLIC Threads::Threads)
  endforeach()
  target_link_libraries(${target} PUBLIC cldoctor_ledger${suffix} $<TARGET_NAME_IF_EXISTS:OpenCL::OpenCL>)
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${INCLUDE_CL_opencl_hpp}>
    PRIVATE ${INCLUDE_boost_crc_hpp})
  target_compile_definitions(${target} PRIVATE CL_USE_DEPRECATED_OPENCL_1_2_APIS)
endfunction()

cldoctor_library("")
add_library(cldoctor::queue ALIAS cldoctor_queue)

if(NOT PROJECT_IS_TOP_LEVEL)
  find_package(OpenCL QUIET GLOBAL)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cldoctor)
write_basic_package_version_file(cldoctor-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS cldoctor_ledger cldoctor_queue EXPORT cldoctor-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/ledger/include/ src/queue/include/ TYPE INCLUDE)
install(EXPORT cldoctor-targets NAMESPACE cldoctor:: DESTINATION ${package_folder})
install(FILES cmake/cldoctor-config.cmake ${PROJECT_BINARY_DIR}/cldoctor-config-version.cmake DESTINATION ${package_folder})
