add_subdirectory(fuzz)

# Tests whose dependencies are missing are left out, or are an error with GPU_MONITOR_DEVELOPER.
macro(lacking what)
  if(GPU_MONITOR_DEVELOPER)
    message(FATAL_ERROR "The tests need ${what}; scripts/test fetches it")
  endif()
  message(STATUS "No tests: they need ${what}. scripts/test fetches it")
  return()
endmacro()

find_package(GTest CONFIG QUIET)
find_package(rapidcheck CONFIG QUIET)
if(NOT TARGET GTest::gmock OR NOT rapidcheck_FOUND)
  lacking("GoogleTest and RapidCheck (Debian: libgmock-dev librapidcheck-dev)")
endif()

find_program(GPU_MONITOR_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin)
execute_process(
  COMMAND ${GPU_MONITOR_PYTHON} -c "import markdown_it, matplotlib, pandas, playwright, pytest, xdist, site; print(site.getsitepackages()[0])"
  OUTPUT_VARIABLE site_packages OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT site_packages)
  unset(GPU_MONITOR_PYTHON CACHE)
  lacking("the Python packages in tests/requirements.txt")
endif()

find_path(NVML_INCLUDE_DIR nvml.h HINTS ${site_packages}/nvidia/cu13/include
          PATHS /usr/local/cuda/include)
if(NOT NVML_INCLUDE_DIR)
  lacking("the official nvml.h (PyPI: nvidia-nvml-dev)")
endif()

# The stand-in libnvidia-ml.so.1, as a current driver and as an old one. Never installed.
function(add_fake_nvml name)
  add_library(${name} SHARED fake_nvml/devices.cpp fake_nvml/sensors.cpp fake_nvml/processes.cpp ${ARGN})
  target_include_directories(${name} SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE fake_scenario)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()
add_library(fake_scenario STATIC fake_nvml/scenario.cpp)
target_link_libraries(fake_scenario PUBLIC gpumon_base)
add_fake_nvml(fake_nvml fake_nvml/gpm.cpp)
add_fake_nvml(fake_old_nvml)
target_compile_definitions(fake_old_nvml PRIVATE OLD_DRIVER)

add_library(fake_cuda SHARED fake_cuda/driver.cpp)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake_cuda)

add_library(fake_cupti SHARED fake_cupti/activity.cpp fake_cupti/counters.cpp)
target_include_directories(fake_cupti PUBLIC . ../src)
set_target_properties(fake_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake_cuda)
add_library(pretend_cuda SHARED clients/pretend_cuda.cpp)
target_link_libraries(pretend_cuda PRIVATE fake_cupti ${CMAKE_DL_LIBS})
add_library(pretend_nccl SHARED clients/pretend_nccl.cpp)
target_link_libraries(pretend_nccl PRIVATE fake_cupti ${CMAKE_DL_LIBS})
# A CUDA runtime that only allocates, and PyTorch's two libraries over it, under their real names.
add_library(fake_cudart SHARED fake_cuda/runtime.cpp)
target_link_libraries(fake_cudart PRIVATE fake_cupti fake_cuda ${CMAKE_DL_LIBS})
add_library(fake_c10 SHARED fake_torch/profiler.cpp)
add_library(fake_c10_cuda SHARED fake_torch/allocator.cpp)
target_link_libraries(fake_c10_cuda PRIVATE fake_c10 fake_cudart)
foreach(name cudart c10 c10_cuda)
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${name} UNITY_BUILD OFF
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fake_torch)
endforeach()
add_executable(cuda_client clients/cuda_client.cpp)
target_link_libraries(cuda_client PRIVATE fake_cupti ${CMAKE_DL_LIBS})

add_executable(counter_list_client clients/counter_list_client.cpp)
target_link_libraries(counter_list_client PRIVATE gpumon_features)
add_executable(window_stacks_client clients/window_stacks_client.cpp)
target_link_libraries(window_stacks_client PRIVATE gpumon_features)
get_target_property(site_sources gpu_monitor_trace SOURCES)
list(FILTER site_sources INCLUDE REGEX "/call_sites.cpp|/own_[a-z_]*.cpp|features/stacks/")
list(TRANSFORM site_sources PREPEND ../src/ REGEX "^features")
add_library(gpu_monitor_trace_probe SHARED clients/call_site_probe.cpp ${site_sources})
target_link_libraries(gpu_monitor_trace_probe PRIVATE gpumon_headers Threads::Threads ${CMAKE_DL_LIBS})
add_executable(python_stacks_client clients/python_stacks_client.cpp)
target_link_libraries(python_stacks_client PRIVATE gpumon_features)
add_executable(redigest clients/redigest.cpp)
target_link_libraries(redigest PRIVATE gpumon_features)
add_executable(python_host clients/python_host.c)
target_link_libraries(python_host PRIVATE ${CMAKE_DL_LIBS})
add_executable(without_perf clients/without_perf.c)

