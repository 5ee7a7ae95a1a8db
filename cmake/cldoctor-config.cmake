include(CMakeFindDependencyMacro)
find_dependency(Threads)
# The library links the loader that CMake finds. If it finds none, the program must name one itself.
find_package(OpenCL QUIET)
include(${CMAKE_CURRENT_LIST_DIR}/cldoctor-targets.cmake)
