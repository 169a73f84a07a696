// Copies the rows of one field, as the reader gives them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace paddle_compat::pack {

// Rows often lie one after another, whether they are views of one array or were allocated in turn.
// While they do, memory is requested past the row's end, and arrives while the reader runs.
class RowCopier {
 public:
  void copy(void* target, const char* source, std::size_t nbytes) {
    auto reading = reinterpret_cast<std::uintptr_t>(source);
    std::size_t gap = reading - std::exchange(previous_end_, reading + nbytes);
    auto* bytes = static_cast<char*>(target);
    std::size_t done = 0;
    if (gap <= kLargestGap && nbytes <= kLongestRow) {
      auto writing = reinterpret_cast<std::uintptr_t>(target);
      for (; done + kLine <= nbytes; done += kLine) {
        __builtin_prefetch(reinterpret_cast<const void*>(reading + done + kReadAhead));
        __builtin_prefetch(reinterpret_cast<const void*>(writing + done + kWriteAhead), 1);
        std::memcpy(bytes + done, source + done, kLine);
      }
    }
    if (done < nbytes) std::memcpy(bytes + done, source + done, nbytes - done);
  }

 private:
  static constexpr std::size_t kLine = 64, kReadAhead = 4096, kWriteAhead = 512;
  static constexpr std::size_t kLargestGap = 1024;
  static constexpr std::size_t kLongestRow = 16384;  // In a longer one, the processor finds its own way.

  std::uintptr_t previous_end_ = 0;
};

}  // namespace paddle_compat::pack
