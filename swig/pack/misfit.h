// How the readers of Python objects say that one is not what a slot takes.
#pragma once

#include "python/ref.h"

#include <cstddef>
#include <exception>
#include <string>

namespace paddle_compat::pack {

// Clears the Python exception that is set, and gives it.
Ref take_python_error();

struct Misfit : std::exception {
  Misfit(const std::string& expected, const std::string& got);
  Misfit(const std::string& expected, PyObject* got);

  // For when reading `got` has raised. Ctrl-C and the like stay set, and PythonError is thrown.
  static Misfit from_python_error(const std::string& expected, PyObject* got);

  // Each level of nesting adds its place on the way out: ", step 3, element 2".
  void locate(const char* level, std::size_t index);

  std::string place;
  std::string problem;
  Ref cause;
};

}  // namespace paddle_compat::pack
