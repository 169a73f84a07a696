// The state of a pretended machine with two CUDA cards, whose memory is the host's.
//
// Queued work runs as late as it may: only when something waits for it. So a missing wait gives
// wrong data every time, where a real card would give it once in a while. The default stream is
// not ordered with any other, which is stricter than CUDA.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

// For tests: the calls that the host has made, apart from changes of the current context, and
// those among them that make it wait.
extern "C" int double_calls, double_waits;

// With CUDA_DOUBLE_IDLE set, calls are checked and counted, but no work is done and no memory is
// touched. That lets a test count the calls of a network of full size.
inline const bool kIsIdle = getenv("CUDA_DOUBLE_IDLE");

// What a capture has taken down.
struct CUgraph_st {
  std::vector<std::function<void()>> work;
  CUstreamCaptureMode mode;
  bool is_spoilt = false;
};

struct CUstream_st {
  CUcontext context;
  bool destroyed = false;
  std::deque<std::function<void()>> pending;
  uint64_t finished = 0;
  CUgraph capture = nullptr;

  explicit CUstream_st(CUcontext owner) : context(owner) {}
  uint64_t end() const { return finished + pending.size(); }

  void run_until(uint64_t position) {
    while (finished < position) {
      pending.front()();
      pending.pop_front();
      ++finished;
    }
  }

  void enqueue(std::function<void()> work) {
    if (kIsIdle) work = [] {};
    if (capture) return capture->work.push_back(std::move(work));
    // A real queue is finite too, and blocks the host when it is full.
    constexpr size_t kCapacity = 4096;
    if (pending.size() == kCapacity) run_until(finished + 1);
    pending.push_back(std::move(work));
  }
};

struct CUctx_st {
  int device;
  CUstream_st default_stream{this};
  std::vector<CUstream> streams{&default_stream};

  explicit CUctx_st(int index) : device(index) {}
  void finish() {
    for (CUstream stream : streams) stream->run_until(stream->end());
  }
};

// A position in each of some streams.
struct CUevent_st {
  CUcontext context;
  std::map<CUstream, uint64_t> positions;

  void reach() const {
    for (const auto& [stream, position] : positions) stream->run_until(position);
  }
};

namespace machine {

constexpr int kDevices = 2;

struct Allocation {
  size_t size;
  CUcontext context;
  bool is_pinned;
};

struct Failure {
  CUresult status;
};

inline std::recursive_mutex mutex;
inline thread_local std::vector<CUcontext> context_stack;
inline std::map<uintptr_t, Allocation>& allocations = *new std::map<uintptr_t, Allocation>;
inline std::atomic<bool> is_initialised = false;

inline void require(bool condition, CUresult status = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Failure{status};
}

// Runs the body of an API function.
template <typename Body>
CUresult api(Body body, int counts_as = 1) {
  // Before the lock, which a thread that did not survive a fork may hold.
  if (!is_initialised) return CUDA_ERROR_NOT_INITIALIZED;
  const std::lock_guard lock(mutex);
  double_calls += counts_as;
  try {
    body();
  } catch (const Failure& failure) {
    return failure.status;
  }
  return CUDA_SUCCESS;
}

inline CUcontext current_context() {
  require(!context_stack.empty(), CUDA_ERROR_INVALID_CONTEXT);
  return context_stack.back();
}

inline thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
enum class Conflict { kUnlessRelaxed, kAlways };

// Some calls fail while a stream is being captured, and spoil the capture too.
inline void require_no_capture(Conflict conflict) {
  if (context_stack.empty()) return;
  for (CUstream stream : current_context()->streams) {
    if (!stream->capture) continue;
    const bool is_watched = stream->capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                            capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (conflict == Conflict::kAlways || is_watched) {
      stream->capture->is_spoilt = true;
      throw Failure{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
    }
  }
}

inline int setting(const char* variable, int otherwise) {
  const char* text = getenv(variable);
  return text ? atoi(text) : otherwise;
}

inline CUstream resolve(CUstream stream) {
  CUcontext context = current_context();
  if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD) {
    return &context->default_stream;
  }
  require(!stream->destroyed && stream->context == context, CUDA_ERROR_INVALID_HANDLE);
  return stream;
}

// The bytes that are free on the current card.
size_t room();

// The allocation that holds the whole range, if there is one.
inline const Allocation* find_allocation(uintptr_t address, size_t size) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  const auto& [start, allocation] = *--after;
  return address + size <= start + allocation.size ? &allocation : nullptr;
}

inline char* device_bytes(CUdeviceptr address, size_t size) {
  const Allocation* allocation = find_allocation(address, size);
  require(allocation && !allocation->is_pinned &&
          allocation->context->device == current_context()->device);
  return reinterpret_cast<char*>(address);
}

}  // namespace machine
