// The double of libcuda: devices, contexts, streams, events and kernels.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "kernel_entry.h"
#include "machine.h"

using namespace machine;

constexpr size_t kModuleBytes = 1 << 20;  // the room that it takes to load one

struct CUmod_st {
  void* library;
  CUcontext context;
};

struct CUfunc_st {
  const KernelEntry* entry;
  CUcontext context;
};

extern "C" {

// For tests: how often the host has waited for a whole card, and a driver from before CUDA 12.5.
int double_context_synchronizations = 0;
int double_is_old_driver = 0;
int double_calls = 0, double_waits = 0;

// How cuda-bindings finds every function. Of those that the double has, it wants the newest form.
CUresult cuGetProcAddress(const char* name, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  static void* const self = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  *function = dlsym(self, (std::string(name) + "_v2").c_str());
  if (!*function) *function = dlsym(self, name);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && !*visible) return CUDA_ERROR_NO_DEVICE;
  // Only once: like the real driver, it cannot be started again in a forked child.
  static std::once_flag once;
  std::call_once(once, [] {
    is_initialised = true;
    pthread_atfork(nullptr, nullptr, [] { is_initialised = false; });
  });
  return api([] {});
}

CUresult cuGetErrorString(CUresult status, const char** text) {
  switch (status) {
    case CUDA_ERROR_INVALID_VALUE: *text = "invalid argument"; break;
    case CUDA_ERROR_OUT_OF_MEMORY: *text = "out of memory"; break;
    case CUDA_ERROR_NOT_INITIALIZED: *text = "initialization error"; break;
    case CUDA_ERROR_NO_DEVICE: *text = "no CUDA-capable device is detected"; break;
    case CUDA_ERROR_INVALID_CONTEXT: *text = "invalid device context"; break;
    case CUDA_ERROR_INVALID_HANDLE: *text = "invalid resource handle"; break;
    case CUDA_ERROR_NOT_SUPPORTED: *text = "operation not supported by the double"; break;
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED: *text = "not permitted while capturing"; break;
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED: *text = "an earlier error during capture"; break;
    default: *text = "other error";
  }
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = setting("CUDA_DOUBLE_VERSION", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return api([&] { *count = kDevices; });
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  return api([&] {
    require(index >= 0 && index < kDevices, CUDA_ERROR_INVALID_DEVICE);
    *device = index;
  });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  return api([&] { snprintf(name, size, "CUDA driver double"); });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const int capability = setting("CUDA_DOUBLE_CAPABILITY", 90);
  const std::map<CUdevice_attribute, int> known = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability % 10},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kMostThreads},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152},
  };
  return api([&] {
    require(known.count(attribute), CUDA_ERROR_NOT_SUPPORTED);
    *value = known.at(attribute);
  });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  static CUcontext primary[kDevices];
  return api([&] {
    if (!primary[device]) primary[device] = new CUctx_st(device);
    *context = primary[device];
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxDetach(CUcontext context) { return cuCtxPopCurrent(&context); }

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice device) {
#else
CUresult cuCtxCreate(CUcontext* context, unsigned, CUdevice device) {
#endif
  return api([&] { context_stack.push_back(*context = new CUctx_st(device)); });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return api([&] { context_stack.push_back(context); }, 0);
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  const auto pop = [&] {
    *context = current_context();
    context_stack.pop_back();
  };
  return api(pop, 0);
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return api([&] { *context = context_stack.empty() ? nullptr : context_stack.back(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return api([&] { *device = current_context()->device; });
}

CUresult cuCtxSynchronize() {
  return api([&] {
    require_no_capture(Conflict::kAlways);
    current_context()->finish();
    ++double_waits;
    ++double_context_synchronizations;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return api([&] {
    *stream = new CUstream_st(current_context());
    current_context()->streams.push_back(*stream);
  });
}

// Its work still runs, as on a card.
CUresult cuStreamDestroy(CUstream stream) {
  return api([&] { resolve(stream)->destroyed = true; });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return api([&] {
    require_no_capture(resolve(stream)->capture ? Conflict::kAlways : Conflict::kUnlessRelaxed);
    resolve(stream)->run_until(resolve(stream)->end());
    ++double_waits;
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return api([&] { require(resolve(stream)->pending.empty(), CUDA_ERROR_NOT_READY); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return api([&] { resolve(stream)->enqueue([recorded = *event] { recorded.reach(); }); });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return api([&] { *event = new CUevent_st{current_context(), {}}; });
}

CUresult cuEventDestroy(CUevent event) {
  return api([&] { delete event; });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return api([&] {
    CUstream stream = resolve(handle);
    require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    event->positions = {{stream, stream->end()}};
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return api([&] {
    require(!double_is_old_driver, CUDA_ERROR_NOT_SUPPORTED);
    require(event->context == context, CUDA_ERROR_INVALID_HANDLE);
    require_no_capture(Conflict::kAlways);
    event->positions.clear();
    for (CUstream stream : context->streams) event->positions[stream] = stream->end();
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return api([&] {
    require_no_capture(Conflict::kUnlessRelaxed);
    event->reach();
    ++double_waits;
  });
}

CUresult cuEventQuery(CUevent event) {
  return api([&] {
    require_no_capture(Conflict::kUnlessRelaxed);
    for (const auto& [stream, position] : event->positions) {
      require(stream->finished >= position, CUDA_ERROR_NOT_READY);
    }
  });
}

// The image is what the nvcc double wrote: a size, and then a shared library.
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  return api([&] {
    for (unsigned i = 0; i < count; ++i) {
      const bool is_log_size = options[i] == CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES ||
                               options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES;
      if (is_log_size) values[i] = nullptr;
    }
    require(room() >= kModuleBytes, CUDA_ERROR_OUT_OF_MEMORY);
    int64_t size;
    memcpy(&size, image, sizeof size);
    std::string path = P_tmpdir "/cuda-double-XXXXXX";
    const int file = mkstemp(path.data());
    const bool written = write(file, static_cast<const char*>(image) + sizeof size, size) == size;
    close(file);
    void* library = written ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
    unlink(path.c_str());
    require(library, CUDA_ERROR_INVALID_IMAGE);
    *module = new CUmod_st{library, current_context()};
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

CUresult cuModuleUnload(CUmodule) { return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return api([&] {
    void* entry = dlsym(module->library, (std::string("entry_of_") + name).c_str());
    require(entry, CUDA_ERROR_NOT_FOUND);
    *function = new CUfunc_st{static_cast<const KernelEntry*>(entry), module->context};
  });
}

// One-dimensional grids, with the arguments packed in one buffer.
CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned,
                        CUstream stream, void** parameters, void** extra) {
  return api([&] {
    require(!parameters && extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER &&
            extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == CU_LAUNCH_PARAM_END);
    require(function->context == current_context(), CUDA_ERROR_INVALID_HANDLE);
    require(grid_y * grid_z * block_y * block_z == 1, CUDA_ERROR_NOT_SUPPORTED);
    require(blocks >= 1 && blocks <= INT32_MAX && threads >= 1 && threads <= kMostThreads);
    const KernelEntry* entry = function->entry;
    const size_t size = *static_cast<size_t*>(extra[3]);
    require(size == entry->argument_bytes, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    const std::string arguments(static_cast<const char*>(extra[1]), size);
    resolve(stream)->enqueue([=] { entry->run(blocks, threads, arguments.data()); });
  });
}

}  // extern "C"
