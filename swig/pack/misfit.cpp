#include "pack/misfit.h"

#include "core/errors.h"

namespace paddle_compat::pack {

Ref take_python_error() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return Ref(value);
}

Misfit::Misfit(const std::string& expected, const std::string& got)
    : problem(message("expected ", expected, ", got ", got)) {}

Misfit::Misfit(const std::string& expected, PyObject* got)
    : Misfit(expected, describe(Ref::borrow(got).get())) {}

Misfit Misfit::from_python_error(const std::string& expected, PyObject* got) {
  if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError)) {
    throw PythonError();
  }
  Ref cause = take_python_error();
  Misfit misfit(expected, got);
  misfit.problem += message(", and reading it raised ", Py_TYPE(cause.get())->tp_name);
  misfit.cause = cause;
  return misfit;
}

void Misfit::locate(const char* level, std::size_t index) {
  place = message(", ", level, " ", index, place);
}

}  // namespace paddle_compat::pack
