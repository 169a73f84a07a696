// Asks for memory ahead of its use, where the processor cannot guess that it will be needed.
#pragma once

#include <cstddef>
#include <cstdint>

namespace paddle_compat {

inline void prefetch(const void* start, std::size_t nbytes) {
  constexpr std::uintptr_t kLine = 64;
  auto first = reinterpret_cast<std::uintptr_t>(start);
  for (std::uintptr_t line = first & ~(kLine - 1); line < first + nbytes; line += kLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(line));
    asm volatile("");  // or GCC drops a function that does nothing else
  }
}

}  // namespace paddle_compat
