// Lets the embedding interpreter run its other threads during long work on host memory.
#pragma once

#include <cstddef>

namespace paddle_compat {

// Taking the interpreter's lock back from a busy thread can cost 5 ms, so shorter work keeps it.
constexpr std::size_t kLongCallBytes = std::size_t{16} << 20;

struct InterpreterLock {
  void* (*release)() = nullptr;
  void (*acquire)(void* token) = nullptr;
};
inline InterpreterLock interpreter_lock;

// Runs `work`, which must not throw and may touch only memory that the caller keeps alive.
template <class Work>
void run_over_bytes(std::size_t nbytes, Work work) {
  if (nbytes < kLongCallBytes || !interpreter_lock.release) {
    work();
    return;
  }
  void* token = interpreter_lock.release();
  work();
  interpreter_lock.acquire(token);
}

}  // namespace paddle_compat
