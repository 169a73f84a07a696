#include "compute/registry.h"

#include <algorithm>

#include "compute/threads.h"

namespace paddle_compat::compute {

namespace {
// Less work than this costs more to hand to a thread than it saves.
constexpr Index kCellsPerThread = 4096;
// Cuts across a row fall on cache lines and whole vectors.
constexpr Index kColumnGrain = 16;

InstructionSet best_instruction_set() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kBaseline;
#if defined(EMULATE_AVX512)
  return kAvx512;
#endif
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  return wide ? kAvx512 : kAvx2;
#else
  return kBaseline;
#endif
}

InstructionSet chosen_set = best_instruction_set();
}  // namespace

std::map<std::string, Kernel>& kernels() {
  static std::map<std::string, Kernel> table;
  return table;
}

InstructionSet instruction_set() { return chosen_set; }

void limit_instruction_set(int highest) {
#if defined(EMULATE_AVX512)
  // Only the wide routines are emulated. Python calls this before it launches anything.
  for (auto& [name, kernel] : kernels()) {
    if (kernel.split != Split::Whole) kernel.functions[kAvx512] = kernel.functions[kAvx2];
  }
#endif
  chosen_set = static_cast<InstructionSet>(std::clamp<int>(highest, 0, best_instruction_set()));
}

void launch(const Kernel& kernel, Index rows, Index cols, const Argument* arguments) {
  const TileFunction function = kernel.functions[chosen_set];
  if (kernel.split == Split::Whole) return function(Tile{0, rows, 0, cols, cols}, arguments);
  const int wanted = parts_for(rows * cols, kCellsPerThread);
  const bool by_rows =
      kernel.split == Split::Rows || (kernel.split == Split::Either && rows >= 4 * wanted);
  const Index length = by_rows ? rows : cols;
  const Index grain = by_rows ? 1 : kColumnGrain;
  for_each_range(length, grain, wanted, [&](Index first, Index last) {
    function(by_rows ? Tile{first, last, 0, cols, cols} : Tile{0, rows, first, last, cols},
             arguments);
  });
}

}  // namespace paddle_compat::compute
