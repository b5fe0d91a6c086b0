// Compiles only if our declarations agree with the CUPTI headers on the include path. KERNEL, COPY,
// FILL, PEER and PAGING name that release's newest records.
#include <cupti.h>
#if __has_include(<cupti_pmsampling.h>) && !defined(WITHOUT_SAMPLING)
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#endif

#include "features/counters/collector/abi.hpp"
#include "inject/trace/allocation_calls.hpp"
#include "inject/trace/cupti_abi.hpp"

#ifndef KERNEL  // The defaults are the records of 11.8, which later headers keep.
#define KERNEL CUpti_ActivityKernel8
#define COPY CUpti_ActivityMemcpy5
#define FILL CUpti_ActivityMemset4
#define PEER CUpti_ActivityMemcpyPtoP4
#define PAGING CUpti_ActivityUnifiedMemoryCounter2
#endif

#define SAME(ours, our_field, theirs, their_field)                              \
    static_assert(offsetof(ours, our_field) == offsetof(theirs, their_field) && \
                  sizeof(ours::our_field) % sizeof(theirs::their_field) == 0)
#define EQUAL(ours, theirs) static_assert(static_cast<int>(ours) == static_cast<int>(theirs))

namespace gpumon::trace {

#define ALLOCATES(theirs)                            \
    SAME(allocate_arguments, address, theirs, dptr); \
    SAME(allocate_arguments, bytes, theirs, bytesize)
ALLOCATES(cuMemAlloc_v2_params);
ALLOCATES(cuMemAllocAsync_params);
ALLOCATES(cuMemAllocFromPoolAsync_params);
SAME(pitched_arguments, address, cuMemAllocPitch_v2_params, dptr);
SAME(pitched_arguments, pitch, cuMemAllocPitch_v2_params, pPitch);
SAME(pitched_arguments, width, cuMemAllocPitch_v2_params, WidthInBytes);
SAME(pitched_arguments, height, cuMemAllocPitch_v2_params, Height);
SAME(create_arguments, handle, cuMemCreate_params, handle);
SAME(create_arguments, bytes, cuMemCreate_params, size);
static_assert(offsetof(create_arguments, properties) == offsetof(cuMemCreate_params, prop));
SAME(allocation_properties, location, CUmemAllocationProp, location.type);
SAME(allocation_properties, device, CUmemAllocationProp, location.id);
SAME(map_arguments, address, cuMemMap_params, ptr);
SAME(map_arguments, handle, cuMemMap_params, handle);
SAME(map_arguments, address, cuMemUnmap_params, ptr);
SAME(map_arguments, bytes, cuMemUnmap_params, size);
static_assert(offsetof(cuMemFreeAsync_params, dptr) == 0);
static_assert(offsetof(cuMemRetainAllocationHandle_params, handle) == 0);
EQUAL(out_of_memory, CUDA_ERROR_OUT_OF_MEMORY);
EQUAL(location_on_device, CU_MEM_LOCATION_TYPE_DEVICE);

}  // namespace gpumon::trace