# Against the toolkit's CUPTI. end_to_end/test_cupti_layouts.py does the same for other releases.
if(CUPTI_INCLUDE_DIR AND EXISTS /usr/local/cuda/include/cuda.h)
  add_library(cupti_abi_check OBJECT collect/providers/cupti_abi_check.cpp)
  target_include_directories(cupti_abi_check SYSTEM PRIVATE ${CUPTI_INCLUDE_DIR} /usr/local/cuda/include)
  target_link_libraries(cupti_abi_check PRIVATE gpumon_headers)
endif()

# Preloaded, it makes every file system one that has no flock(2).
add_library(no_flock MODULE clients/no_flock.cpp)
# Preloaded, it lets a made-up sysfs file refuse to be read.
add_library(failing_reads MODULE clients/failing_reads.cpp)

# Programs that use us, or that carry other tools' annotations.
add_executable(api_client clients/api_client.cpp)
target_link_libraries(api_client PRIVATE gpu_monitor::gpu_monitor)
set_target_properties(api_client PROPERTIES CXX_STANDARD 11)
add_executable(release_1_0_client clients/release_1_0_client.cpp)
target_include_directories(release_1_0_client BEFORE PRIVATE fixtures/release_1.0.0/include)
target_link_libraries(release_1_0_client PRIVATE gpu_monitor::gpu_monitor)
foreach(client nvtx_client nvtx_payload_client)
  add_executable(${client} clients/${client}.cpp)
  target_include_directories(${client} SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
  target_link_libraries(${client} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
find_library(KOKKOS_LIBRARY trilinos_kokkoscore)
find_path(KOKKOS_INCLUDE_DIR Kokkos_Core.hpp PATH_SUFFIXES trilinos)
if(KOKKOS_LIBRARY AND KOKKOS_INCLUDE_DIR AND NOT GPU_MONITOR_SANITIZE)
  add_executable(kokkos_client clients/kokkos_client.cpp)
  target_include_directories(kokkos_client SYSTEM PRIVATE ${KOKKOS_INCLUDE_DIR})
  target_link_libraries(kokkos_client PRIVATE ${KOKKOS_LIBRARY})
  set_target_properties(kokkos_client PROPERTIES CXX_STANDARD 17)
endif()

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS *_test.cpp)
set(filter *)
if(GPU_MONITOR_SANITIZE STREQUAL "thread")  # only those that run threads
  list(FILTER unit_sources INCLUDE REGEX "/(channel|csv_reader|launch_gate|sampler|time_order)_test.cpp")
  set(filter cadence.*:latest_readings_test.*:rings.*:marker_sorter.*:csv_reader*:threaded_sink.*)
  string(APPEND filter :launch_gate.*)
endif()
add_executable(unit_tests ${unit_sources} ${PROJECT_SOURCE_DIR}/src/inject/trace/launch_gate.cpp)
target_include_directories(unit_tests PRIVATE .)
target_include_directories(unit_tests SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
target_compile_definitions(unit_tests PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_compile_options(unit_tests PRIVATE -O0)  # a third of the time to build
target_link_libraries(unit_tests PRIVATE gpumon_commands GTest::gmock GTest::gtest_main rapidcheck)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1 --gtest_filter=${filter})
set_tests_properties(unit PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)

# These mostly sleep, so more of them than cores can run at once.
set(pytest ${GPU_MONITOR_PYTHON} -m pytest -q -rs -p no:cacheprovider --build-dir ${PROJECT_BINARY_DIR})
set(chosen end_to_end)
if(GPU_MONITOR_SANITIZE STREQUAL "thread")  # those that work the sampler's threads and the channel
  set(chosen end_to_end/test_driver_faults.py end_to_end/test_library.py end_to_end/test_marks.py)
elseif(GPU_MONITOR_SANITIZE)
  list(APPEND chosen --ignore end_to_end/test_soak.py --ignore end_to_end/test_cupti_layouts.py)
endif()
add_test(NAME end_to_end COMMAND ${pytest} -n 4 ${chosen}
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME real_gpu COMMAND ${pytest} gpu WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(real_gpu PROPERTIES LABELS gpu SKIP_REGULAR_EXPRESSION "there is no GPU here")
