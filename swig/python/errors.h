// The one map from C++ exceptions to Python ones.
#pragma once

#include <exception>

namespace paddle_compat {

// Catch `const std::exception&` and pass it here. Never catch `...`: that would also stop the
// unwinding by which Python ends a daemon thread, and abort.
void set_python_error(const std::exception& error);

}  // namespace paddle_compat
