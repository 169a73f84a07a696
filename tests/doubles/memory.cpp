// The double of libcuda: allocations and copies. Every range is checked.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "machine.h"

using namespace machine;

extern "C" {
// For tests: the memory of each card.
size_t double_memory_bytes = size_t(setting("CUDA_DOUBLE_GIB", 2)) << 30;
}

namespace {

// NaN as a float, -1 as an id.
constexpr int kPoison = 0xff;
constexpr size_t kAlignment = 512;
size_t used_bytes[kDevices];

void* allocate(size_t size, bool is_pinned) {
  CUcontext context = current_context();
  size_t& used = used_bytes[context->device];
  require(size > 0);
  require_no_capture(Conflict::kUnlessRelaxed);
  // A real driver may answer like this when the system refuses to pin that much.
  require(!is_pinned || size <= double_memory_bytes, CUDA_ERROR_INVALID_VALUE);
  require(is_pinned || size <= room(), CUDA_ERROR_OUT_OF_MEMORY);
  void* bytes = nullptr;
  require(posix_memalign(&bytes, kAlignment, size) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  if (!kIsIdle) memset(bytes, kPoison, size);
  allocations[reinterpret_cast<uintptr_t>(bytes)] = {size, context, is_pinned};
  if (!is_pinned) used += size;
  return bytes;
}

void release(void* bytes, bool is_pinned) {
  const auto found = allocations.find(reinterpret_cast<uintptr_t>(bytes));
  require(found != allocations.end() && found->second.is_pinned == is_pinned);
  require_no_capture(Conflict::kUnlessRelaxed);
  const Allocation allocation = found->second;
  // CUDA does not promise to wait, so work that is still queued finds poison.
  if (!kIsIdle) memset(bytes, kPoison, allocation.size);
  ++double_waits;
  allocation.context->finish();
  current_context()->finish();
  if (!is_pinned) used_bytes[allocation.context->device] -= allocation.size;
  allocations.erase(found);
  free(bytes);
}

CUresult finish_default_stream(CUresult status) {
  return status == CUDA_SUCCESS ? cuStreamSynchronize(nullptr) : status;
}

}  // namespace

size_t machine::room() {
  return double_memory_bytes - std::min(double_memory_bytes, used_bytes[current_context()->device]);
}

extern "C" {

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  return api([&] { *bytes = double_memory_bytes; });
}

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return api([&] {
    *free_bytes = room();
    *total_bytes = double_memory_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  return api([&] { *address = reinterpret_cast<CUdeviceptr>(allocate(size, false)); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return api([&] { release(reinterpret_cast<void*>(address), false); });
}

CUresult cuMemHostAlloc(void** address, size_t size, unsigned) {
  return api([&] { *address = allocate(size, true); });
}

CUresult cuMemFreeHost(void* address) {
  return api([&] { release(address, true); });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return api([&] {
    const Allocation* allocation = find_allocation(address, 1);
    require(allocation);
    if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT) {
      *static_cast<CUcontext*>(value) = allocation->context;
    } else {
      require(attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CUDA_ERROR_NOT_SUPPORTED);
      *static_cast<int*>(value) = allocation->context->device;
    }
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  return api([&] {
    char* bytes = device_bytes(target, size);
    const auto address = reinterpret_cast<uintptr_t>(source);
    if (find_allocation(address, 1)) {
      require(find_allocation(address, size));
      resolve(stream)->enqueue([=] { memcpy(bytes, source, size); });
    } else {
      // Memory that is not pinned is read before the call returns.
      const std::string staged(static_cast<const char*>(source), size);
      resolve(stream)->enqueue([=] { memcpy(bytes, staged.data(), size); });
    }
  });
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  return api([&] {
    const char* bytes = device_bytes(source, size);
    if (kIsIdle) memset(target, 0, size);
    resolve(stream)->enqueue([=] { memcpy(target, bytes, size); });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
  return api([&] {
    require(target + size <= source || source + size <= target);
    char* to = device_bytes(target, size);
    const char* from = device_bytes(source, size);
    resolve(stream)->enqueue([=] { memcpy(to, from, size); });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
  return api([&] {
    char* bytes = device_bytes(target, size);
    resolve(stream)->enqueue([=] { memset(bytes, value, size); });
  });
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t size) {
  return finish_default_stream(cuMemcpyHtoDAsync(target, source, size, nullptr));
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t size) {
  return finish_default_stream(cuMemcpyDtoHAsync(target, source, size, nullptr));
}

}  // extern "C"