namespace gpumon::cupti {

#define TIMED(ours, theirs)           \
    SAME(ours, start, theirs, start); \
    SAME(ours, end, theirs, end)
#define QUEUED(ours, theirs)              \
    TIMED(ours, theirs);                  \
    SAME(ours, device, theirs, deviceId); \
    SAME(ours, stream, theirs, streamId)

QUEUED(kernel_record, KERNEL);
SAME(kernel_record, registers, KERNEL, registersPerThread);
SAME(kernel_record, grid, KERNEL, gridX);
SAME(kernel_record, block, KERNEL, blockX);
SAME(kernel_record, correlation, KERNEL, correlationId);
SAME(kernel_record, grid_id, KERNEL, gridId);
SAME(kernel_record, name, KERNEL, name);
SAME(kernel_record, graph_node, KERNEL, graphNodeId);
QUEUED(copy_record, COPY);
QUEUED(copy_record, FILL);
QUEUED(copy_record, PEER);
SAME(copy_record, direction, COPY, copyKind);
SAME(copy_record, direction, PEER, copyKind);
SAME(copy_record, from, COPY, srcKind);
SAME(copy_record, to, COPY, dstKind);
SAME(copy_record, bytes, COPY, bytes);
SAME(copy_record, bytes, FILL, bytes);
SAME(copy_record, bytes, PEER, bytes);
SAME(copy_record, correlation, COPY, correlationId);
SAME(copy_record, correlation, FILL, correlationId);
SAME(peer_copy_record, correlation, PEER, correlationId);
TIMED(paging_record, PAGING);
SAME(paging_record, what, PAGING, counterKind);
SAME(paging_record, value, PAGING, value);
SAME(paging_record, from, PAGING, srcId);
SAME(paging_record, to, PAGING, dstId);
SAME(paging_config, what, CUpti_ActivityUnifiedMemoryCounterConfig, kind);
static_assert(sizeof(paging_config) == sizeof(CUpti_ActivityUnifiedMemoryCounterConfig));
SAME(call_data, function, CUpti_CallbackData, functionName);
SAME(call_data, arguments, CUpti_CallbackData, functionParams);
SAME(call_data, result, CUpti_CallbackData, functionReturnValue);
SAME(call_data, symbol, CUpti_CallbackData, symbolName);
SAME(call_data, context_id, CUpti_CallbackData, contextUid);
SAME(call_data, carried, CUpti_CallbackData, correlationData);
SAME(call_data, correlation, CUpti_CallbackData, correlationId);
EQUAL(launch_stream_offset, offsetof(cuLaunchKernel_params, hStream));
EQUAL(launch_stream_offset, offsetof(cuLaunchCooperativeKernel_params, hStream));
EQUAL(launch_config_stream_offset, offsetof(CUlaunchConfig, hStream));
EQUAL(graph_stream_offset, offsetof(cuGraphLaunch_params, hStream));
EQUAL(instantiate_flags_offset, offsetof(cuGraphInstantiateWithFlags_params, flags));
#if CUPTI_API_VERSION > 18  // CUDA 11.8 has no launches from the GPU.
EQUAL(instantiate_flags_offset, offsetof(cuGraphInstantiateWithParams_params, instantiateParams));
EQUAL(0, offsetof(CUDA_GRAPH_INSTANTIATE_PARAMS, flags));
EQUAL(device_launch_flag, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
#endif

EQUAL(kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
EQUAL(copy, CUPTI_ACTIVITY_KIND_MEMCPY);
EQUAL(fill, CUPTI_ACTIVITY_KIND_MEMSET);
EQUAL(peer_copy, CUPTI_ACTIVITY_KIND_MEMCPY2);
EQUAL(paging, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
EQUAL(host_to_device, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
EQUAL(device_to_host, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
EQUAL(host_to_array, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
EQUAL(array_to_host, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
EQUAL(host_to_host, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
EQUAL(peer_to_peer, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
EQUAL(pageable, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
EQUAL(pinned, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
EQUAL(managed, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
EQUAL(managed_static, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);
EQUAL(moved_to_device, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD);
EQUAL(moved_to_host, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH);
EQUAL(moved_to_peer, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD);
EQUAL(cpu_fault, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT);
EQUAL(gpu_fault, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT);
EQUAL(thrashing, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING);
EQUAL(paging_config{}.scope, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES);
EQUAL(driver_api, CUPTI_CB_DOMAIN_DRIVER_API);
EQUAL(resource, CUPTI_CB_DOMAIN_RESOURCE);
EQUAL(init_finished, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
EQUAL(module_loaded, CUPTI_CBID_RESOURCE_MODULE_LOADED);
EQUAL(0, CUPTI_ACTIVITY_KIND_INVALID);
EQUAL(0, CU_STREAM_CAPTURE_STATUS_NONE);
EQUAL(forced_flush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
EQUAL(other_subscriber, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);

}  // namespace gpumon::cupti

#if __has_include(<cupti_pmsampling.h>) && !defined(WITHOUT_SAMPLING)
namespace gpumon::pm {

// Each of our structs must end where the named member of CUPTI's ends, because CUPTI recognises a
// struct's version by that size.
#define ENDS_AT(ours, theirs, last) \
    static_assert(stated_size<ours> == CUPTI_PROFILER_STRUCT_SIZE(theirs##_Params, last))

ENDS_AT(initialise, CUpti_Profiler_Initialize, pPriv);
ENDS_AT(of_object, CUpti_PmSampling_Start, pPmSamplingObject);
ENDS_AT(chip_name, CUpti_Device_GetChipName, pChipName);
ENDS_AT(availability, CUpti_PmSampling_GetCounterAvailability, pCounterAvailabilityImage);
ENDS_AT(make_host, CUpti_Profiler_Host_Initialize, pHostObject);
ENDS_AT(base_metrics, CUpti_Profiler_Host_GetBaseMetrics, numMetrics);
ENDS_AT(add_metrics, CUpti_Profiler_Host_ConfigAddMetrics, numMetrics);
ENDS_AT(config_size, CUpti_Profiler_Host_GetConfigImageSize, configImageSize);
ENDS_AT(fill_image, CUpti_Profiler_Host_GetConfigImage, pConfigImage);
ENDS_AT(fill_image, CUpti_PmSampling_CounterDataImage_Initialize, pCounterData);
ENDS_AT(pass_count, CUpti_Profiler_Host_GetNumOfPasses, numOfPasses);
ENDS_AT(enable, CUpti_PmSampling_Enable, pPmSamplingObject);
ENDS_AT(configure, CUpti_PmSampling_SetConfig, triggerMode);
ENDS_AT(data_size, CUpti_PmSampling_GetCounterDataSize, counterDataSize);
ENDS_AT(decode, CUpti_PmSampling_DecodeData, overflow);
ENDS_AT(data_info, CUpti_PmSampling_GetCounterDataInfo, numCompletedSamples);
ENDS_AT(sample_info, CUpti_PmSampling_CounterData_GetSampleInfo, endTimestamp);
ENDS_AT(evaluate, CUpti_Profiler_Host_EvaluateToGpuValues, pMetricValues);
EQUAL(hardware_busy, CUPTI_ERROR_HARDWARE_BUSY);
EQUAL(no_privilege, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
EQUAL(pm_profiler, CUPTI_PROFILER_TYPE_PM_SAMPLING);
EQUAL(counter_type, CUPTI_METRIC_TYPE_COUNTER);
EQUAL(by_time, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
EQUAL(by_clock_cycles, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL);

}  // namespace gpumon::pm
#endif
