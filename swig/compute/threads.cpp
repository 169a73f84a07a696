#include "compute/threads.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace paddle_compat::compute {

namespace {

// Optimizer state decays into denormal numbers, on which x86 arithmetic is many times slower.
class FlushDenormals {
#if defined(__x86_64__)
 public:
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushInputsAndResults); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushInputsAndResults = 0x8040;
  unsigned saved_;
#endif
};

// Spins at first, then lets other threads have the core.
void relax(int attempt) {
#if defined(__x86_64__)
  if (attempt < 256) return _mm_pause();
#else
  if (attempt < 256) return;
#endif
  std::this_thread::yield();
}

struct Job {
  void (*task)(const void*, int);
  const void* context;
};

// A thread that runs one fixed part of each job, so that the part's data stays in its core's cache.
class Worker {
 public:
  explicit Worker(int part) : part_(part) {
    std::thread([this] { serve(); }).detach();
  }

  void offer(const Job& job) {
    job_ = job;
    state_.store(kOffered);
    if (asleep_.load()) {
      const std::lock_guard<std::mutex> lock(mutex_);
      wake_.notify_one();
    }
  }

  // Waits for the part. If the worker has not started it, perhaps because its core is busy, the
  // caller runs the part itself.
  void finish() {
    if (claim()) return run();
    for (int attempt = 0; state_.load() != kIdle; ++attempt) relax(attempt);
  }

 private:
  enum State { kIdle, kOffered, kRunning };
  // How long a worker spins before it sleeps. A step's next operation comes within this time, and
  // most operations are shorter than the time it takes to wake a thread.
  static constexpr std::chrono::microseconds kSpinTime{2000};

  bool claim() {
    State expected = kOffered;
    return state_.compare_exchange_strong(expected, kRunning);
  }

  void run() {
    job_.task(job_.context, part_);
    state_.store(kIdle);
  }

  void wait_for_offer() {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    for (int attempt = 0; std::chrono::steady_clock::now() < deadline; ++attempt) {
      if (state_.load() == kOffered) return;
      relax(attempt);
    }
    std::unique_lock<std::mutex> lock(mutex_);
    asleep_.store(true);
    wake_.wait(lock, [this] { return state_.load() == kOffered; });
    asleep_.store(false);
  }

  void serve() {
    [[maybe_unused]] const FlushDenormals flush;
    for (;;) {
      wait_for_offer();
      if (claim()) run();
    }
  }

  const int part_;
  Job job_{};
  alignas(64) std::atomic<State> state_{kIdle};
  std::atomic<bool> asleep_{false};
  std::mutex mutex_;
  std::condition_variable wake_;
};

struct Pool {
  std::mutex in_use;
  std::deque<Worker> workers;

  // Returns how many of the wanted workers there are.
  int grow_to(int wanted) {
    try {
      while (static_cast<int>(workers.size()) < wanted) {
        workers.emplace_back(static_cast<int>(workers.size()) + 1);
      }
    } catch (const std::system_error&) {
      // The system has no thread to spare, so the caller does more of the parts.
    }
    return std::min(wanted, static_cast<int>(workers.size()));
  }
};

// Never destroyed: its threads outlive `main`. A forked child has none of them, so it starts anew.
Pool* pool = new Pool;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });

std::atomic<int> allowed_threads{1};

}  // namespace

void set_thread_count(int count) { allowed_threads.store(std::max(count, 1)); }

int thread_count() { return allowed_threads.load(std::memory_order_relaxed); }

void run_parts(int parts, void (*task)(const void*, int), const void* context) {
  [[maybe_unused]] const FlushDenormals flush;
  std::unique_lock<std::mutex> lock(pool->in_use, std::defer_lock);
  const int helpers = parts > 1 && lock.try_lock() ? pool->grow_to(parts - 1) : 0;
  for (int i = 0; i < helpers; ++i) pool->workers[i].offer({task, context});
  task(context, 0);
  for (int part = helpers + 1; part < parts; ++part) task(context, part);
  for (int i = 0; i < helpers; ++i) pool->workers[i].finish();
}

}  // namespace paddle_compat::compute
