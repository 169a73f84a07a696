// Lets a host compiler run CUDA kernels. In a kernel with barriers each thread is a coroutine.
#pragma once

#include <math.h>

#include <coroutine>

#include "kernel_entry.h"

#define __CUDACC__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)
#define __syncthreads() co_await std::suspend_always()

static struct {
  unsigned x;
} threadIdx, blockIdx, blockDim, gridDim;

namespace runtime {

struct Thread {
  struct promise_type {
    Thread get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

template <typename Start>
void run_block(Start start, void*) {
  for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) start();
}

// Runs every thread up to its next barrier, until all have ended.
template <typename Start>
void run_block(Start start, Thread*) {
  Thread threads[kMostThreads];
  for (unsigned i = 0; i < blockDim.x; ++i) threads[i] = start();
  for (unsigned ended = 0; ended < blockDim.x;) {
    if (ended) __builtin_trap();  // Only some of the threads have reached a barrier.
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x) {
      threads[threadIdx.x].handle.resume();
      ended += threads[threadIdx.x].handle.done();
    }
  }
  for (unsigned i = 0; i < blockDim.x; ++i) threads[i].handle.destroy();
}

// Arguments lie in order, each aligned to its own size.
template <typename Argument>
constexpr unsigned long end_of(unsigned long used) {
  return (used + 2 * sizeof(Argument) - 1) / sizeof(Argument) * sizeof(Argument);
}

template <typename Argument>
Argument take(const char* bytes, unsigned long& used) {
  Argument value;
  used = end_of<Argument>(used);
  __builtin_memcpy(&value, bytes + used - sizeof value, sizeof value);
  return value;
}

template <auto kernel, typename Result, typename... Arguments>
constexpr KernelEntry describe(Result (*)(Arguments...)) {
  struct Grid {
    explicit Grid(Arguments... arguments) {
      for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
        run_block([=] { return kernel(arguments...); }, static_cast<Result*>(nullptr));
      }
    }
  };
  unsigned long size = 0;
  ((size = end_of<Arguments>(size)), ...);
  return {size, [](unsigned blocks, unsigned threads, const char* bytes) {
            gridDim.x = blocks;
            blockDim.x = threads;
            unsigned long used = 0;
            Grid{take<Arguments>(bytes, used)...};  // Braces evaluate from left to right.
          }};
}

}  // namespace runtime
