// What the native code throws. `python/errors.cpp` maps each to the Python exception of that name.
#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

namespace paddle_compat {

struct RangeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct UnsupportError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct ValueError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct TypeError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct KeyError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct OverflowError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct MemoryError : std::runtime_error {
  using std::runtime_error::runtime_error;
};
struct BufferError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Part>
void append_part(std::string& text, const Part& part) {
  if constexpr (std::is_integral_v<Part>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

// Joins strings and integers: message("row ", 3, " is empty").
template <class... Parts>
std::string message(const Parts&... parts) {
  std::string text;
  (append_part(text, parts), ...);
  return text;
}

}  // namespace paddle_compat
