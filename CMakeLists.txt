cmake_minimum_required(VERSION 3.20)
project(gpu_monitor VERSION 1.1.0 DESCRIPTION "time for GPUs" LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests and benchmarks whose dependencies are found" ON)
option(GPU_MONITOR_DEVELOPER "Make warnings and missing test dependencies errors" OFF)
option(GPU_MONITOR_STATIC_RUNTIME "Link libstdc++ statically, to run on other machines" ON)
set(GPU_MONITOR_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(GPU_MONITOR_LICENCES "" CACHE PATH "A folder of the linked libraries' licences, to install")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries go, under the prefix")
include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)

if(BUILD_TESTING)
  enable_testing()
  include(cmake/cuda.cmake)
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
