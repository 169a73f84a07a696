// What the routines need that does not depend on the instruction set. See README.md.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

#include "compute/drivers.h"
#include "compute/gemm.h"
#include "compute/threads.h"

// A routine's first two parameters. `rows * cost` is about its time, in cells of a simple kernel.
#define ROUTINE void
#define WORK MAYBE_UNUSED Index rows, MAYBE_UNUSED Index cost
#define INLINED __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")
#if defined(__SANITIZE_ADDRESS__)  // where it would only make the build slow
#define PARTLY_UNROLLED
#else
#define PARTLY_UNROLLED _Pragma("GCC unroll 4")
#endif

namespace paddle_compat::compute {

#include "kernels/dropout_math.h"
#include "kernels/windows.h"

constexpr Index kLine = 16;  // the values in a cache line

constexpr Index ceil_div(Index count, Index size) { return (count + size - 1) / size; }
constexpr Index round_up(Index count, Index size) { return ceil_div(count, size) * size; }

// The length of equal pieces, no longer than `longest`, that cover `length`.
constexpr Index piece_of(Index length, Index longest) {
  return ceil_div(length, std::max<Index>(ceil_div(length, longest), 1));
}

// Memory that the calling thread keeps from routine to routine. Only that thread allocates, so a
// failure reaches Python as a MemoryError.
class Scratch {
 public:
  float* reserve(Index count) {
    if (count > capacity_) {
      capacity_ = 0;
      memory_.reset();
      memory_.reset(new float[count + kLine]);
      capacity_ = count;
    }
    return memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) / sizeof(float) % kLine;
  }

 private:
  std::unique_ptr<float[]> memory_;
  Index capacity_ = -1;
};

inline thread_local Scratch scratch_of_parts, shared_scratch;

// Calls `work(unit, scratch)` for each unit, on as many threads as `cells` is worth. Each thread has
// `scratch_size` values of its own. No result may depend on which thread runs a unit.
template <class Work>
void share_out(Index units, Index cells, Index scratch_size, const Work& work) {
  constexpr Index kCellsPerThread = 16384;
  const int parts = static_cast<int>(std::min<Index>(parts_for(cells, kCellsPerThread), units));
  const Index size = round_up(scratch_size, kLine);
  float* const scratch = scratch_of_parts.reserve(parts * size);
  // A thread starts on its own part, whose data it most likely holds, and then helps with the others.
  struct alignas(64) Progress {
    std::atomic<Index> taken{0};
  };
  std::vector<Progress> progress(parts);
  const Index step = parts > 1 ? ceil_div(units, 32 * parts) : units;
  for_each_range(parts, 1, parts, [&](Index own, Index) {
    for (Index turn = 0; turn < parts; ++turn) {
      const Index part = (own + turn) % parts, begin = units * part / parts, end = units * (part + 1) / parts;
      for (Index first; (first = begin + progress[part].taken.fetch_add(step)) < end;) {
        for (Index unit = first; unit < std::min(first + step, end); ++unit) work(unit, scratch + own * size);
      }
    }
  });
}

// Constructing one puts a routine in the table of kernels, for one instruction set.
template <auto routine, class = decltype(routine)>
struct RegisteredRoutine;

template <auto routine, class... Args>
struct RegisteredRoutine<routine, void (*)(Index, Index, Args...)> {
  RegisteredRoutine(const char* name, InstructionSet set) {
    Kernel& kernel = kernels()[name];
    kernel.types = {type_of<Args>()...};
    kernel.split = Split::Whole;
    kernel.functions[set] = [](const Tile& tile, const Argument* arguments) {
      if (tile.last_row > 0) call(tile, arguments, std::index_sequence_for<Args...>{});
    };
  }

 private:
  template <size_t... position>
  static void call(const Tile& tile, const Argument* arguments, std::index_sequence<position...>) {
    routine(tile.last_row, tile.cols, unpack<Args>(arguments[position])...);
  }
};

}  // namespace paddle_compat::compute
