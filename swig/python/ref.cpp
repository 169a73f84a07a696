#include "python/ref.h"

#include <chrono>
#include <thread>

#include "core/errors.h"

namespace paddle_compat {

namespace {

constexpr Py_ssize_t kLongestRepr = 60;

// Before 3.14, Python ends a daemon thread that asks for the GIL at exit by unwinding its stack.
// Through a destructor that would abort the process, so the thread stops here instead.
template <class Call>
void parking_at_exit(Call call) noexcept {
  try {
    call();
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

struct ReleaseObject {
  void operator()(void* object) const noexcept {
    if (!Py_IsInitialized() || python_is_finalizing()) return;
    parking_at_exit([object] {
      PyGILState_STATE state = PyGILState_Ensure();
      Py_DECREF(static_cast<PyObject*>(object));
      PyGILState_Release(state);
    });
  }
};

}  // namespace

void release_last(PyObject* object) noexcept {
  parking_at_exit([object] { Py_DECREF(object); });
}

Owner python_owner(PyObject* object) { return Owner(Py_NewRef(object), ReleaseObject()); }

PyObject* owned_object(const Owner& owner) {
  return std::get_deleter<ReleaseObject>(owner) ? static_cast<PyObject*>(owner.get()) : nullptr;
}

Ref import_from(const char* module, const char* name) {
  return Ref(PyImport_ImportModule(module)).attr(name);
}

std::string utf8(PyObject* text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text, &size);
  if (!bytes) throw PythonError();
  return std::string(bytes, size);
}

std::string describe(PyObject* object) {
  if (object == Py_None) return "None";
  std::string type = Py_TYPE(object)->tp_name;
  try {
    // reprlib does not walk the whole of a huge container.
    Ref text(PyObject_CallOneArg(import_from("reprlib", "repr").get(), object));
    Ref start(PyUnicode_Substring(text.get(), 0, kLongestRepr));
    return message(utf8(start.get()), " (", type, ")");
  } catch (const PythonError&) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) throw;
    PyErr_Clear();
    return message("an object of type ", type);
  }
}

}  // namespace paddle_compat
