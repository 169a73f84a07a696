// Splits one operation over a few threads.
#pragma once

#include <algorithm>

#include "kernels/prelude.h"

namespace paddle_compat::compute {

// How many threads an operation may use, the caller's included.
void set_thread_count(int count);
int thread_count();

// How many parts `work` is worth cutting into, when a part should have `work_per_part` or more.
inline int parts_for(Index work, Index work_per_part) {
  return static_cast<int>(std::clamp<Index>(work / work_per_part, 1, thread_count()));
}

// Calls `task(context, part)` for each part, with denormal numbers flushed to zero, and returns when
// all are done. When another operation is using the threads, the caller runs every part itself.
void run_parts(int parts, void (*task)(const void*, int), const void* context);

// Cuts [0, length) into at most `parts` ranges that start at multiples of `grain`.
template <class Function>
void for_each_range(Index length, Index grain, int parts, const Function& function) {
  if (length <= 0) return;
  const Index grains = (length + grain - 1) / grain;
  const Index step = (grains + parts - 1) / parts * grain;
  const auto run_part = [&](int part) { function(part * step, std::min(length, (part + 1) * step)); };
  run_parts(
      static_cast<int>((length + step - 1) / step),
      [](const void* context, int part) { (*static_cast<decltype(&run_part)>(context))(part); },
      &run_part);
}

}  // namespace paddle_compat::compute
